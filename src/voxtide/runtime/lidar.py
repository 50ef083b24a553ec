"""A frame's LiDAR inputs."""

from dataclasses import replace

from voxtide.core.arrays import U8, Array
from voxtide.core.frame import Frame
from voxtide.core.grid import GridSpec
from voxtide.core.poses import invert, make_pose
from voxtide.mapping.ego_map import EgoMap, corner_range_m
from voxtide.mapping.mapper import Mapper
from voxtide.runtime.voxels import LIVE_FLOW, coded, column_flow

_APART_NS = 10**9
_TTL_S = 0.1


class SweepVoxels:
    """Casts one frame's rays on the grid's own lattice, with the mapper's margins."""

    def __init__(self, grid: GridSpec, threads: int | None = None) -> None:
        self._grid, self._threads, self._frames = grid, threads, 0
        self._mapper: Mapper | None = None

    def __call__(self, frame: Frame) -> U8:
        """Return the coded (X, Y, Z) voxels of a frame's sweeps alone."""
        grid, self._frames = self._grid, self._frames + 1
        if self._mapper is None:  # one that forgets all between frames is cheaper than a new one
            size = grid.voxel_size_m, corner_range_m(grid, frame)
            self._mapper = Mapper(
                *size, free_ttl_s=_TTL_S, occupied_ttl_s=_TTL_S, threads=self._threads
            )
        lattice_from_grid = make_pose([-corner_m for corner_m in grid.lower_m])
        lattice_from_world = lattice_from_grid @ invert(frame.world_from_ego)
        sweeps = tuple(
            replace(sweep, world_from_sensor=lattice_from_world @ sweep.world_from_sensor)
            for sweep in frame.sweeps
        )
        time_ns = self._frames * _APART_NS
        self._mapper.update(Frame(time_ns - _APART_NS // 2, lattice_from_grid, ()))
        self._mapper.update(Frame(time_ns, lattice_from_grid, sweeps))
        return coded(self._mapper.occupancy(grid, lattice_from_grid))


class MapVoxels:
    """The live mapper's view, as `voxtide map` gives it."""

    def __init__(self, grid: GridSpec, threads: int | None = None, flow: bool = False) -> None:
        self._map, self._flow = EgoMap(grid, threads, flow), flow

    def __call__(self, frame: Frame) -> dict[str, Array]:
        """Take the next frame, and return the map's coded voxels, and its flow if it has one."""
        occupancy = self._map.update(frame)
        flow = {LIVE_FLOW: column_flow(occupancy)[1]} if self._flow else {}
        return {"live_map": coded(occupancy), **flow}
