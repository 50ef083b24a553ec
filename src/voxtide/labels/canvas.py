"""A frame's grid while returns are drawn into it."""

import math
from dataclasses import dataclass

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8, Array, Bool
from voxtide.core.grid import GridSpec
from voxtide.core.poses import invert, make_pose
from voxtide.kernels.labels import drawing as d
from voxtide.labels.point_set import PointSet
from voxtide.tracking.scan import Scan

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

    def __init__(self, grid: GridSpec, class_count: int) -> None:
        self.grid, self._shape = grid, np.array(grid.shape)
        self._now, self._cell_from_world = 0, np.eye(4)
        self._rows = np.zeros(math.prod(grid.shape), np.int32)
        self._peaks = np.zeros(len(self._rows) + 1, np.int32)
        self._facts = np.zeros((4 * d.BATCH, d.VOTES + class_count), np.int32)

    def begin(self, world_from_grid: F64, now: int) -> None:
        """Wipe it for frame `now`. Fresh arrays would cost more than the drawing."""
        used = self._facts[: self._facts[0, d.CELL] + 1]
        self._rows[used[1:, d.CELL]] = 0
        used[:] = 0
        self._cell_from_world = np.linalg.inv(self.grid.grid_from_cell) @ invert(world_from_grid)
        self._now = now

    def draw_set(
        self, kept: PointSet, world_from_set: F64, owner: int, hit: tuple[int, int] = _ANY_TIME
    ) -> None:
        """Draw accumulated returns, or only those `hit` in a closed range of frames."""
        matrix, start = self._cell_from(world_from_set @ kept.set_from_steps), 0
        records = kept.records[: kept.count], kept.hits, kept.limits
        scratch = np.empty((2, d.BATCH), np.int32)
        while start < kept.count:
            start = d.draw_kept(
                *self._room(), scratch, self._peaks, matrix, owner, *records, self._now, *hit, start
            )

    def draw_own(self, scan: Scan, classes: U8, chosen: I64, owner: int) -> None:
        """Draw some of this frame's own returns."""
        matrix, start = self._cell_from(make_pose(scan.centre_m)), 0
        while start < len(chosen):
            start = d.draw_own(*self._room(), matrix, owner, scan.points, classes, chosen, start)

    def _cell_from(self, world_from_source: F64) -> F32:
        return (self._cell_from_world @ world_from_source).astype(np.float32)

    def _room(self) -> tuple[Array, Array, I64]:
        """Return what the kernels draw into, with rows to spare."""
        if self._facts[0, d.CELL] + 2 * d.BATCH > len(self._facts):
            self._facts = np.concatenate([self._facts, np.zeros_like(self._facts)])
        return self._rows, self._facts, self._shape

    def drawn(self) -> Drawn:
        """Return what has been drawn."""
        start = 0
        while start < len(self._rows):
            start = d.enter_peaks(*self._room(), self._peaks, start)
        facts = self._facts[1 : self._facts[0, d.CELL] + 1]
        facts = facts.take(np.argsort(facts[:, d.CELL]), axis=0)
        top_m = (facts[:, d.TOP] + 0.5) * (self.grid.voxel_size_m / d.TOP_STEPS)
        return Drawn(
            cells=facts[:, d.CELL].astype(np.int64),
            top_m=(top_m + self.grid.lower_m[2]).astype(np.float32),
            owners=facts[:, d.OWNER],
            votes=facts[:, d.VOTES :],
            witnessed=facts[:, d.FLAGS] & d.WITNESSED != 0,
            transient=facts[:, d.FLAGS] & d.TRANSIENT != 0,
        )
