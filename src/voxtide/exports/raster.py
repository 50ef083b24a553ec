"""A level 2D grid of values in the world, which is what the ROS writers take."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.core.poses import as_pose

UNKNOWN, FREE, OCCUPIED = -1, 0, 100


@dataclass(frozen=True, eq=False)
class Raster:
    values: NDArray[np.int8]
    """(X, Y): -1 unknown, or 0 (free) to 100 (occupied)."""
    cell_size_m: float
    corner_m: tuple[float, float, float]
    """The outer corner of cell (0, 0), in the world."""
    yaw_rad: float = 0.0
    """From the world's x axis to the raster's."""
    timestamp_ns: int = 0
    world_from_ego: F64 = field(default_factory=lambda: np.eye(4))

    def __post_init__(self) -> None:
        values = np.asarray(self.values)
        if values.ndim != 2 or values.dtype.kind not in "iu" or not values.size:
            raise VoxtideError("A raster's values must be an (X, Y) array of integers.")
        if values.min() < UNKNOWN or values.max() > OCCUPIED:
            raise VoxtideError("A raster's values must be -1 for unknown, or 0 to 100.")
        placed = len(self.corner_m) == 3 and np.isfinite([*self.corner_m, self.yaw_rad]).all()
        if not (placed and 0 < self.cell_size_m < math.inf):
            raise VoxtideError("A raster needs a cell size above 0, and a finite corner and yaw.")
        object.__setattr__(self, "values", values.astype(np.int8, copy=False))
        object.__setattr__(self, "world_from_ego", as_pose(self.world_from_ego, "world_from_ego"))
