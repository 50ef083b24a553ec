"""The cars that recorded the driving data sets, as boxes in the ego frame (at the rear axle).

Each includes the mirrors and the roof rack, and stops above the road.
"""

import numpy as np

from voxtide.core.arrays import F32, F64, Array
from voxtide.core.frame import Body

RENAULT_ZOE = Body((-0.8, -1.0, 0.2), (3.5, 1.0, 2.1))


def ford_fusion(ground_z_m: float) -> Body:
    """Return the body of Lyft's and Argo's car, given the road's height in the ego frame."""
    return Body((-1.15, -1.1, ground_z_m + 0.2), (3.9, 1.1, ground_z_m + 2.2))


def transform_nearby(target_from_source: F64, points: Array) -> F32:
    """Return (N, 3) points in another frame of the same vehicle, where float32 is enough.

    The result is stored column by column, which makes tests on one axis fast.
    """
    pose = target_from_source.astype(np.float32)
    with np.errstate(invalid="ignore", over="ignore"):  # infinite returns are legal
        columns = pose[:3, :3] @ points.T
    columns += pose[:3, 3:]
    return np.asarray(columns.T, np.float32)
