"""The scores that aggregate IoU hides: the few voxels that cause a collision or a needless stop."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from voxtide.core.arrays import F64, I64, U8, Array
from voxtide.core.benchmarks import Benchmark
from voxtide.core.errors import VoxtideError
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy, State
from voxtide.core.poses import invert
from voxtide.core.scoring import Sample
from voxtide.kernels.safety import LEFT_OUT, OUTCOMES, count_outcomes, count_probabilities
from voxtide.metrics.calibration import BINS, calibration
from voxtide.metrics.corridor import corridor
from voxtide.metrics.labels import require_same_grid
from voxtide.metrics.obstacles import find_obstacles, judge
from voxtide.metrics.tally import Tally, percent


class Measure(NamedTuple):
    title: str
    meaning: str


MEASURES = {
    "corridor_recall": Measure(
        "Corridor recall", "Obstacles found on the ego's path, within its stopping distance"
    ),
    "thin_recall": Measure("Thin recall", "Poles, railings, people and cyclists found"),
    "low_recall": Measure("Low recall", "Obstacles up to 0.5 m high, told from the road"),
    "false_free": Measure("False-free", "Occupied space called free: collisions"),
    "false_occupied": Measure("False-occupied", "Free space called occupied: needless braking"),
    "free_where_unobserved": Measure(
        "Free where unobserved", "Space that the truth never saw, called free"
    ),
    "unobserved_where_observed": Measure(
        "Unobserved where observed", "Space that the truth knows, left unobserved"
    ),
    "flicker": Measure(
        "Flicker", "Changes between free and occupied where the truth stayed the same"
    ),
}
RANGES = ("0-10 m", "10-20 m", "20-30 m", "30-40 m", "40+ m")
_RING_M = 10.0
MOTIONS = ("standing", "moving")
STANDING_MPS = 0.5
_UNOBSERVED, _FREE, _OCCUPIED = map(int, State)


class Safety(Tally):
    """Every measure of `MEASURES`: overall, by range, and for a standing and a moving ego."""

    def __init__(self, benchmark: Benchmark) -> None:
        counts: dict[str, Array] = {
            # The last motion is "unknown", and the last axis holds a part and its whole.
            "rates": np.zeros((len(MOTIONS) + 1, len(RANGES), len(MEASURES), 2), np.int64),
            "probabilities": np.zeros((BINS, 2, 3)),
            "truth_of_probabilities": np.zeros(2, np.int64),
        }
        super().__init__(benchmark, counts)

    def add(self, sample: Sample) -> None:
        """Count one frame."""
        outcome, speed_mps = _outcome(sample), sample.speed_mps
        if speed_mps is not None and not math.isfinite(speed_mps):
            raise VoxtideError(f"{_name(sample)} has a speed of {speed_mps}. Give m/s, or None.")
        rates = _state_rates(_outcome_pairs(sample, outcome)) | self._recalls(sample, outcome)
        counts = dict(self.counts)
        if sample.prediction.probability is not None:
            totals = [rates[name][1].sum() for name in ("false_occupied", "false_free")]
            counts["probabilities"] = counts["probabilities"] + _probabilities(sample, outcome)
            counts["truth_of_probabilities"] = counts["truth_of_probabilities"] + totals
        motion = len(MOTIONS) if speed_mps is None else int(abs(speed_mps) >= STANDING_MPS)
        counts["rates"] = counts["rates"].copy()
        counts["rates"][motion] += np.transpose([rates[name] for name in MEASURES], (2, 0, 1))
        self.counts = counts

    def result(self) -> dict[str, Any]:
        """Return the scores in percent, with None where there was nothing to count."""
        rates = self.counts["rates"]
        return {
            "overall": _percentages(rates.sum(axis=(0, 1))),
            "by_range": dict(zip(RANGES, map(_percentages, rates.sum(axis=0)), strict=True)),
            "by_motion": dict(zip(MOTIONS, map(_percentages, rates[:-1].sum(axis=1)), strict=True)),
            "calibration": calibration(
                self.counts["probabilities"], *self.counts["truth_of_probabilities"]
            ),
        }

    def _recalls(self, sample: Sample, outcome: U8) -> dict[str, tuple[I64, I64]]:
        grid = sample.truth.grid
        obstacles = find_obstacles(sample.truth, outcome, self.benchmark)
        judged, found = judge(obstacles, sample, self.benchmark)
        ahead = np.zeros_like(found)
        if sample.speed_mps is not None:
            columns = corridor(grid, sample.speed_mps, sample.path_xy, self.benchmark.forward_xy)
            ahead = columns.ravel()[obstacles.columns]
        rings = _rings(grid).ravel()[obstacles.columns]
        kinds = {"corridor": ahead, "thin": obstacles.thin, "low": obstacles.low}
        return {
            f"{name}_recall": (
                np.bincount(rings[kind & found], minlength=len(RANGES)),
                np.bincount(rings[kind & judged], minlength=len(RANGES)),
            )
            for name, kind in kinds.items()
        }


def count_flicker(sample: Sample) -> I64:
    """Return the part and the whole of one frame's flicker, without the cost of the recalls."""
    rates = _state_rates(_outcome_pairs(sample, _outcome(sample)))
    return np.asarray(np.sum(rates["flicker"], axis=1), np.int64)


def as_previous(sample: Sample) -> Sample:
    """Return a frame with only the layers that the next one's flicker needs."""
    prediction, truth = (
        Occupancy(s.grid, s.state, s.world_from_grid, s.timestamp_ns, interior=s.interior)
        for s in (sample.prediction, sample.truth)
    )
    return replace(sample, prediction=prediction, truth=truth)


def _name(sample: Sample) -> str:
    return f"Frame {sample.name}" if sample.name else "The frame"


def _percentages(rates: Array) -> dict[str, float | None]:
    return {name: percent(*rate) for name, rate in zip(MEASURES, rates.tolist(), strict=True)}


@lru_cache(maxsize=4)
def _rings(grid: GridSpec) -> I64:
    """Return each column's index in `RANGES`."""
    x_m, y_m = (
        grid.lower_m[a] + (np.arange(grid.shape[a]) + 0.5) * grid.voxel_size_m for a in (0, 1)
    )
    rings = np.minimum(np.hypot(x_m[:, None], y_m) // _RING_M, len(RANGES) - 1)
    return np.asarray(rings, np.int64)


def _outcome(sample: Sample) -> U8:
    truth, prediction = sample.truth, sample.prediction
    require_same_grid(sample)
    outcome = np.ascontiguousarray(truth.state * np.uint8(3) + prediction.state, np.uint8)
    if truth.interior is not None:
        np.maximum(outcome, truth.interior * np.uint8(LEFT_OUT), out=outcome)
    return outcome


def _outcome_pairs(sample: Sample, outcome: U8) -> I64:
    """Return the voxels by range, by outcome, and by the outcome at that place a frame before."""
    before, before_from_now = np.zeros((0, 0, 0), np.uint8), np.eye(4)
    if sample.posed and sample.previous is not None and sample.previous.posed:
        before = _outcome(sample.previous)
        before_from_now = np.linalg.inv(sample.previous.truth.grid.grid_from_cell) @ (
            invert(sample.previous.truth.world_from_grid)
            @ sample.truth.world_from_grid
            @ sample.truth.grid.grid_from_cell
        )
    pairs = np.zeros((len(RANGES), OUTCOMES, OUTCOMES), np.int64)
    count_outcomes(outcome, before, before_from_now, _rings(sample.truth.grid), pairs)
    return pairs


def _state_rates(pairs: I64) -> dict[str, tuple[I64, I64]]:
    """Return each measure's part and whole, by range."""
    now = pairs[:, :LEFT_OUT].sum(axis=2).reshape(-1, 3, 3)  # range, truth, prediction
    truly = now.sum(axis=2)
    both = pairs[:, :LEFT_OUT, :LEFT_OUT].reshape(-1, 3, 3, 3, 3)
    steady = (both[:, _FREE, :, _FREE] + both[:, _OCCUPIED, :, _OCCUPIED])[:, _FREE:, _FREE:]
    return {
        "false_free": (now[:, _OCCUPIED, _FREE], truly[:, _OCCUPIED]),
        "false_occupied": (now[:, _FREE, _OCCUPIED], truly[:, _FREE]),
        "free_where_unobserved": (now[:, _UNOBSERVED, _FREE], truly[:, _UNOBSERVED]),
        "unobserved_where_observed": (
            now[:, _FREE:, _UNOBSERVED].sum(axis=1),
            truly[:, _FREE:].sum(axis=1),
        ),
        "flicker": (steady[:, 0, 1] + steady[:, 1, 0], steady.sum(axis=(1, 2))),
    }


def _probabilities(sample: Sample, outcome: U8) -> F64:
    sums = np.zeros((BINS, 2, 3))
    probability = np.ascontiguousarray(sample.prediction.probability, np.float32)
    if strays := count_probabilities(outcome.ravel(), probability.ravel(), sums):
        raise VoxtideError(
            f"{_name(sample)} has {strays:,} probabilities outside 0 to 1. "
            "If they are logits, apply a sigmoid or softmax first."
        )
    return sums
