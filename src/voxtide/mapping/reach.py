"""How far a mapper must look to fill a grid."""

import numpy as np

from voxtide.core.frame import Frame
from voxtide.core.grid import GridSpec
from voxtide.core.poses import transform


def corner_range_m(grid: GridSpec, frame: Frame) -> float:
    """Return the whole metres that take a ray from any of the LiDARs to any corner."""
    origins = [sweep.origin_world() for sweep in frame.sweeps] or [frame.world_from_ego[:3, 3]]
    offsets = transform(frame.world_from_ego, grid.corners_m)[:, None] - origins
    return float(np.ceil(np.linalg.norm(offsets, axis=-1).max()))
