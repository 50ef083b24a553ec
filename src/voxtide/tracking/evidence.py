"""What the sweeps before and after a scan say about its cells."""

from collections.abc import Iterator, Sequence

import numpy as np

from voxtide.core.arrays import F64, I64
from voxtide.kernels.tracking.cells import connect, connect_few
from voxtide.kernels.tracking.clearance import HELD, PASSED, VOID
from voxtide.tracking.receding import receding
from voxtide.tracking.sight import Sight

SPANS_S = (0.1, 0.3, 0.6, 1.0)
"""How long before and after a scan its witnesses are. The last exposes a slow walker."""
_RING_CELLS, _RING_STEP_M = 30, 1.2
_LEAST_CELLS, LEAST_SHARE = 3, 0.02


class Evidence:
    """Which of a scan's cells were empty at another time, and how the cells hang together."""

    def __init__(self, sight: Sight, before: Sequence[Sight], after: Sequence[Sight]) -> None:
        """Each side's scans come nearest first."""
        self.sight, points = sight, sight.cells.points
        self.nearest = [side[0] for side in (before, after) if side]
        self.exposed, self.vanished, held, met = np.zeros((4, len(points)), np.bool_)
        """Beams passed through the cell's place; or they did that, or went that way for good."""
        self._asked: list[tuple[Sight, float]] = []
        passes = np.zeros(len(points), np.uint8)
        sides = [_witnesses(sight, side) for side in (before, after) if side]
        longest_s = max((abs(side[0].time_s - sight.time_s) for side in sides), default=0.0)
        self.farthest = [
            side[0] for side in sides if abs(side[0].time_s - sight.time_s) > 0.55 * longest_s
        ]
        for side in sides:
            # What is back in its place later was only missed, like a railing between two rings.
            back = np.zeros(len(points), np.bool_)
            for other in side:
                span_s, blur_m = abs(other.time_s - sight.time_s), other.blur_m(sight)
                far = span_s > 0.55 * longest_s
                verdicts = other.judge(points, other.shift_from(sight), blur_m, ~back & far)
                self.exposed |= (verdicts == PASSED) & ~back
                self.vanished |= (verdicts == VOID) & ~back
                back |= verdicts == HELD
                passes += verdicts == PASSED
                met |= back
                held |= back & far
                self._asked.append((other, blur_m))
        flagged = sight.cell_of[sight.flagged]
        self.exposed[flagged[flagged >= 0]] = True
        self.vanished |= self.exposed
        self.fleeting = (passes >= 3) & ~met
        """Several scans saw the place empty, and none saw anything there."""
        self.loose = self.exposed | ~held
        """Nothing shows that the cell stays in its place."""
        self.clusters, self.parts = connect(sight.cells, self.loose)
        if before and not after:
            self.exposed |= receding(sight, before[0], self.loose, self.clusters)
        lifted = points.copy()
        lifted[self.loose, 2] = np.inf
        self.fixed = sight.cells._replace(points=lifted)
        """The cells, with the loose ones out of reach."""
        self.sizes = np.bincount(self.clusters)

    def is_suspect(self, cells: I64) -> bool:
        """Return whether enough of the cells are exposed that they may be a mover."""
        count = np.count_nonzero(self.exposed[cells])
        return bool(count >= max(_LEAST_CELLS, LEAST_SHARE * len(cells)))

    def suspects(self, groups: I64, marked: I64, share: float) -> Iterator[I64]:
        """Yield the unowned cells of each group that has a share of marked ones, most first."""
        free = self.sight.owners == 0
        counts = np.bincount(groups[marked[free[marked]]], minlength=len(groups))
        sizes = np.bincount(groups[free], minlength=len(groups))
        chosen = counts >= np.maximum(_LEAST_CELLS, share * sizes)
        cells = np.flatnonzero(chosen[groups] & free)
        names, labels = np.flatnonzero(chosen), groups[cells]
        for name in names[np.argsort(-counts[names], kind="stable")]:
            yield cells[labels == name]

    def scattered(self) -> Iterator[I64]:
        """Yield groups of small exposed clusters: few rings meet a car, each at its own depth."""
        counts = np.bincount(self.clusters[self.exposed], minlength=len(self.sizes))
        mostly = (2 * counts > self.sizes) & (self.sizes < _RING_CELLS)
        cells = np.flatnonzero(mostly[self.clusters] & (self.sight.owners == 0))
        groups = connect_few(self.sight.cells.points[cells], _RING_STEP_M)
        for name in np.flatnonzero(np.bincount(groups) >= 2 * _LEAST_CELLS):
            if np.ptp(self.clusters[group := cells[groups == name]]):
                yield group

    def refuted_share(self, cells: I64, velocity_mps: F64, span_s: float) -> float:
        """Return the share of cells that beams pass through, if they move like this for a time."""
        points, refuted = self.sight.cells.points[cells], np.zeros(len(cells), np.bool_)
        for other, blur_m in self._asked:
            if abs(other.time_s - self.sight.time_s) > span_s and other not in self.nearest:
                continue
            shift = other.shift_from(self.sight)
            shift[:2] += velocity_mps * (other.time_s - self.sight.time_s)
            refuted |= other.judge(points, shift, blur_m) == PASSED
        return float(refuted.mean())


def _witnesses(sight: Sight, side: Sequence[Sight]) -> list[Sight]:
    """Return the scans of one side to ask, farthest first."""
    spans_s = np.abs([other.time_s - sight.time_s for other in side])
    chosen = {0, *(int(np.abs(spans_s - span_s).argmin()) for span_s in SPANS_S)}
    return [side[index] for index in sorted(chosen, reverse=True)]
