"""One frame's grid while returns are drawn into it."""

import math
from dataclasses import dataclass

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8, Array, Bool
from voxtide.core.grid import GridSpec
from voxtide.core.poses import invert
from voxtide.kernels.labels import drawing as d
from voxtide.kernels.labels.points import NO_CLASS
from voxtide.labels.point_set import PointSet

_NO_TIMES = np.empty((4, 0), np.int32)
_ANY_TIME = (0, -1)


@dataclass(frozen=True, eq=False)
class Drawn:
    """The N occupied cells, in the order of the grid."""

    cells: I64
    """Flat indices."""
    top_m: F32
    owners: Array
    votes: Array
    """(N, classes)"""
    witnessed: Bool
    """Which hold a return of another frame."""
    transient: Bool
    """Which hold something static that a mover brings or takes away at another time."""


class Canvas:
    """A cell belongs to whoever draws in it first."""

    def __init__(self, grid: GridSpec, world_from_grid: F64, class_count: int, now: int) -> None:
        self.grid, self._now, self._shape = grid, now, np.array(grid.shape)
        self._cell_from_world = np.linalg.inv(grid.grid_from_cell) @ invert(world_from_grid)
        self._rows = np.zeros(math.prod(grid.shape), np.int32)
        self._facts = np.zeros((1 << 16, d.VOTES + class_count), np.int32)

    def draw_set(
        self, kept: PointSet, world_from_set: F64, owner: int, hit: tuple[int, int] = _ANY_TIME
    ) -> None:
        """Draw accumulated returns, or only those `hit` in a closed range of frames."""
        self._draw(kept.points, kept.tags, kept.times, kept.count, world_from_set, owner, hit)

    def draw_own(self, points: F32, classes: U8, world_from_points: F64, owner: int) -> None:
        """Draw (3, N) returns of this frame."""
        tags = np.minimum(classes, NO_CLASS)
        self._draw(points, tags, _NO_TIMES, len(tags), world_from_points, owner, _ANY_TIME)

    def _draw(
        self,
        points: F32,
        tags: U8,
        times: Array,
        count: int,
        world_from_points: F64,
        owner: int,
        hit: tuple[int, int],
    ) -> None:
        used = self._facts[0, d.CELL] + 1
        if used + count > len(self._facts) <= len(self._rows):
            rows = min(2 * (used + count), len(self._rows) + 1)
            facts, self._facts = self._facts, np.zeros((rows, self._facts.shape[1]), np.int32)
            self._facts[:used] = facts[:used]
        matrix = (self._cell_from_world @ world_from_points).astype(np.float32)
        mine = self._rows, self._facts, self._shape
        d.draw_returns(*mine, points, tags, times, count, matrix, owner, self._now, *hit)

    def drawn(self) -> Drawn:
        """Return what has been drawn."""
        facts = self._facts[1 : self._facts[0, d.CELL] + 1]
        facts = facts[np.argsort(facts[:, d.CELL])]
        top_m = (facts[:, d.TOP] + 0.5) * (self.grid.voxel_size_m / d.TOP_STEPS)
        return Drawn(
            cells=facts[:, d.CELL].astype(np.int64),
            top_m=(top_m + self.grid.lower_m[2]).astype(np.float32),
            owners=facts[:, d.OWNER],
            votes=facts[:, d.VOTES :],
            witnessed=facts[:, d.FLAGS] & d.WITNESSED != 0,
            transient=facts[:, d.FLAGS] & d.TRANSIENT != 0,
        )
