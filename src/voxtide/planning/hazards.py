"""What is in a path's way, or could get there."""

import math
from typing import Literal, NamedTuple, get_args

import numpy as np

from voxtide.core.arrays import F64, I64, Array, Bool
from voxtide.core.flow import is_known, is_moving
from voxtide.core.vehicle import Caution
from voxtide.kernels.planning.corridor import cross_into, sweep, walk_out
from voxtide.planning.advection import obstacle_flows
from voxtide.planning.costmap import Cell, Costmap
from voxtide.planning.cover import Cover
from voxtide.planning.path import Path

Reason = Literal["cap", "obstacle", "drop", "unobserved", "edge", "occlusion", "person", "mover"]
REASONS: tuple[Reason, ...] = get_args(Reason)
BESIDE = REASONS.index("occlusion")
"""From this one on, a hazard is not yet in the way."""

_HALF_HIDDEN_M, _SHORT_M = 0.4, 1.0
"""How far short to stop of what may begin sooner than it shows: someone half hidden, or a low
obstacle whose near end is under the step limit."""
_STEPPED_OUT_M = 0.8  # until then, someone who leaves cover still looks like part of it
_LOW_M, _LIP_M = 0.5, 6.0


class Hazards(NamedTuple):
    """N hazards."""

    reasons: I64
    """Indices into `REASONS`."""
    columns: I64
    """Where each is now, flat; -1 for the grid's edge."""
    places_m: F64
    """How far the vehicle gets before it meets it."""
    delays_s: F64
    """How long it needs to get into the vehicle's way."""


def find_hazards(
    costs: Costmap, path: Path, caution: Caution, margin_m: float, cover: Cover
) -> Hazards:
    """Return the first thing that blocks the path, and all that could step into it before."""
    grid, size_m, vehicle = costs.grid, costs.grid.voxel_size_m, costs.vehicle
    across_m = size_m * math.hypot(*grid.shape[:2])
    length_m = min(path.along_m[-1] + caution.stopping_m(caution.cap_mps), 4 * across_m)
    poses = path.poses(size_m / 2, length_m)
    poses[:, :2] = (poses[:, :2] - grid.lower_m[:2]) / size_m
    body_m = vehicle.rear_m, vehicle.front_m, vehicle.width_m / 2, margin_m
    entry, edge = sweep(poses, 0.5, grid.shape[:2], *(length / size_m for length in body_m))
    edge = min(edge, 4 * across_m / size_m)
    found = [_in_the_way(costs, entry, edge, cover.hiding, poses[0])]

    stop_s = caution.reaction_s + caution.cap_mps / caution.braking_mps2
    cell_s = size_m / caution.person_speed_mps
    reach = stop_s / cell_s + _STEPPED_OUT_M / size_m
    passable = cover.passable()
    walk, doors = walk_out(entry, passable, reach)
    _, across = walk_out(entry, np.ones_like(passable), reach)  # if it is nearer
    near = np.flatnonzero((walk.ravel() > 0) & (walk.ravel() < np.inf))
    flow_mps, known = _column_flow(costs)
    people = cover.person_sized() & ~known
    for reason, where in (("occlusion", cover.hiding & passable), ("person", people)):
        columns = near[where.take(near)]
        round_walls, straight = entry.take(doors.take(columns)), entry.take(across.take(columns))
        places = np.where(straight > 0, np.minimum(round_walls, straight), round_walls)
        if found[0].reasons[0] == REASONS.index("unobserved"):  # it says all about what is past it
            places[places >= found[0].places_m[0]] = np.inf
        lead = _STEPPED_OUT_M / size_m * (reason == "occlusion")
        found.append(
            _many(reason, columns, places, np.maximum(walk.take(columns) - lead, 0) * cell_s)
        )
    if flow_mps is not None:
        columns = np.flatnonzero(flow_mps.any(axis=1))
        cells = np.column_stack(np.divmod(columns, grid.shape[1]))
        found.append(
            _many("mover", columns, *cross_into(entry, cells, flow_mps[columns] / size_m, stop_s))
        )
    reasons, columns, places, delays_s = map(np.concatenate, zip(*found, strict=True))
    places_m = places * size_m - _HALF_HIDDEN_M * (reasons >= BESIDE)
    return Hazards(reasons, columns, np.maximum(places_m, 0), delays_s)


def _in_the_way(costs: Costmap, entry: F64, edge: float, hiding: Bool, pose: F64) -> Hazards:
    swept = np.flatnonzero((entry.ravel() >= 0) & (entry.ravel() < edge))
    kinds, places = costs.cells.take(swept), entry.take(swept)
    ego, cells = pose[:2], np.column_stack(np.divmod(swept, entry.shape[1])) + 0.5
    ahead_m = (cells - ego) @ pose[2:] * costs.grid.voxel_size_m
    unseen = hiding.take(swept) & ((places > 0) | (ahead_m > costs.vehicle.front_m))  # not under it
    reasons = np.select(
        [kinds == Cell.OBSTACLE.value, kinds == Cell.DROP.value, unseen],
        [REASONS.index(name) for name in ("obstacle", "drop", "unobserved")],
    )
    if not len(blocking := np.flatnonzero(reasons)):
        return _many("edge", np.array([-1]), np.array([edge]), np.zeros(1), first=True)
    heights_m = np.where(kinds == Cell.OBSTACLE.value, costs.height_m.take(swept), np.inf)
    short_m = _SHORT_M * np.select([heights_m <= _LOW_M, heights_m <= 2 * _LOW_M], [1, 0.5])
    places = places - short_m / costs.grid.voxel_size_m
    if len(drops := np.flatnonzero(kinds == Cell.DROP.value)):
        nearest = drops[places[drops].argmin()]
        places[nearest] -= _unseen_before(costs, swept[nearest], ego)
    first = blocking[places[blocking].argmin()][None]
    return Hazards(reasons[first], swept[first], places[first], np.zeros(1))


def _unseen_before(costs: Costmap, column: int, ego: F64) -> int:
    """Count the cells from a drop back to seen ground, since its near side is hidden."""
    cell = np.add(divmod(column, costs.grid.shape[1]), 0.5)
    length = max(float(np.hypot(*(ego - cell))), 1.0)
    steps = np.arange(1, min(_LIP_M / costs.grid.voxel_size_m, length))
    places = np.clip(
        cell + np.outer(steps / length, ego - cell), 0, np.subtract(costs.cells.shape, 1)
    )
    paved = costs.paved[tuple(places.astype(int).T)]
    return int(paved.argmax()) if paved.any() else len(steps)


def _many(reason: str, columns: I64, places: F64, delays_s: Array, first: bool = False) -> Hazards:
    """Return the hazards ahead, and of those within half a cell along the path only the soonest."""
    ahead = np.flatnonzero(first | ((places > 0) & (places < np.inf)))
    ahead = ahead[np.argsort(delays_s[ahead], kind="stable")]
    kept = ahead[np.unique(np.floor(2 * places[ahead]), return_index=True)[1]]
    reasons = np.full(len(kept), REASONS.index(reason))
    return Hazards(reasons, columns[kept], places[kept], delays_s[kept].astype(np.float64))


def _column_flow(costs: Costmap) -> tuple[F64 | None, Bool]:
    """Return the (columns, 2) flow of the obstacles, if there is any, and where it is known."""
    known = np.zeros(costs.cells.shape, np.bool_)
    if costs.occupancy.flow_mps is None:
        return None, known
    voxels, flows = obstacle_flows(costs)
    columns, moving = costs.terrain.columns[voxels], is_moving(flows)
    known.flat[columns] = True
    known.flat[columns[~is_known(flows)]] = False
    by_column = np.zeros((known.size, 2))
    by_column[columns[moving]] = flows[moving]
    return by_column, known
