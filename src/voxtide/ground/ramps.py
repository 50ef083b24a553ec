"""Ground that leaves the smooth road without a step, such as a ramp one lane wide."""

import numpy as np

from voxtide.core.arrays import F64
from voxtide.kernels.ground.ramps import flood

_STEEPEST = 0.2
_NOISE_M = 0.01
_HIGHEST_STEP_M = 0.12  # however large the voxels
_ON_ROAD_M = 0.08
_LEDGE_M = 0.2


def follow_ramps(road_z_m: F64, surface_z_m: F64, cell_size_m: float) -> F64:
    """Return the (X, Y) road, moved onto each surface (NaN for none) that gentle steps reach.

    A ramp's ledge is left out, so that it stays an obstacle between the two levels.
    """
    ground_m, surface_m = np.full((2, *np.add(road_z_m.shape, 2)), np.nan)
    ground_m[1:-1, 1:-1], surface_m[1:-1, 1:-1] = road_z_m, surface_z_m
    step_m = min(_STEEPEST * cell_size_m + _NOISE_M, _HIGHEST_STEP_M)
    flood(ground_m.ravel(), surface_m.ravel(), ground_m.shape[1], _ON_ROAD_M, step_m, _LEDGE_M)
    return np.array(ground_m[1:-1, 1:-1])
