"""rig.toml: what a user's vehicle carries, and where. docs/rig.md describes each key."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.core.poses import as_pose, make_pose, pad_poses, poses_from_quaternions
from voxtide.readers.files import read_text
from voxtide.readers.sound import LARGEST, as_intrinsics
from voxtide.readers.toml_file import read_toml

Number = Annotated[float, Meta(gt=-LARGEST, lt=LARGEST)]  # the bounds keep out nan and inf
Three = tuple[Number, Number, Number]
Four = tuple[Number, Number, Number, Number]
Matrix = list[Number | list[Number]]
"""Its rows, or all of their numbers in one list."""
_ROTATIONS = ("rpy_deg", "rpy_rad", "quaternion_xyzw", "quaternion_wxyz")
_HINTS = {
    "rpy": "rpy_deg or rpy_rad",
    "quaternion": "quaternion_xyzw or quaternion_wxyz",
    "rotation": " or ".join(_ROTATIONS),
    "translation": "xyz_m",
    "position": "xyz_m",
    "matrix": "ego_from_sensor",
    "extrinsics": "ego_from_sensor",
}


class Sensor(Struct, kw_only=True, frozen=True):
    """What LiDARs and cameras share: a name, a clock and a place on the ego."""

    name: str = ""
    times: str | None = None
    ego_from_sensor: Matrix | None = None
    xyz_m: Three | None = None
    rpy_deg: Three | None = None
    rpy_rad: Three | None = None
    quaternion_xyzw: Four | None = None
    quaternion_wxyz: Four | None = None

    def __post_init__(self) -> None:
        given = [key for key in ("ego_from_sensor", *_ROTATIONS) if getattr(self, key) is not None]
        given += ["xyz_m"] if self.ego_from_sensor is not None and self.xyz_m else []
        if len(given) > 1:
            raise VoxtideError(f"{' and '.join(given)} say the same thing. Keep one.")
        self.mount()

    def mount(self) -> F64:
        """Return `ego_from_sensor`, however it was given."""
        xyz_m = self.xyz_m or (0, 0, 0)
        if self.ego_from_sensor is not None:
            values = _numbers(self.ego_from_sensor, "ego_from_sensor", (12, 16))
            return as_pose(pad_poses(values.reshape(-1, 4)), "ego_from_sensor")
        if quaternion := self.quaternion_xyzw or self.quaternion_wxyz:
            if abs((length := np.linalg.norm(quaternion)) - 1) > 0.1:
                raise VoxtideError(f"The quaternion has length {length:.3g}. Give a unit one.")
            xyzw = np.roll(quaternion, -1 if self.quaternion_wxyz else 0)
            return np.asarray(poses_from_quaternions(np.array([xyz_m]), xyzw[None])[0])
        if self.rpy_rad and np.abs(self.rpy_rad).max() > 6.3:
            raise VoxtideError("rpy_rad is more than a full turn. For degrees, write rpy_deg.")
        roll, pitch, yaw = self.rpy_rad or np.radians(self.rpy_deg or (0, 0, 0))
        return make_pose(xyz_m, roll_rad=roll, pitch_rad=pitch, yaw_rad=yaw)


class LidarEntry(Sensor, kw_only=True, frozen=True):
    """One [[lidar]]."""

    scans: str | None = None
    labels: str | None = None
    points_in: Literal["sensor", "ego", "world"] | None = None
    deskewed: bool = False


class CameraEntry(Sensor, kw_only=True, frozen=True):
    """One [[camera]]."""

    images: str
    intrinsics: Matrix
    distortion: list[Number] | None = None
    fisheye: bool = False
    masks: str | None = None
    depth: str | None = None
    depth_unit_m: Annotated[float, Meta(gt=0, le=1e3)] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if all(getattr(self, key) is None for key in ("ego_from_sensor", *_ROTATIONS)):
            raise VoxtideError(
                "A camera needs its rotation. One that looks ahead has rpy_deg = [-90, 0, -90]."
            )
        if self.distortion:
            _numbers([*self.distortion], "distortion", (4,) if self.fisheye else (4, 5, 8, 12))
        self.matrix()

    def matrix(self) -> F64:
        """Return the (3, 3) intrinsics."""
        values = _numbers(self.intrinsics, "intrinsics", (4, 9))
        if len(values) == 4:
            fx, fy, cx, cy = values
            values = np.array([fx, 0, cx, 0, fy, cy, 0, 0, 1])
        return as_intrinsics(values, "intrinsics")


class BodyEntry(Struct, frozen=True):
    """[body]: the ego's outline, in its own frame."""

    lower_m: Three
    upper_m: Three

    def __post_init__(self) -> None:
        if np.greater(self.lower_m, self.upper_m).any():
            raise VoxtideError("lower_m is above upper_m. Give the least x, y and z in lower_m.")


class BoxesEntry(Struct, frozen=True):
    """[boxes]."""

    file: str
    frame: str
    """world, ego or a sensor's name."""


class Rig(Struct, frozen=True):
    """The whole file. With none, the ego is the only LiDAR."""

    poses: str | None = None
    poses_of: Literal["ego", "lidar"] = "ego"
    times: str | None = None
    ground_z_m: Number | None = None
    class_names: Annotated[tuple[str, ...], Meta(max_length=256)] = ()
    body: BodyEntry | None = None
    boxes: BoxesEntry | None = None
    lidar: Annotated[tuple[LidarEntry, ...], Meta(min_length=1)] = (LidarEntry(),)
    camera: tuple[CameraEntry, ...] = ()

    def __post_init__(self) -> None:
        if len(self.lidar) > 1 and not all(lidar.scans for lidar in self.lidar):
            raise VoxtideError('With several LiDARs, give each its own scans = "folder".')
        places = [lidar.mount().tobytes() for lidar in self.lidar]
        if len(set(places)) < len(places):
            raise VoxtideError("Two LiDARs are in the same place. Give each its own xyz_m.")
        labels = [lidar.labels for lidar in self.lidar] + [camera.masks for camera in self.camera]
        if any(labels) and not self.class_names:
            raise VoxtideError('Labels and masks need class_names = ["name of id 0", ...].')


_TABLES: dict[str, type[Struct]] = {
    "body": BodyEntry,
    "boxes": BoxesEntry,
    "lidar": LidarEntry,
    "camera": CameraEntry,
}


def read_rig(path: Path) -> Rig:
    """Read a rig file, whose keys may be in any letter case."""
    table = read_toml(
        path, 'Write key = value, with text in "straight quotes", decimal points, and / in paths.'
    )
    if not table and not read_text(path).strip():
        raise VoxtideError(f"{path} is empty. Describe the rig as in docs/rig.md, or remove it.")
    try:
        return msgspec.convert(_tidy(table, Rig, "the top of the file"), Rig)
    except (msgspec.ValidationError, VoxtideError) as error:
        cause, _, place = str(error).partition(" - at `$.")
        where = f"{path}, {place.rstrip('`')}" if place else path
        remedy = "" if cause.endswith((".", "?")) else ". Correct it as in docs/rig.md."
        raise VoxtideError(f"{where}: {cause}{remedy}") from None


def _tidy(table: Any, kind: type[Struct], place: str) -> Any:
    """Return a table with keys in lower case, after checking that each is known."""
    if not isinstance(table, dict):
        return table  # msgspec names the wrong type
    tidy: dict[str, Any] = {}
    for written, value in table.items():
        key = written.lower()
        if key not in kind.__struct_fields__:
            raise VoxtideError(f"{written!r} is not a key of {place}. {_suggestion(key, kind)}")
        if key in tidy:
            raise VoxtideError(f"{written!r} is in {place} twice. Keep one, spelled one way.")
        if key in ("lidar", "camera"):
            entries = value if isinstance(value, list) else [value]
            value = [_tidy(entry, _TABLES[key], f"[[{key}]]") for entry in entries]
        elif key in _TABLES:
            value = _tidy(value, _TABLES[key], f"[{key}]")
        tidy[key] = value.lower() if key == "points_in" and isinstance(value, str) else value
    return tidy


def _suggestion(key: str, kind: type[Struct]) -> str:
    if key in Rig.__struct_fields__:
        return "Move it above the first [table]."
    hints = {name: name for name in kind.__struct_fields__}
    hints |= _HINTS if issubclass(kind, Sensor) else {}
    if close := get_close_matches(key, hints, 1):
        return f"Did you mean {hints[close[0]]}?"
    return f"Use {', '.join(kind.__struct_fields__)}."


def _numbers(matrix: Matrix, key: str, counts: tuple[int, ...]) -> F64:
    values = np.concatenate([np.ravel(row) for row in [[], *matrix]])
    if len(values) not in counts:
        raise VoxtideError(
            f"{key} has {len(values)} numbers. Give {' or '.join(map(str, counts))}."
        )
    return values
