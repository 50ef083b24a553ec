"""The mistakes that people make with poses, each with the change that undoes it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from voxtide.checks.fault import Mistake
from voxtide.checks.stretch import Stretch
from voxtide.core.arrays import F64
from voxtide.core.poses import (
    OPTICAL_FROM_UPRIGHT,
    UPRIGHT_FROM_OPTICAL,
    invert,
    make_pose,
    pad_poses,
    poses_from_quaternions,
    quaternion_of,
)

_MOUNTING = "Correct the extrinsic, or give poses of the LiDAR itself."

Poses = dict[int, F64]
"""`world_from_sensor` by frame number."""


@dataclass(frozen=True, eq=False)
class Reading:
    """Where the scans were taken, if a mistake was made."""

    mistake: Mistake
    poses: Poses
    is_fitted: bool = False
    """It has free numbers, so it explains a little of anything."""
    shift: float = 0.0
    """By how many frames it moves the poses in time."""


INVERTED = Mistake(
    "inverted-poses",
    "the poses are inverted (sensor_from_world)",
    "Invert each pose, so that it takes the sensor's points into the world.",
)
CAMERA = Mistake(
    "camera-frame",
    "the poses are in a camera's frame (z forward, y down), not the scans'",
    "Convert them with the calibration (for KITTI: inv(Tr) @ pose @ Tr), or give the extrinsic.",
)
UPSIDE_DOWN = Mistake("upside-down", "the LiDAR is upside down against its poses", _MOUNTING)
W_FIRST = Mistake(
    "quaternion-order",
    "the quaternion order is wrong: w x y z was read as x y z w",
    "Move w to the end, or name the columns in a header.",
)
W_LAST = Mistake(
    "quaternion-order",
    "the quaternion order is wrong: x y z w was read as w x y z",
    "Correct the order, or the header that names it.",
)
TRANSPOSED = Mistake(
    "transposed-rotations",
    "the rotations are transposed (inverted, while the positions are not)",
    "Write each matrix row by row, or conjugate each quaternion.",
)
MIRRORED = Mistake(
    "mirrored",
    "the scans are mirrored against the poses (a left-handed frame)",
    "Negate the flipped axis, so that x is forward, y left and z up.",
)


def turned(angle_deg: float, about: str = "yaw") -> Mistake:
    """Return the mistake of a mounting that is off by an angle."""
    cause = f"the LiDAR's extrinsic is rotated by {angle_deg:.0f} degrees of {about}"
    return Mistake("turned-extrinsic", cause, _MOUNTING)


def misplaced(offset_m: F64) -> Mistake:
    """Return the mistake of a mounting that is off by a (3,) offset in the sensor's frame."""
    where = ", ".join(f"{round(value, 1) + 0:.1f}" for value in offset_m)
    cause = (
        f"the LiDAR's extrinsic is misplaced: it sits about ({where}) m from where it is said to"
    )
    return Mistake("misplaced-extrinsic", cause, _MOUNTING)


def common_readings(stretch: Stretch) -> Iterator[Reading]:
    """Yield the readings that have no free number, the likeliest first."""
    repose, remount = partial(reposed, stretch), partial(remounted, stretch)
    for unit, per_metre in (("millimetres", 1000), ("centimetres", 100)):
        remedy = f"Divide the positions by {per_metre}."
        mistake = Mistake("pose-units", f"the poses are in {unit}, not metres", remedy)
        yield Reading(mistake, repose(partial(scaled, factor=1 / per_metre)))
    yield Reading(INVERTED, repose(invert))
    yield Reading(CAMERA, remount(UPRIGHT_FROM_OPTICAL))
    for quarters in range(4):
        poses = remount(OPTICAL_FROM_UPRIGHT @ make_pose(yaw_rad=quarters * np.pi / 2))
        yield Reading(CAMERA, poses)
        yield Reading(CAMERA, {index: UPRIGHT_FROM_OPTICAL @ pose for index, pose in poses.items()})
    for quarters in range(4):
        yield Reading(UPSIDE_DOWN, remount(make_pose(roll_rad=np.pi, yaw_rad=quarters * np.pi / 2)))
    yield Reading(W_FIRST, repose(partial(_reordered, shift=-1)))
    yield Reading(W_LAST, repose(partial(_reordered, shift=1)))
    for angle_deg in (180, 90, -90):
        yield Reading(turned(angle_deg), remount(make_pose(yaw_rad=np.radians(angle_deg))))
    yield Reading(TRANSPOSED, repose(_transposed))
    for mirror in (*(np.eye(3) - 2 * np.diag(axis) for axis in np.eye(3)), np.eye(3)[[1, 0, 2]]):
        yield Reading(MIRRORED, remount(pad_poses(mirror)))


def reposed(stretch: Stretch, fix: Callable[[F64], F64]) -> Poses:
    """Return the sensor's poses after a change to each of the ego's."""
    egos = {i: stretch.views[i].world_from_ego for i in stretch.keys.values()}
    return {
        i: fix(egos[i]) @ (invert(egos[i]) @ scan.world_from_sensor)
        for scan, i in stretch.keys.items()
    }


def remounted(stretch: Stretch, said_from_true: F64) -> Poses:
    """Return the sensor's poses after a change to its mounting."""
    return {i: scan.world_from_sensor @ said_from_true for scan, i in stretch.keys.items()}


def scaled(pose: F64, factor: float) -> F64:
    """Return a pose with its position multiplied."""
    pose = pose.copy()
    pose[:3, 3] *= factor
    return pose


def _reordered(pose: F64, shift: int) -> F64:
    xyzw = np.roll(quaternion_of(pose), shift)
    return np.asarray(poses_from_quaternions(pose[None, :3, 3], xyzw[None])[0])


def _transposed(pose: F64) -> F64:
    return pad_poses(np.column_stack([pose[:3, :3].T, pose[:3, 3]]))
