"""The live map on a grid around the ego."""

import numpy as np

from voxtide.core.frame import Frame
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy
from voxtide.core.poses import transform
from voxtide.mapping.mapper import Mapper


def corner_range_m(grid: GridSpec, frame: Frame) -> float:
    """Return the whole metres that take a ray from any of the LiDARs to any corner."""
    origins = [sweep.origin_world() for sweep in frame.sweeps] or [frame.world_from_ego[:3, 3]]
    offsets = transform(frame.world_from_ego, grid.corners_m)[:, None] - origins
    return float(np.ceil(np.linalg.norm(offsets, axis=-1).max()))


class EgoMap:
    """The default mapper, as `voxtide map` sets it up for a grid."""

    def __init__(self, grid: GridSpec, threads: int | None = None, flow: bool = False) -> None:
        self._grid, self._threads, self._flow = grid, threads, flow
        self._mapper: Mapper | None = None

    def update(self, frame: Frame) -> Occupancy:
        """Take the next frame, and return the map around its ego."""
        if self._mapper is None:
            range_m = corner_range_m(self._grid, frame)
            self._mapper = Mapper(
                self._grid.voxel_size_m, range_m, threads=self._threads, flow=self._flow
            )
        self._mapper.update(frame)
        return self._mapper.occupancy(self._grid, frame.world_from_ego)
