"""The highest speed from which a vehicle can stop for what it sees, and for what it cannot."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F64, I64, Bool
from voxtide.core.errors import VoxtideError
from voxtide.core.occupancy import Occupancy, State
from voxtide.core.vehicle import Caution, Vehicle, margin_for
from voxtide.kernels.planning.corridor import limits
from voxtide.planning.costmap import Cell, Costmap, costmap
from voxtide.planning.cover import find_cover
from voxtide.planning.hazards import BESIDE, REASONS, Reason, find_hazards
from voxtide.planning.path import Path

_AROUND_M = 0.8
_SOON = "in the way in {delay_s:.1f} s, {clear_m:.1f} m ahead."
_WHY: dict[Reason, str] = {
    "cap": "Nothing is in the way within the stopping distance.",
    "obstacle": "An obstacle {height_m:.2f} m high is {clear_m:.1f} m ahead, at {place}.",
    "drop": "The ground drops away {clear_m:.1f} m ahead, at {place}.",
    "unobserved": "The path enters unobserved space {clear_m:.1f} m ahead, at {place}.",
    "edge": "The path leaves the grid {clear_m:.1f} m ahead.",
    "occlusion": "Someone hidden at {place} could be " + _SOON,
    "person": "What stands at {place} may be a person, who could be " + _SOON,
    "mover": "What moves at {place} will be " + _SOON,
}


@dataclass(frozen=True, eq=False)
class SpeedLimit:
    speed_mps: float
    """At the path's start."""
    reason: Reason
    why: str
    """The same in a sentence."""
    clear_m: float
    """How far the vehicle gets before what binds it; infinite at the cap."""
    voxels: I64
    """(N, 3) the voxels that bind it; none at the cap or the grid's edge."""
    along_m: F64
    """(M,) the distances of the path's points from its start."""
    profile_mps: F64
    """(M,) the limit at each of them, by what is known now."""
    costmap: Costmap
    hiding: Bool
    """(X, Y) where someone could stand unseen."""


def speed_limit(
    occupancy: Occupancy | Costmap,
    path_xy: ArrayLike,
    vehicle: Vehicle | None = None,
    caution: Caution | None = None,
    *,
    margin_m: float | None = None,
    age_s: float = 0.0,
) -> SpeedLimit:
    """Return the speed limit along (N, 2) points in the grid's frame, which start at the vehicle.

    Past its last point the path goes straight on. `margin_m` is kept from voxels' centres, and is
    one voxel by default. `age_s` is how old the occupancy is, and adds to the reaction time.
    A costmap brings its own `vehicle` and `caution`, unless others are given.
    """
    path = Path.of(path_xy)
    if not 0 <= age_s <= math.inf:
        raise VoxtideError(f"age_s is {age_s}. Give zero or more seconds.")
    if isinstance(occupancy, Costmap):
        costs = occupancy.assuming(vehicle, caution)
    else:
        costs = costmap(occupancy, vehicle or Vehicle(), caution or Caution())
    margin_m = margin_for(costs.grid.voxel_size_m, margin_m)
    caution = replace(costs.caution, reaction_s=min(costs.caution.reaction_s + age_s, 200.0))
    cover = find_cover(costs, caution, path.points_m[0])
    hazards = find_hazards(costs, path, caution, margin_m, cover)
    floors_mps = np.where(hazards.reasons >= BESIDE, max(caution.creep_mps, 1e-9), 0.0)
    stop = caution.reaction_s, caution.braking_mps2, caution.cap_mps
    # From a lower speed the vehicle has stopped before they arrive. What only may be a person is
    # mostly a post or a bin, and counts only if it could arrive before the vehicle's front.
    in_time_mps = caution.braking_mps2 * (hazards.delays_s - caution.reaction_s)
    in_time_mps[hazards.reasons == REASONS.index("person")] *= 2
    profile_mps, binding = limits(path.along_m, hazards.places_m, in_time_mps, floors_mps, *stop)
    reason: Reason = "cap"
    column, clear_m, delay_s = -1, math.inf, 0.0
    if (first := binding[0]) >= 0:
        number, column, clear_m, delay_s = (values[first].item() for values in hazards)
        reason = REASONS[number]
    i, j = divmod(column, costs.grid.shape[1])
    place = "({:.1f}, {:.1f}) m".format(*costs.grid.centres_m((i, j, 0)))
    height_m = costs.height_m[i, j]
    why = _WHY[reason].format(place=place, clear_m=clear_m, delay_s=delay_s, height_m=height_m)
    hiding = cover.hiding
    voxels = _voxels(costs, hiding, reason, i, j) if column >= 0 else np.empty((0, 3), np.int64)
    speed_mps = float(profile_mps[0])
    return SpeedLimit(
        speed_mps, reason, why, clear_m, voxels, path.along_m, profile_mps, costs, hiding
    )


def _voxels(costs: Costmap, hiding: Bool, reason: Reason, i: int, j: int) -> I64:
    """Return the voxels of one kind in and around a column, nearest column first."""
    grid, reach = costs.grid, math.ceil(_AROUND_M / costs.grid.voxel_size_m - 1e-6)
    corner = max(i - reach, 0), max(j - reach, 0)
    around = np.s_[corner[0] : i + reach + 1, corner[1] : j + reach + 1]
    state, cells = costs.occupancy.state[around], costs.cells[around][..., None]
    bottoms_m = grid.lower_m[2] + np.arange(grid.shape[2]) * grid.voxel_size_m
    bottoms_m = bottoms_m - costs.ground_z_m[around][..., None]
    in_band = (bottoms_m + grid.voxel_size_m > costs.vehicle.step_m) & (
        (bottoms_m < costs.vehicle.height_m) | (not costs.terrain.road.found)
    )
    if reason == "drop":
        chosen = (cells == Cell.DROP.value) & (state != 0) & (bottoms_m < 0)
    elif reason in ("unobserved", "occlusion"):
        chosen = hiding[around][..., None] & (state == State.UNOBSERVED.value) & in_band
    else:
        chosen = (cells == Cell.OBSTACLE.value) & (state == State.OCCUPIED.value) & in_band
    voxels = np.add(np.argwhere(chosen), (*corner, 0))
    return np.asarray(voxels[np.argsort(np.hypot(*(voxels[:, :2] - (i, j)).T), kind="stable")])
