"""Confidence intervals from resampling whole scenes, since the frames of one are much alike."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.metrics.tally import Tally

MIN_SCENES = 5
"""A score that fewer scenes bear on has no interval."""

Measure = Callable[[Any], Mapping[str, float | None]]
"""From a tuple of merged tallies to scores by name."""

_RESAMPLES = 1000
_BATCH = 100  # resamples summed in one matrix product
_TAIL = 0.025


def intervals(
    scene_tallies: Sequence[Sequence[Tally]],
    measure_fn: Measure,
    other: Sequence[Sequence[Tally]] | None = None,
) -> dict[str, list[float] | None]:
    """Return the 95% interval, as [low, high], of each score; None with too few scenes.

    With `other`, another prediction's tallies of the same scenes in the same order, return the
    intervals of this one's scores minus the other's, both on the same resamples.
    """
    count = len(scene_tallies)
    if other is not None and len(other) != count:
        raise VoxtideError(
            f"One prediction has {count} scenes and the other {len(other)}. "
            "Compare them on the same scenes."
        )
    if count == 0:
        return {}
    names = list(measure_fn(next(_sums(scene_tallies, np.ones((1, count))))))
    if count < MIN_SCENES:
        return dict.fromkeys(names)
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    weights = np.vstack([np.eye(count), draws.astype(float)])  # each scene alone, then resamples

    def scores(scenes: Sequence[Sequence[Tally]]) -> F64:
        rows = map(measure_fn, _sums(scenes, weights))
        return np.array([[row.get(name) for name in names] for row in rows], np.float64)

    values = scores(scene_tallies) if other is None else scores(scene_tallies) - scores(other)
    return {
        name: _interval(column[count:], int(np.isfinite(column[:count]).sum()))
        for name, column in zip(names, values.T, strict=True)
    }


def _sums(scenes: Sequence[Sequence[Tally]], weights: F64) -> Iterator[tuple[Tally, ...]]:
    """Yield the tallies summed over the scenes, once for each row of `weights`."""
    stacks = [
        {name: np.array([part.counts[name] for part in parts], float) for name in parts[0].counts}
        for parts in zip(*scenes, strict=True)
    ]
    for start in range(0, len(weights), _BATCH):
        batch = weights[start : start + _BATCH]
        sums = [{name: np.tensordot(batch, a, 1) for name, a in each.items()} for each in stacks]
        for row in range(len(batch)):
            yield tuple(
                tally.with_counts({name: a[row] for name, a in counts.items()})
                for tally, counts in zip(scenes[0], sums, strict=True)
            )


def _interval(resampled: F64, scenes: int) -> list[float] | None:
    """Return percentiles that reach as far as Student's t would: plain ones are too narrow."""
    measured = resampled[np.isfinite(resampled)]
    if scenes < MIN_SCENES or len(measured) == 0:
        return None
    from scipy.special import stdtrit

    tail = NormalDist().cdf(math.sqrt(scenes / (scenes - 1)) * stdtrit(scenes - 1, _TAIL))
    return [float(end) for end in np.quantile(measured, [tail, 1 - tail])]
