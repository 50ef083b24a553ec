"""The cheap test that a sound log passes, so that only a suspect one pays for registration."""

import numpy as np

from voxtide.checks.scan import Scan
from voxtide.core.arrays import F64
from voxtide.core.poses import invert, make_pose

_NUDGES = np.array(
    [make_pose(sign * 0.6 * axis) for axis in np.eye(3)[:2] for sign in (-1, 1)]
    + [make_pose(yaw_rad=sign * 0.04) for sign in (-1, 1)]
)
_MARGIN = 1.06


def given_motion(first: Scan, second: Scan) -> F64:
    """Return `first_from_second` as the poses have it."""
    return invert(first.world_from_sensor) @ second.world_from_sensor


def is_peak(first: Scan, second: Scan, first_from_second: F64) -> bool:
    """Return whether two scans overlap clearly better under a motion than under any near it."""
    level_from_sensor = first.plane.level_from_sensor()
    nudged = invert(level_from_sensor) @ _NUDGES @ level_from_sensor @ first_from_second
    overlap = first.overlap(second, np.concatenate([first_from_second[None], nudged]))
    return bool(overlap[0] > max(0.15, _MARGIN * overlap[1:].max()))


def is_suspect(first: Scan, second: Scan) -> bool:
    """Return whether two scans have enough to show, and do not show that their poses are right."""
    if not (first.is_telling and second.is_telling):
        return False
    return not is_peak(first, second, given_motion(first, second))
