"""One frame's voxels, from what the pictures of the seconds around it saw."""

from collections.abc import Sequence

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8, Bool
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy, State
from voxtide.core.poses import invert
from voxtide.ground.points import heights_above_ground
from voxtide.kernels.fit import voting
from voxtide.kernels.fit.voting import AREA, BLOCKED, COVER, FOUND, PASSED, PASSING, SEEN, THROUGH
from voxtide.labels.classes import NO_VOTE, ClassScheme
from voxtide.learn.fit.sight import Seen, Sight

_LEVELS = 6
_PRESENT = 5.0  # how much more it counts that the instant's own pictures see through a surface
_SLACKS = 2.5  # from the end of what is clear to the back of where the surface may be
_DRIFT_MPS = 0.1  # of one instant's pose against another's
_COVER, _COVER_NOW, _TRACE = 0.25, 0.35, 0.02  # voxel faces of surface, in the mean of the views
_FREE_FOR_S, _LANE_M = 2.0, 1.6  # to each side
_GROUND_M, _ROAD_AT_MOST_M, _STEEPEST = 0.2, 1.5, 0.08
_SLIVER = 0.4  # of a voxel


class Tally:
    """The votes of pictures for the voxels of a grid, as `kernels.fit.voting` sums them."""

    def __init__(self, grid: GridSpec, world_from_grid: F64) -> None:
        self.grid, self._world_from_cell = grid, world_from_grid @ grid.grid_from_cell
        self.sums = np.zeros((*grid.shape, voting.CLASS_LEAD + 1), np.float32)
        self.classes = np.full(grid.shape, NO_VOTE, np.uint8)
        self._areas = np.zeros(grid.shape, np.float32)

    def add(self, sights: Sequence[Sight], age_s: float, *, passing: bool = False) -> U8:
        """Count one instant, with its `passing` surfaces or only the lasting. Return its flags."""
        flags, size_m = np.zeros(self.grid.shape, np.uint8), self.grid.voxel_size_m
        for sight in sights:
            camera_from_cell = invert(sight.world_from_camera) @ self._world_from_cell
            trust = np.array([(size_m / 2) ** 2 + (_DRIFT_MPS * age_s) ** 2, sight.slack**2 / 4])
            points = sight.points[: None if passing else sight.lasting]
            cell_from_camera = np.linalg.inv(camera_from_cell).astype(np.float64)
            voting.add_surfaces(
                points,
                sight.classes,
                sight.lasting,
                cell_from_camera,
                trust,
                self.sums,
                self.classes,
                self._areas,
            )
            image_from_cell = sight.intrinsics @ camera_from_cell[:3] / sight.clear_step_m
            image_from_cell[:2] += image_from_cell[2] / 2
            least = voting.least_in_squares(sight.clear, _LEVELS)
            trust[1] *= sight.clear_step_m**4
            doubt = _SLACKS * sight.slack * sight.clear_step_m
            voting.add_view(least, image_from_cell, trust, doubt, self._areas, self.sums, flags)
        return flags

    def covered(self, share: float) -> Bool:
        """Return where the views of a voxel find more surface than this, on the whole."""
        return np.asarray(self.sums[..., COVER] > share * self.sums[..., SEEN])

    def standing(self, cover: float = _COVER) -> Bool:
        """Return where a surface is well supported, and little saw through it."""
        return self.covered(cover) & (self.sums[..., THROUGH] < self.sums[..., COVER])


def fuse(now: Seen, around: Sequence[Seen], grid: GridSpec, scheme: ClassScheme) -> Occupancy:
    """Return the labels of an instant, given the instants `around` it, itself among them.

    What lasts is occupied at every instant, and what does not only at its own. Space is free if
    it is seen to be now. So is the blind spot just ahead, if it was a moment ago: anywhere else
    out of view, somebody may have walked in.
    """
    present, lasting = Tally(grid, now.world_from_ego), Tally(grid, now.world_from_ego)
    flags, just_free = present.add(now.sights, 0, passing=True), np.zeros(grid.shape, np.uint8)
    for seen in around:
        age_s = (now.timestamp_ns - seen.timestamp_ns) / 1e9
        found = lasting.add(seen.sights, age_s)
        if 0 < age_s <= _FREE_FOR_S:
            just_free |= found & PASSED
    just_free[~_lane(grid)] = 0
    is_free = (flags & (PASSED | FOUND) == PASSED) | ((just_free > 0) & (flags & BLOCKED == 0))
    state = (is_free & ~lasting.covered(_TRACE)).astype(np.uint8)
    top_m, semantics = np.full(grid.shape, np.nan, np.float32), np.zeros(grid.shape, np.uint8)
    cells, tops_m, classes = _surfaces(present, lasting, scheme, can_move=len(around) > 1)
    at = tuple(cells.T)
    state[at], top_m[at], semantics[at] = State.OCCUPIED, tops_m, classes
    return Occupancy(grid, state, now.world_from_ego, now.timestamp_ns, semantics, top_m=top_m)


def _surfaces(
    present: Tally, lasting: Tally, scheme: ClassScheme, can_move: bool
) -> tuple[I64, F64, U8]:
    """Return the (N, 3) occupied cells, with their tops and their classes."""
    grid, now, ever = present.grid, present.sums, lasting.sums
    stands = lasting.standing() & (_PRESENT * now[..., THROUGH] < ever[..., COVER])
    passes = (ever[..., THROUGH] > 0) | (now[..., PASSING] > now[..., AREA] / 2)
    cells = np.argwhere(stands | (passes & present.covered(_COVER_NOW)))
    at, below = tuple(cells.T), tuple((cells - (0, 0, 1)).T)
    tops = _tops(np.where(stands[at][:, None], ever[at], now[at]))
    places_m = grid.centres_m(cells)
    places_m[:, 2] += (tops - 0.5) * grid.voxel_size_m
    is_ground = _is_ground(places_m, grid)
    moves = ~stands[at] & can_move
    by_shape = np.select([is_ground, moves], [scheme.ground, scheme.mover], scheme.static)
    voted = np.where(stands[at], lasting.classes[at], present.classes[at])
    # Noise lifts some of the ground's points into the voxel above, which would be a false step.
    kept = ~(is_ground & (tops < _SLIVER) & stands[below] & (cells[:, 2] > 0))
    return cells[kept], places_m[kept, 2], np.where(voted == NO_VOTE, by_shape, voted)[kept]


def _is_ground(places_m: F64, grid: GridSpec) -> Bool:
    """The lowest thing seen is not ground if it is far above the road, as a tree's crown is."""
    highest_m = grid.lower_m[2] + _ROAD_AT_MOST_M + _STEEPEST * np.hypot(*places_m[:, :2].T)
    is_lowest = heights_above_ground(places_m.T.astype(np.float32)) < _GROUND_M
    return np.asarray(is_lowest & (places_m[:, 2] < highest_m))


def _lane(grid: GridSpec) -> Bool:
    """Return the (X, Y) columns straight ahead of the ego."""
    x_m, y_m = (
        grid.lower_m[a] + (np.arange(grid.shape[a]) + 0.5) * grid.voxel_size_m for a in (0, 1)
    )
    return np.outer(x_m > 0, abs(y_m) < _LANE_M)


def _tops(sums: F32) -> F32:
    """Return the top of each voxel's surface, from 0 to 1, as if its points were spread evenly."""
    mean, square = (sums[:, k] / sums[:, AREA] for k in (voting.HEIGHT, voting.SQUARES))
    return np.asarray(np.minimum(mean + np.sqrt(3 * np.maximum(square - mean**2, 0)), 0.999))
