"""`meta.json`: what an output folder holds and what made it."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from voxtide.core.errors import VoxtideError
from voxtide.core.grid import GridSpec
from voxtide.store.files import write_whole

FORMAT_VERSION = 1
_MAX_BYTES = 1 << 20


@dataclass(frozen=True)
class Meta:
    """Only the grid is required of a folder that another program wrote."""

    grid: GridSpec
    class_names: tuple[str, ...] = ()
    command: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    log_name: str = ""
    log_path: str = ""
    """Absolute; empty for a log that lived only in memory."""
    credit: str = ""
    frame_count: int = 0
    """How many frames the run set out to write."""
    finished: bool = True
    files: tuple[str, ...] = ()
    """The names of what else the run writes beside `meta.json`."""
    read_options: dict[str, Any] = field(default_factory=dict)
    """The fields of `ReadOptions` that were not left at their defaults."""
    lidar_mount_m: list[float] = field(default_factory=list)
    """The highest LiDAR's x, y, z in the grid's frame; empty if not known."""


def write_meta(meta: Meta, path: Path) -> None:
    """Write the file whole or not at all."""
    text = json.dumps({"format_version": FORMAT_VERSION, **asdict(meta)}, indent=2)
    write_whole(path, f"{text}\n".encode())


def read_meta(path: Path) -> Meta:
    """Read the file, or say what is wrong with it."""
    if path.stat().st_size > _MAX_BYTES:
        raise VoxtideError(f"{path} is over 1 MB, so it is not the meta.json of an output folder.")
    try:
        return _parse(json.loads(path.read_bytes()))
    except VoxtideError as error:
        raise VoxtideError(f"{path}: {error}") from error
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise VoxtideError(
            f"{path} does not describe an output folder ({cause}). It should be JSON that holds "
            "format_version, and a grid with lower_m, voxel_size_m and shape."
        ) from error


def _parse(found: dict[str, Any]) -> Meta:
    if found["format_version"] not in (FORMAT_VERSION, str(FORMAT_VERSION)):
        raise VoxtideError(
            f"its format_version is {found['format_version']!r}, and this voxtide reads "
            f"{FORMAT_VERSION}. Upgrade voxtide."
        )
    grid = GridSpec(*(found["grid"][key] for key in ("lower_m", "voxel_size_m", "shape")))
    fields = {}
    for name, default in vars(Meta(grid)).items():
        value = found.get(name)
        if name == "lidar_mount_m":
            value = _position(value)
        elif isinstance(value, list) and all(isinstance(item, str) for item in value):
            value = tuple(value)
        if isinstance(value, type(default)):  # another program may mean something else by a key
            fields[name] = value
    return Meta(grid, **fields)


def _position(value: Any) -> list[float]:
    position = [float(number) for number in value or ()]
    if len(position) not in (0, 3) or not all(map(math.isfinite, position)):
        raise VoxtideError(
            f"its lidar_mount_m is {value}. Give x, y and z in metres, or remove it."
        )
    return position
