"""Ground that leaves the smooth road without a step, such as a ramp one lane wide."""

import numpy as np

from voxtide.core.arrays import F64

_STEEPEST = 0.2
_NOISE_M = 0.01
_HIGHEST_STEP_M = 0.12  # however large the voxels
_ON_ROAD_M = 0.08
_LEDGE_M = 0.2


def follow_ramps(road_z_m: F64, surface_z_m: F64, cell_size_m: float) -> F64:
    """Return the (X, Y) road, moved onto each surface (NaN for none) that gentle steps reach.

    A ramp's ledge is left out, so that it stays an obstacle between the two levels.
    """
    padded_m = np.pad(surface_z_m, 1, constant_values=np.nan)
    z_m, around = padded_m.ravel(), np.array([[1], [-1], [padded_m.shape[1]], [-padded_m.shape[1]]])
    step_m = min(_STEEPEST * cell_size_m + _NOISE_M, _HIGHEST_STEP_M)
    on_road = np.pad(np.abs(surface_z_m - road_z_m) < _ON_ROAD_M, 1).ravel()
    reached, front = on_road.copy(), np.flatnonzero(on_road)
    while len(front):
        beside = front + around
        front = np.unique(beside[~reached[beside] & (np.abs(z_m[beside] - z_m[front]) <= step_m)])
        reached[front] = True
    ramp = np.flatnonzero(reached & ~on_road)
    rise_m = z_m[ramp + around] - z_m[ramp]
    ledge = (rise_m < -_LEDGE_M) | ((rise_m > _LEDGE_M) & reached[ramp + around])
    ramp = ramp[~ledge.any(axis=0)]
    ground_m = np.pad(road_z_m, 1)
    ground_m.flat[ramp] = z_m[ramp]
    return ground_m[1:-1, 1:-1].copy()
