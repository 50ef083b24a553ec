"""Whether planar poses hide a slope, or are the truth about a flat floor."""

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.poses import transform
from voxtide.odometry.level import Leveller
from voxtide.odometry.standing import columns_of, standing

_CLEARLY_OFF_M = 0.05
_COLUMN_M = 0.5
_REACH_M = 25.0


def hides_slope(points: tuple[F64, F64], poses: tuple[F64, F64]) -> bool:
    """Return whether two scans agree in x, y and yaw, yet clearly disagree on the ground's height.

    They are (N, 3) in the ego frame, a few metres apart, and the poses are `world_from_ego`.
    """
    leveller = Leveller()
    leveller.step(points[0], poses[0], 0)
    change = leveller.step(points[1], poses[1], 0) - poses[1]
    if np.linalg.norm(change[2] * (10, 10, 0, 1)) < _CLEARLY_OFF_M:  # a tilt, 10 m away
        return False
    old, new = (
        standing(scan[np.linalg.norm(scan, axis=1) < _REACH_M], pose, 2 * _COLUMN_M)
        for scan, pose in zip(points, poses, strict=True)
    )
    if not len(new):
        return True
    seen = columns_of(transform(poses[0], old), _COLUMN_M)
    unmoved, moved = (
        np.isin(np.unique(columns_of(transform(pose, new), _COLUMN_M)), seen).mean()
        for pose in poses
    )
    return bool(moved > max(unmoved, 0.4))
