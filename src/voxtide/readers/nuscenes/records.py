"""The fields of each table that matter. Quaternions are w, x, y, z."""

from collections.abc import Sequence
from typing import Annotated

import msgspec
import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.poses import poses_from_quaternions
from voxtide.readers.sound import LARGEST, is_pose, require_box

Number = Annotated[float, msgspec.Meta(gt=-LARGEST, lt=LARGEST)]
Vector = tuple[float, float, float]
Count = Annotated[int, msgspec.Meta(ge=0)]


class Record(msgspec.Struct, gc=False):
    token: str


class Timed(Record):
    timestamp: int | float
    """Microseconds. Lyft's have a fraction."""

    def __post_init__(self) -> None:
        if not 0 <= self.timestamp < 9e15:
            raise ValueError(f"the timestamp {self.timestamp} is not in microseconds")

    @property
    def timestamp_ns(self) -> int:
        whole, fraction = divmod(self.timestamp, 1)
        return int(whole) * 1000 + round(fraction * 1000)


class Placed(Record):
    translation: Vector
    rotation: tuple[float, float, float, float]

    def __post_init__(self) -> None:
        if not is_pose((*self.translation, *self.rotation)):
            raise ValueError(f"the rotation of {self.token} is all zeros, or a number is too large")


class Scene(Record):
    name: str


class Sample(Timed):
    scene_token: str


class SampleData(Timed):
    sample_token: str | None
    ego_pose_token: str
    calibrated_sensor_token: str
    filename: str
    is_key_frame: bool
    is_valid: bool = True
    info_filename: str | None = None


class Sensor(Record):
    channel: str
    modality: str


class Calibration(Placed):
    sensor_token: str
    camera_intrinsic: list[list[float]] | None = None
    camera_distortion: list[Number] | None = None


class Annotation(Placed):
    sample_token: str
    instance_token: str
    size: Vector
    """Width, length, height."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_box(self.size, self.token)


class Instance(Record):
    category_token: str


class Category(Record):
    name: str
    index: Annotated[int, msgspec.Meta(ge=0, le=255)] | None = None


class Lidarseg(msgspec.Struct):
    sample_data_token: str
    filename: str


class CloudSource(msgspec.Struct):
    sensor_token: str
    idx_begin: Count
    length: Count


class CloudInfo(msgspec.Struct):
    """T4's account of a concatenated cloud."""

    num_pts_feats: Annotated[int, msgspec.Meta(ge=3, le=1000)] | None = None
    sources: list[CloudSource] = []


def placements(records: Sequence[Placed]) -> tuple[F64, F64]:
    """Return the records' (N, 3) positions and (N, 4) unit quaternions, as x, y, z, w."""
    rows = np.array([(*r.translation, *r.rotation) for r in records]).reshape(-1, 7)
    xyzw = rows[:, [4, 5, 6, 3]]
    return rows[:, :3], xyzw / np.linalg.norm(xyzw, axis=1, keepdims=True)


def poses_of(records: Sequence[Placed]) -> dict[str, F64]:
    """Return each record's transform by its token."""
    poses = poses_from_quaternions(*placements(records))
    poses.flags.writeable = False  # frames share them
    return {record.token: pose for record, pose in zip(records, poses, strict=True)}
