"""A forecast against what came to be, beside a copy of the present."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from voxtide.core.arrays import F64, I64, Bool
from voxtide.core.benchmarks import Benchmark
from voxtide.core.errors import VoxtideError
from voxtide.core.flow import flow_at, is_moving
from voxtide.core.future import THRESHOLD, future_occupancy
from voxtide.core.occupancy import Occupancy, State
from voxtide.core.scoring import Sample
from voxtide.metrics.tally import Tally, percent

ROWS = ("baseline", "marginal", "likeliest", "best_of_k")
_FREE, _OCCUPIED = int(State.FREE), int(State.OCCUPIED)


@dataclass(frozen=True, eq=False)
class FutureSample(Sample):
    """A frame whose prediction has a forecast, with what came to be."""

    later: Sequence[Occupancy | None] = ()
    """The truth at each horizon, on this frame's grid and at its pose; None where there is none."""


class FutureIoU(Tally):
    """IoU at each horizon, where the later truth is observed, and the present flow's error.

    The baseline is the predicted present, which stays where it is in the world. Each voxel counts
    either for movers or as static. It is for movers if a true mover fills it now or then, or if it
    is a false obstacle that the future adds to the predicted present. A true mover is an object
    that moves now or then. What a mover uncovers, such as the road in its wheels' voxels, counts
    for neither. A mover that enters a false obstacle of the present is no hit. Best of K takes
    one mode for all of a frame's horizons.
    """

    def __init__(
        self, benchmark: Benchmark, horizons_s: Sequence[float], threshold: float = THRESHOLD
    ) -> None:
        self.horizons_s, self.threshold = tuple(map(float, horizons_s)), threshold
        # By row and horizon; movers and static; hits and unions.
        counts = np.zeros((len(ROWS), len(horizons_s), 2, 2), np.int64)
        super().__init__(benchmark, {"overlaps": counts, "flow": np.zeros((2, 3))})

    def add(self, sample: Sample) -> None:
        """Count one `FutureSample`."""
        present, later = sample.prediction, self._later(sample)
        shares = np.zeros(0) if present.forecast is None else present.forecast.mode_probabilities
        counts = np.zeros((2 + len(shares), len(later), 2, 2), np.int64)
        for index, (horizon_s, truth) in enumerate(zip(self.horizons_s, later, strict=True)):
            if truth is not None:
                modes = None, *range(len(shares))
                futures = [future_occupancy(present, horizon_s, k, self.threshold) for k in modes]
                counts[:, index] = overlaps([present, *futures], sample.truth, truth)
        rows = [0, 1]
        if len(shares):
            hits, unions = counts[2:, :, 0].sum(1).T
            best = np.lexsort([unions, -hits / np.maximum(unions, 1)])[0]
            rows += [2 + int(shares.argmax()), 2 + best]
        self.counts["overlaps"][: len(rows)] += counts[rows]
        self.counts["flow"] += flow_sums(present, sample.truth)

    def result(self) -> dict[str, Any]:
        """Return "horizons_s", "flow", and for each of `ROWS` "iou", "movers" and "static".

        Those are lists by horizon, in percent. "flow" has means in metres a second.
        """
        scores: dict[str, Any] = {"horizons_s": list(self.horizons_s)}
        for row, counts in zip(ROWS, self.counts["overlaps"], strict=True):
            scores[row] = ious_of(counts)
        (movers, error, speed), (static, drift, _) = self.counts["flow"].tolist()
        scores["flow"] = {
            "movers_error_mps": error / movers if movers else None,
            "movers_speed_mps": speed / movers if movers else None,
            "static_error_mps": drift / static if static else None,
        }
        return scores

    def _rule(self) -> object:
        return self.benchmark, self.horizons_s, self.threshold

    def _later(self, sample: Sample) -> Sequence[Occupancy | None]:
        later, name = getattr(sample, "later", ()), sample.name or "this frame"
        if len(later) != len(self.horizons_s):
            raise VoxtideError(
                f"There are {len(self.horizons_s)} horizons, but {len(later)} later truths of "
                f"{name}. Give a FutureSample with a truth or None for each."
            )
        for truth in filter(None, (sample.truth, *later)):
            if not truth.grid.matches(sample.prediction.grid) or truth.flow_mps is None:
                raise VoxtideError(
                    f"A truth of {name} has no flow, or is not on the prediction's grid. Score "
                    "futures against labels that have flow, on the same grid."
                )
        return later


def ious_of(counts: I64) -> dict[str, list[float | None]]:
    """Return a row's scores by horizon, from the (H, 2, 2) counts that `overlaps` gives."""
    parts = {"iou": counts.sum(1), "movers": counts[:, 0], "static": counts[:, 1]}
    return {name: [percent(*at) for at in part] for name, part in parts.items()}


def true_movers(now: Occupancy, then: Occupancy) -> tuple[I64, I64]:
    """Return, at each of two times, the flat indices of the voxels of what moves at either."""
    found, moving_ids = [], []
    for truth in (now, then):
        cells = np.flatnonzero(truth.state == _OCCUPIED)
        moving = is_moving(flow_at(truth, cells)[:, :2])
        ids = np.zeros_like(cells) if truth.instance is None else truth.instance.take(cells)
        found.append((cells, moving, ids))
        moving_ids.append(ids[moving & (ids > 0)])
    either = np.unique(np.concatenate(moving_ids))
    first, second = (cells[moving | np.isin(ids, either)] for cells, moving, ids in found)
    return first, second


def overlaps(predictions: Sequence[Occupancy], now: Occupancy, then: Occupancy) -> I64:
    """Return each prediction's hits and unions on movers and on the rest. The first is present."""
    scored, truly = _scored(then), then.state == _OCCUPIED
    of_movers = ~truly & (predictions[0].state != _OCCUPIED)
    before, after = true_movers(now, then)
    of_movers.flat[np.append(before, after)] = True
    scored.flat[np.setdiff1d(before[truly.take(before)], after)] = False
    earned = truly.copy()  # or else a present that is solid throughout would meet every mover
    was_false = (predictions[0].state.take(after) == _OCCUPIED) & (now.state.take(after) == _FREE)
    earned.flat[after[was_false]] = False
    parts, counts = (scored & of_movers, scored & ~of_movers), []
    for said in (prediction.state == _OCCUPIED for prediction in predictions):
        sets = said & earned, said | truly
        counts.append([[np.count_nonzero(each & part) for each in sets] for part in parts])
    return np.array(counts)


def _scored(truth: Occupancy) -> Bool:
    scored: Bool = truth.state != int(State.UNOBSERVED)
    for left_out in (truth.interior, truth.ignored):
        scored = scored if left_out is None else scored & ~left_out
    return scored


def flow_sums(present: Occupancy, truth: Occupancy) -> F64:
    """Return the voxels, errors and true speeds of what moves and stands, where both have flow."""
    both = (present.state == _OCCUPIED) & (truth.state == _OCCUPIED) & _scored(truth)
    said, true = (flow_at(each, np.flatnonzero(both))[:, :2] for each in (present, truth))
    errors_mps, speeds_mps = np.hypot(*(said - true).T), np.hypot(*true.T)
    known, moving = np.isfinite(errors_mps), is_moving(true)
    parts = known & moving, known & ~moving
    return np.array(
        [[part.sum(), errors_mps[part].sum(), speeds_mps[part].sum()] for part in parts]
    )
