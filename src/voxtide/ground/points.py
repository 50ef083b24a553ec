"""How high each point of a scan is above the ground under it."""

import numpy as np

from voxtide.core.arrays import F32
from voxtide.kernels.tracking.ground import measure_heights


def heights_above_ground(points: F32) -> F32:
    """Return the (N,) metres above the local ground of (3, N) finite points, z up.

    The points are in metres from the ego. The ground is followed for 80 m along each axis, on
    slopes of up to 20%. Road reads under about 0.1 m, and a kerb under 0.2 m.
    """
    return measure_heights(np.ascontiguousarray(points, np.float32))
