"""What the frames' times say: how fast the driver went, and how stale each frame gets."""

import numpy as np

from voxtide.core.arrays import F64

_HALF_WINDOW_S = 0.25  # over which the poses' jitter averages out
_GAP = 1.5  # times the usual interval


def driver_speeds_mps(times_s: F64, positions_m: F64) -> F64:
    """Return the (N,) speeds over the ground; NaN where no time passes."""
    order = np.argsort(times_s, kind="stable")
    sorted_s, last = times_s[order], len(order) - 1
    before = np.minimum(
        np.searchsorted(sorted_s, times_s - _HALF_WINDOW_S), np.searchsorted(sorted_s, times_s) - 1
    )
    after = np.maximum(
        np.searchsorted(sorted_s, times_s + _HALF_WINDOW_S, "right") - 1,
        np.searchsorted(sorted_s, times_s, "right"),
    )
    before, after = order[before.clip(0, last)], order[after.clip(0, last)]
    spans_s = times_s[after] - times_s[before]
    moved_m = np.hypot(*(positions_m[after] - positions_m[before])[:, :2].T)
    return np.asarray(moved_m / np.where(spans_s > 0, spans_s, np.nan))


def ages_s(times_s: F64) -> F64:
    """Return how late each frame came, plus how much longer than usual its limit must hold."""
    order = np.argsort(times_s, kind="stable")
    waits_s = np.diff(times_s[order], append=times_s.max())
    ages = np.maximum.accumulate(times_s) - times_s
    if len(positive_s := np.sort(waits_s[waits_s > 0])):
        usual_s = positive_s[(len(positive_s) - 1) // 2]
        ages[order] += np.where(waits_s > _GAP * usual_s, waits_s - usual_s, 0.0)
    return ages
