"""A costmap's obstacles, parted into those that stay and those that their flow carries off."""

from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F64, I64, Bool
from voxtide.core.flow import flow_at, is_moving
from voxtide.planning.costmap import Cell, Costmap

_GROUP_CELLS = 12


class Movers(NamedTuple):
    """Moving columns, in groups of neighbours. Lengths are in cells."""

    points: F64
    """(M, 4) places and velocities."""
    starts: I64
    """(G + 1,) where each group starts."""
    bounds: F64
    """(G, 2, 4) the least and the most of each group's points."""


def obstacle_flows(costs: Costmap) -> tuple[I64, F64]:
    """Return which of the terrain's voxels are in an obstacle's column, and their (N, 2) flow."""
    terrain = costs.terrain
    voxels = np.flatnonzero(costs.cells.take(terrain.columns) == Cell.OBSTACLE.value)
    return voxels, flow_at(costs.occupancy, terrain.cells[voxels])[:, :2]


def find_movers(costs: Costmap) -> tuple[Movers, Bool] | None:
    """Return what moves, if anything does, and the (X, Y) columns in which nothing stays behind."""
    if costs.occupancy.flow_mps is None:
        return None
    terrain, size_m = costs.terrain, costs.grid.voxel_size_m
    voxels, flows = obstacle_flows(costs)
    columns, moving = terrain.columns[voxels], is_moving(flows)
    if not moving.any():
        return None
    is_road = terrain.is_road(costs.vehicle.step_m)[voxels]
    vacated = np.zeros(costs.cells.shape, np.bool_)
    vacated.flat[columns[moving]] = True
    vacated.flat[columns[~moving & ~is_road]] = False
    cells = np.divmod(columns[moving], costs.grid.shape[1])
    return _grouped(np.column_stack([*cells, flows[moving] / size_m])), vacated


def _grouped(points: F64) -> Movers:
    points = points[np.append(True, np.diff(points, axis=0).any(axis=1))]  # a column's like voxels
    tiles = points[:, :2] // _GROUP_CELLS
    order = np.lexsort(tiles.T)
    points = points[order]
    starts = np.flatnonzero(np.append(True, np.diff(tiles[order], axis=0).any(axis=1)))
    bounds = np.stack([f.reduceat(points, starts) for f in (np.minimum, np.maximum)], axis=1)
    return Movers(points, np.append(starts, len(points)), bounds)
