"""Which occupied cells are the ground, and the holes in it."""

import numpy as np

from voxtide.core.arrays import F32, I64, Bool
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy
from voxtide.ground.terrain import Terrain
from voxtide.kernels.labels.filling import bridge_ground

_WIDEST_HOLE_M = 2.4  # between far rings, or under a car
_SLOPE, _KERB_M = 0.05, 0.1
_AT_FACE_M = 0.05


def on_ground(terrain: Terrain, grid: GridSpec, top_m: F32) -> Bool:
    """Return which occupied cells, in order and with these tops, hold nothing but the ground."""
    ground = terrain.is_road()
    stacked = np.flatnonzero((np.diff(terrain.cells) == 1) & (np.diff(terrain.columns) == 0))
    face_m = grid.lower_m[2] + terrain.cells[stacked + 1] % grid.shape[2] * grid.voxel_size_m
    rising = (top_m[stacked] > face_m - _AT_FACE_M) & (terrain.height_m[stacked] > _AT_FACE_M)
    ground[stacked[rising & ~ground[stacked + 1]]] = False  # the foot of an obstacle
    return ground


def ground_holes(occupancy: Occupancy, cells: I64, top_m: F32) -> tuple[I64, F32]:
    """Return the unobserved cells that close the holes between the ground's, and their tops."""
    grid, size_m = occupancy.grid, occupancy.grid.voxel_size_m
    heights = np.full(grid.shape[:2], np.nan, np.float32)
    heights.ravel()[cells // grid.shape[2]] = (top_m - grid.lower_m[2]) / size_m
    widest = round(_WIDEST_HOLE_M / size_m)
    bridged = bridge_ground(heights, occupancy.state, widest, _SLOPE, _KERB_M / size_m).ravel()
    columns = np.flatnonzero(bridged >= 0)
    holes = columns * grid.shape[2] + bridged[columns].astype(np.int64)
    return holes, (grid.lower_m[2] + bridged[columns] * size_m).astype(np.float32)
