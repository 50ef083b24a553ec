"""A later frame's truth, on the grid of an earlier one."""

from dataclasses import replace
from typing import Any

import numpy as np

from voxtide.core.arrays import F64, I64, U8, as_packed
from voxtide.core.occupancy import Occupancy, State
from voxtide.core.poses import invert, transform
from voxtide.ground.road import without_interior
from voxtide.ground.terrain import survey
from voxtide.kernels.advection.lookup import look_up

_INSET = 0.1  # of a voxel: a top on its face must not slip into the next layer
_DRIFT_M = 0.1  # less may be the error of the roads' fits


def levelled(later: Occupancy, now: Occupancy) -> Occupancy:
    """Return `later` with its pose raised or lowered until its road lies on that of `now`.

    Satellite heights drift by a voxel in seconds, which would put every surface in the wrong layer.
    """
    first, second = (survey(without_interior(each)) for each in (now, later))
    columns = second.columns[second.is_road()]
    road_m = later.grid.centres_m(np.c_[(*np.divmod(columns, later.grid.shape[1]), 0 * columns)])
    road_m[:, 2] = second.road_z_m.take(columns)
    road_m = transform(invert(now.world_from_grid) @ later.world_from_grid, road_m)
    cells, inside = now.grid.locate(road_m)
    columns = cells[:, 0] * now.grid.shape[1] + cells[:, 1]
    shared = np.isin(columns, first.columns[first.is_road()])
    if not shared.any():
        return later
    lift_m = np.median((first.road_z_m.take(columns) - road_m[inside, 2])[shared])
    if abs(lift_m) < max(_DRIFT_M, first.blur_m / 2):
        return later
    pose = later.world_from_grid.copy()
    pose[:3, 3] += lift_m * now.world_from_grid[:3, 2]
    return replace(later, world_from_grid=pose)


def seen_from(later: Occupancy, world_from_grid: F64) -> Occupancy:
    """Return the states, flow and instances of `later` on its grid at another pose.

    Looking up centres would lose thin surfaces, so each occupied voxel is put where its own centre
    falls. A cell that gets none is free if its centre was, and otherwise unobserved, as the inside
    of a solid is.
    """
    grid = later.grid
    target_from_source = invert(world_from_grid) @ later.world_from_grid
    in_cells = np.linalg.inv(grid.grid_from_cell) @ target_from_source @ grid.grid_from_cell
    known = later.state if later.ignored is None else later.state * ~later.ignored
    free: U8 = as_packed(known == State.FREE.value, np.bool_).view(np.uint8)
    state = look_up(free, as_packed(np.linalg.inv(in_cells), np.float64))
    surface = known == State.OCCUPIED.value
    surface = surface if later.interior is None else surface & ~later.interior
    sources = np.flatnonzero(surface)
    places = np.floor(transform(in_cells, _places(later, sources))).astype(np.intp)
    inside = ((places >= 0) & (places < grid.shape)).all(axis=1)
    sources, cells = sources[inside], np.ravel_multi_index(tuple(places[inside].T), grid.shape)
    state.ravel()[cells] = State.OCCUPIED
    layers: dict[str, Any] = {}
    if later.instance is not None:
        layers["instance"] = np.zeros(grid.shape, np.int32)
        np.maximum.at(layers["instance"].ravel(), cells, later.instance.take(sources))
    if later.flow_mps is not None:
        flow_mps = later.flow_mps.reshape(state.size, -1).take(sources, axis=0)[:, :2]
        order = np.argsort(np.hypot(*flow_mps.T) > 0, kind="stable")  # a mover outranks the road
        layers["flow_mps"] = np.full((*grid.shape, 2), np.nan, np.float32)
        turned_mps = flow_mps[order] @ target_from_source[:2, :2].T
        layers["flow_mps"].reshape(-1, 2)[cells[order]] = turned_mps
    return Occupancy(grid, state, world_from_grid, later.timestamp_ns, **layers)


def _places(occupancy: Occupancy, cells: I64) -> F64:
    """Return (N, 3) voxels' middles, in cells, at the height of their tops where known."""
    grid = occupancy.grid
    places = np.array(np.unravel_index(cells, grid.shape), np.float64).T + 0.5
    if occupancy.top_m is not None:
        over = (occupancy.top_m.take(cells) - grid.lower_m[2]) / grid.voxel_size_m - places[:, 2]
        places[:, 2] += np.nan_to_num(over).clip(_INSET - 0.5, 0.5 - _INSET)
    return places
