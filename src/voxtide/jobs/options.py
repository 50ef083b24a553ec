"""The settings that decide a job's result. `--help` reads them, so this imports nothing heavy."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from voxtide.core.options import ReadOptions


@dataclass(frozen=True, kw_only=True)
class GridOptions:
    """A grid around the ego. The defaults give Occ3D's.

    Parameters
    ----------
    voxel_size_m
        A voxel's edge, in metres.
    half_width_m
        How far the grid reaches ahead, behind and to each side of the ego, in metres.
    height_m
        The grid's height, in metres, from 1 m below the road.
    """

    voxel_size_m: float = 0.4
    half_width_m: float = 40.0
    height_m: float = 6.4


@dataclass(frozen=True, kw_only=True)
class MapOptions(GridOptions):
    """How `map_log` maps a log.

    Parameters
    ----------
    max_range_m
        Where rays are cut, in metres. By default they reach the grid's corners.
    sensor_model
        safe keeps the road and thin things; octomap is textbook log-odds, which never age.
    free_ttl_s
        Seconds until free space that is not seen again becomes unobserved.
    occupied_ttl_s
        Seconds until an obstacle that is not seen again becomes unobserved.
    keep_all
        Let nothing age, to keep the whole map. Memory then grows with the drive.
    flow
        Track what moves, and store each voxel's velocity and object.
    """

    max_range_m: float | None = None
    sensor_model: Literal["safe", "octomap"] = "safe"
    free_ttl_s: float = 2.0
    occupied_ttl_s: float = 10.0
    keep_all: bool = False
    flow: bool = False


@dataclass(frozen=True, kw_only=True)
class LabelOptions:
    """What `label_log` writes.

    Parameters
    ----------
    format
        Our own output folder, or a benchmark's tree, which has its own grid and classes.
    voxel_size_m
        A voxel's edge, in metres. By default 0.4.
    half_width_m
        How far the grid reaches ahead, behind and to each side, in metres. By default 40.
    height_m
        The grid's height, in metres, from 1 m below the road. By default 6.4.
    lower_m
        Your own grid's lower corner in the ego frame: x, y and z in metres.
    shape
        Your own grid's voxels along x, y and z.
    classes
        occ3d, openocc, semantickitti, geometry, or a file of your own classes. By default, chosen
        from what the log has.
    no_classes
        Ignore the log's classes, and label by geometry alone.
    """

    format: Literal["voxtide", "occ3d", "openocc", "semantickitti"] = "voxtide"
    voxel_size_m: float | None = None
    half_width_m: float | None = None
    height_m: float | None = None
    lower_m: tuple[float, float, float] | None = None
    shape: tuple[int, int, int] | None = None
    classes: str | None = None
    no_classes: bool = False


def to_record(read: ReadOptions) -> dict[str, Any]:
    """Return the choices that differ from the defaults, as `meta.json` holds them."""
    defaults = asdict(ReadOptions())
    changed = {name: value for name, value in asdict(read).items() if value != defaults[name]}
    return {name: list(v) if isinstance(v, tuple) else v for name, v in changed.items()}


def from_record(record: dict[str, Any]) -> ReadOptions:
    """Undo `to_record`."""
    known: dict[str, Any] = {
        name: tuple(v) if isinstance(v := record.get(name, default), list) else v
        for name, default in asdict(ReadOptions()).items()
    }
    return ReadOptions(**known)
