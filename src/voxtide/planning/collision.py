"""What the vehicle's footprint would meet along each of many trajectories."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F32, F64, I64, Bool, as_packed
from voxtide.core.errors import VoxtideError
from voxtide.core.occupancy import Occupancy
from voxtide.core.vehicle import margin_for
from voxtide.kernels.collision.approach import Body, Pose
from voxtide.kernels.collision.sweep import meet_cells, meet_movers
from voxtide.kernels.planning.distance import distances
from voxtide.planning.advection import find_movers
from voxtide.planning.candidates import as_poses, as_times, during
from voxtide.planning.costmap import Costmap, costmap
from voxtide.planning.cover import find_cover
from voxtide.planning.passages import passages

_SLOP_CELLS = 0.025
Future = Literal["flow", "marginal"] | int | None


@dataclass(frozen=True, eq=False)
class Collisions:
    """Every array is (T,). A pose's index stands for the move that ends in it; -1 is none."""

    obstacle_pose: I64
    """The first pose within the margin of an obstacle or a drop."""
    unobserved_pose: I64
    """The first pose within the margin of unobserved space, or of what lies outside the grid."""
    clearance_m: F64
    """The least room beyond the margin, up to `clearance_up_to_m`; 0 where it collides."""
    margin_m: float

    @property
    def collides(self) -> Bool:
        return self.obstacle_pose >= 0

    @property
    def enters_unobserved(self) -> Bool:
        return self.unobserved_pose >= 0

    @property
    def clear(self) -> Bool:
        """Which trajectories meet neither."""
        return ~(self.collides | self.enters_unobserved)


def check_trajectories(
    occupancy: Occupancy | Costmap,
    trajectories: ArrayLike,
    times_s: ArrayLike | None = None,
    *,
    future: Future = None,
    margin_m: float | None = None,
    unobserved: ArrayLike | None = None,
    clearance_up_to_m: float = 0.0,
) -> Collisions:
    """Sweep the costmap's vehicle along (T, P, 3) x, y and yaw in the grid's frame, or (T, P, 2).

    With `times_s`, (P,) or (T, P) seconds since the occupancy, obstacles move as `future` says:
    with their "flow", as the forecast's "marginal", or as in the mode of that number. By default
    it is the marginal if there is a forecast, and else the flow.
    `margin_m` is kept from voxels' centres, and is one voxel by default. `unobserved` is an (X, Y)
    mask; by default, where someone could hide from a vehicle at the grid's origin.
    """
    poses = as_poses(trajectories)
    times = None if times_s is None else as_times(times_s, poses)
    if not 0 <= clearance_up_to_m < math.inf:
        raise VoxtideError(f"clearance_up_to_m is {clearance_up_to_m}. Give zero or more metres.")
    costs = occupancy if isinstance(occupancy, Costmap) else costmap(occupancy)
    size_m, body, frame = costs.grid.voxel_size_m, _body(costs), _frame(costs, 0)
    margin_m = margin_for(size_m, margin_m)
    stop = margin_m / size_m + _SLOP_CELLS
    near = stop + clearance_up_to_m / size_m, stop, _SLOP_CELLS
    blocked, unseen = costs.blocked, _unseen(costs, unobserved)
    field_m = as_packed(costs.obstacle_distance_m, np.float32)

    forecast = _forecast(costs, future, times is not None)
    moving = None if times is None else find_movers(costs)
    if moving is not None:  # nobody saw the space that a mover fills
        blocked, unseen = blocked & ~moving[1], unseen | moving[1]
    firsts, leasts = meet_cells(poses, frame, body, as_packed(blocked, np.bool_), field_m, near)
    if moving is not None and times is not None and forecast is None:
        meet_movers(poses, times, frame, body, moving[0], near, firsts, leasts)

    unseen_firsts = _meet_unseen(costs, poses, unseen, (stop, stop, _SLOP_CELLS))
    if forecast is not None and times is not None:
        movers = np.zeros((0, 4)) if moving is None else moving[0].points
        for way in passages(costs.grid, movers, *forecast, times.max(initial=0)):
            span = during(poses, times, way.start_s, way.end_s)
            _meet_during(costs, span, way.blocked, near, firsts, leasts)
            unlikely = way.doubtful & ~way.blocked
            _meet_during(costs, span, unlikely, (stop, stop, _SLOP_CELLS), unseen_firsts, None)
    for found in (firsts, unseen_firsts):
        found[found == poses.shape[1]] = -1
    clearance_m = np.clip((leasts - stop) * size_m, 0.0, clearance_up_to_m)
    return Collisions(firsts, unseen_firsts, clearance_m, margin_m)


def _forecast(costs: Costmap, future: Future, is_timed: bool) -> tuple[F32, F32] | None:
    """Return the horizons and the probabilities to check against, or None for the flow."""
    forecast = costs.occupancy.forecast
    if future is not None and not is_timed:
        raise VoxtideError(f"future is {future!r}, but the poses have no times. Give times_s.")
    if future == "flow" or (future is None and forecast is None):
        return None
    if isinstance(future, str) and future != "marginal":
        raise VoxtideError(f'future is {future!r}. Give "flow", "marginal" or a mode\'s number.')
    if forecast is None:
        raise VoxtideError("This occupancy has no forecast. Leave out future, to use its flow.")
    return forecast.horizons_s, forecast.chances(None if isinstance(future, str) else future)


def _meet_during(
    costs: Costmap,
    span: tuple[I64, F64, I64],
    marked: Bool,
    near: Pose,
    firsts: I64,
    leasts: F64 | None,
) -> None:
    """Lower `firsts` and `leasts` for columns that are marked only during a span of time."""
    rows, poses, entering = span
    if not marked.any():
        return
    field_m = distances(marked, costs.grid.voxel_size_m)
    met, least = meet_cells(poses, _frame(costs, 0), _body(costs), marked, field_m, near)
    firsts[rows] = np.minimum(firsts[rows], np.maximum(met, entering))
    if leasts is not None:
        leasts[rows] = np.minimum(leasts[rows], least)


def _unseen(costs: Costmap, unobserved: ArrayLike | None) -> Bool:
    if unobserved is None:
        return find_cover(costs, costs.caution, np.zeros(2)).hiding
    mask = np.asarray(unobserved)
    if mask.shape != costs.cells.shape or mask.dtype != np.bool_:
        raise VoxtideError(
            f"unobserved is {mask.shape} of {mask.dtype}. Give booleans, {costs.cells.shape}."
        )
    return mask


def _meet_unseen(costs: Costmap, poses: F64, unseen: Bool, near: Pose) -> I64:
    """A ring of unobserved columns catches what leaves the grid, but not what starts outside."""
    grid, ringed = costs.grid, np.ones(np.add(unseen.shape, 2), np.bool_)
    ringed[1:-1, 1:-1] = unseen
    field_m = distances(ringed, grid.voxel_size_m)
    firsts = meet_cells(poses, _frame(costs, 1), _body(costs), ringed, field_m, near)[0]
    starts_m = poses[:, 0, :2]
    firsts[((starts_m < grid.lower_m[:2]) | (starts_m > grid.upper_m[:2])).any(axis=1)] = 0
    return firsts


def _frame(costs: Costmap, ring: int) -> Pose:
    (x_m, y_m, _), size_m = costs.grid.lower_m, costs.grid.voxel_size_m
    return x_m + (0.5 - ring) * size_m, y_m + (0.5 - ring) * size_m, 1 / size_m


def _body(costs: Costmap) -> Body:
    vehicle, size_m = costs.vehicle, costs.grid.voxel_size_m
    front, rear, half = (
        vehicle.front_m / size_m,
        vehicle.rear_m / size_m,
        vehicle.width_m / size_m / 2,
    )
    return (front - rear) / 2, (front + rear) / 2, half, math.hypot(max(front, rear), half)
