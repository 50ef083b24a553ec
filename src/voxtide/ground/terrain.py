"""An occupancy's road, and how high each occupied voxel stands above it."""

import math
from dataclasses import dataclass

import numpy as np

from voxtide.core.arrays import F64, I64, Bool, as_packed
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy
from voxtide.ground.ramps import follow_ramps
from voxtide.ground.road import Road, find_road
from voxtide.ground.smear import is_smeared, merged, patch_columns
from voxtide.kernels.ground.surfaces import list_occupied, lowest_surfaces

ROAD_TOLERANCE_M = 0.2
"""Anything lower is the road's own roughness, or a kerb."""
_THIN_SHARE, _THICK_SHARE = 0.2, 0.05
DROP_M = 0.5
"""Ground this far under the road is a pit or another level."""


@dataclass(frozen=True, eq=False)
class Terrain:
    road: Road
    road_z_m: F64
    """(X, Y)"""
    cells: I64
    """(N,) the flat indices of the occupied voxels, in order."""
    columns: I64
    """(N,) their flat columns."""
    height_m: F64
    """(N,) their surfaces above the road."""
    blur_m: float
    """How high the road itself may read where only the centres of voxels are known."""
    smeared: bool = False
    """Whether the road lies in several layers of fine voxels. `road_z_m` is then their top."""

    def is_road(self, tolerance_m: float = ROAD_TOLERANCE_M) -> Bool:
        """Return which occupied voxels hold nothing higher than the road."""
        return self.road.found & (self.height_m < max(tolerance_m, self.blur_m))


def survey(occupancy: Occupancy, road_z_m: float | None = None) -> Terrain:
    """Find the road, or take it as level at `road_z_m`, and measure what is occupied."""
    grid, height = occupancy.grid, occupancy.grid.shape[2]
    state = as_packed(occupancy.state, np.uint8).reshape(-1, height)
    top_m = as_packed(() if occupancy.top_m is None else occupancy.top_m, np.float32)
    top_m = top_m.reshape(-1, height)
    cells, columns, z_m = list_occupied(state, top_m, grid.lower_m[2], grid.voxel_size_m)
    if road_z_m is None and len(top_m) and is_smeared(grid, columns, z_m):
        coarse = survey(merged(occupancy, cells, z_m))
        if coarse.road.found:
            x, y = (np.arange(n) // patch_columns(grid.voxel_size_m) for n in grid.shape[:2])
            under_m = coarse.road_z_m.take(x, axis=0).take(y, axis=1)
            height_m = z_m - under_m.take(columns)
            return Terrain(coarse.road, under_m, cells, columns, height_m, 0.0, smeared=True)
    reach = math.ceil(ROAD_TOLERANCE_M / grid.voxel_size_m - 1e-6)
    voxels = state, top_m, cells, columns, z_m, reach
    upward, floating, surface_m = lowest_surfaces(*voxels, 0)
    if len(upward) < _THIN_SHARE * np.count_nonzero(~np.isnan(surface_m)):
        thick = lowest_surfaces(*voxels, reach)  # as networks and solid earth have it
        if len(thick[0]) > max(2 * len(upward), _THICK_SHARE * len(state)):
            upward, floating, surface_m = thick
    if road_z_m is None:
        road = find_road(occupancy, columns[upward], z_m[upward], floating)
    else:
        road = Road(np.full((2, 2), road_z_m), np.zeros(2), found=True)
    under_m = road.under_columns(grid.shape)
    if road_z_m is None and road.found and occupancy.top_m is not None:
        under_m = follow_ramps(under_m, surface_m.reshape(under_m.shape), grid.voxel_size_m)
    blur_m = 0.75 * grid.voxel_size_m if occupancy.top_m is None else 0.0
    return Terrain(road, under_m, cells, columns, z_m - under_m.take(columns), blur_m)


def surface_z_m(occupancy: Occupancy, cells: I64) -> F64:
    """Return the z of the highest surface in voxels, by flat index, or else of their centres."""
    grid = occupancy.grid
    centre_m = grid.lower_m[2] + (cells % grid.shape[2] + 0.5) * grid.voxel_size_m
    if occupancy.top_m is None:
        return centre_m
    top_m = np.ravel(occupancy.top_m)[cells]
    return np.where(np.isfinite(top_m), top_m, centre_m)


def under_origin(grid: GridSpec, road_z_m: F64) -> float:
    """Return the (X, Y) road's z under the grid's origin, or as near to it as the grid reaches."""
    origin = np.negative(grid.lower_m[:2]) / grid.voxel_size_m
    x, y = np.clip(origin, 0, np.subtract(road_z_m.shape, 1)).astype(int)
    return float(road_z_m[x, y])
