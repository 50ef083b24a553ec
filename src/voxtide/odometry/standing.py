"""What stands on the ground: the part of a scan that shows how far the sensor went."""

import numpy as np

from voxtide.core.arrays import F64, I64


def columns_of(points: F64, size_m: float) -> I64:
    """Return a number for the vertical column that each of (N, 3) points is in."""
    return np.asarray(np.floor(points[:, :2] / size_m).astype(np.int64) @ (1 << 32, 1))


def standing(points: F64, pose: F64, size_m: float) -> F64:
    """Return the (N, 3) points that, turned by `pose`, are well above the lowest around them."""
    level = points @ pose[:3, :3].T
    column = np.unique(columns_of(level, 2 * size_m), return_inverse=True)[1]
    lowest_m = np.full(len(points), np.inf)
    np.minimum.at(lowest_m, column, level[:, 2])
    return points.compress(level[:, 2] - lowest_m[column] > size_m / 2, axis=0)
