"""The ground that the ego will cover before it can stop."""

import numpy as np

from voxtide.core.arrays import F64, Bool
from voxtide.core.grid import GridSpec
from voxtide.kernels.safety import paint_corridor

REACTION_S = 0.5
BRAKING_MPS2 = 5.0
FRONT_M = 4.0
"""From the grid's origin, which is the rear axle or the LiDAR, to beyond the front bumper."""
LEAST_AHEAD_M = 5.0
"""What lies this close to a standing vehicle decides whether it may pull away."""
HALF_WIDTH_M = 1.5
_LEAST_LEG_M = 0.5  # a standing ego's poses jitter in every direction


def corridor_length_m(speed_mps: float) -> float:
    """Return how far from the origin the front may be when the ego has stopped."""
    stopping_m = abs(speed_mps) * REACTION_S + speed_mps**2 / (2 * BRAKING_MPS2)
    return FRONT_M + max(stopping_m, LEAST_AHEAD_M)


def corridor(
    grid: GridSpec, speed_mps: float, path_xy: F64 | None, forward_xy: tuple[float, float]
) -> Bool:
    """Return the (X, Y) columns along the path from the origin. A short path goes straight on."""
    left_m = min(corridor_length_m(speed_mps), 1e6)
    points, heading = [np.zeros(2)], np.array(forward_xy, np.float64)
    for point in () if path_xy is None else np.asarray(path_xy, np.float64):
        leg_m = float(np.hypot(*(point - points[-1])))
        if _LEAST_LEG_M <= leg_m < np.inf:
            heading = (point - points[-1]) / leg_m
            if leg_m >= left_m - _LEAST_LEG_M:
                break
            points.append(point)
            left_m -= leg_m
    points.append(points[-1] + heading * left_m)
    columns = np.zeros(grid.shape[:2], np.bool_)
    path = (np.array(points) - grid.lower_m[:2]) / grid.voxel_size_m
    paint_corridor(path, HALF_WIDTH_M / grid.voxel_size_m + 1e-6, columns)
    return columns
