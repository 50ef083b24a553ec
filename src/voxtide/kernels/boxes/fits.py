"""Fit each track's place and rate at one instant, and tell motion from annotation jitter.

Rows are boxes, sorted by track and then by time, which is in seconds from the instant.
`starts` has each track's first row, and then the number of rows.
"""

import math

import numpy as np

from voxtide.core.arrays import F64, I64, Bool
from voxtide.kernels.boxes.median import median
from voxtide.kernels.jit import kernel, routine

NEAR_S = 0.55
_SURE = 4.0  # standard errors
_WILD = 6.0


@kernel
def jitter(times_s: F64, values: F64, starts: I64) -> tuple[F64, F64]:
    """Return each track's standard deviation (NaN under three rows), and each row's own error.

    A row's error is its distance from the line through its neighbours, in which steady motion
    cancels. It is scaled by what that does to independent noise.
    """
    sigmas, errors = np.full(len(starts) - 1, np.nan), np.zeros(len(times_s))
    scratch = np.empty(values.size)
    for track in range(len(sigmas)):
        count = 0
        for row in range(starts[track] + 1, starts[track + 1] - 1):
            span_s = max(times_s[row + 1] - times_s[row - 1], 1e-9)
            late = (times_s[row] - times_s[row - 1]) / span_s
            scale = 1 / math.sqrt(1 + late**2 + (1 - late) ** 2)
            squared = 0.0
            for axis in range(values.shape[1]):
                line = (1 - late) * values[row - 1, axis] + late * values[row + 1, axis]
                squared += (values[row, axis] - line) ** 2
            errors[row] = scratch[count] = scale * math.sqrt(squared)
            count += 1
        if count:  # the median length of a unit normal, in one dimension or in two
            sigmas[track] = median(scratch, count) / (0.674 if values.shape[1] == 1 else 1.177)
    return sigmas, errors


@routine
def _fit(
    times_s: F64, values: F64, used: Bool, first: int, end: int, sigma: float, out: F64
) -> float:
    """Write the value and the rate at time 0 to `out`, and return the rate's standard error.

    The fit is a line, plus a parabola orthogonal to it where that stands out from the noise.
    """
    count = mean_s = spread = skew = bend = 0.0
    for row in range(first, end):
        count += used[row]
        mean_s += used[row] * times_s[row]
    mean_s /= count
    for row in range(first, end):
        spread += used[row] * (times_s[row] - mean_s) ** 2
        skew += used[row] * (times_s[row] - mean_s) ** 3
    error = sigma / math.sqrt(spread)
    for axis in range(values.shape[1]):
        mean = slope = curve = bend = 0.0
        for row in range(first, end):
            t, value = times_s[row] - mean_s, used[row] * (values[row, axis] - values[first, axis])
            parabola = t * t - skew / spread * t - spread / count
            mean += value / count
            slope += value * t / spread
            curve += value * parabola
            bend += used[row] * parabola**2
        out[0, axis], out[1, axis] = values[first, axis] + mean - slope * mean_s, slope
        if count > 3 and curve**2 > (_SURE * sigma) ** 2 * bend:
            out[0, axis] += curve / bend * (mean_s**2 + skew / spread * mean_s - spread / count)
            out[1, axis] -= curve / bend * (2 * mean_s + skew / spread)
    return error


@routine
def _length(values: F64) -> float:
    squared = 0.0
    for value in values:
        squared += value * value
    return math.sqrt(squared)


@kernel
def fit_tracks(
    times_s: F64, values: F64, starts: I64, sigmas: F64, errors: F64, least_rate: float
) -> tuple[F64, F64]:
    """Return each track's values and rates at time 0. A rate that noise explains is exactly 0.

    The rows near the instant decide. Where they show no motion, all the rows may still show a slow
    one that agrees with them. One row gives NaN.
    """
    shape = len(sigmas), values.shape[1]
    places, rates = np.full(shape, np.nan), np.full(shape, np.nan)
    near, wide = np.empty((2, shape[1])), np.empty((2, shape[1]))
    used = np.ones(len(times_s), np.bool_)
    for track in range(len(sigmas)):
        first, end, sigma = starts[track], starts[track + 1], sigmas[track]
        if times_s[end - 1] <= times_s[first]:
            continue
        low, high = first, end
        while high - low > 2 and times_s[low] < -NEAR_S and times_s[low + 1] < 0:
            low += 1
        while high - low > 2 and times_s[high - 1] > NEAR_S and times_s[high - 2] > 0:
            high -= 1
        kept = 0
        for row in range(first, end):
            used[row] = errors[row] <= _WILD * sigma + least_rate * NEAR_S
            kept += used[row] and low <= row < high
        if kept < 3:
            used[low:high] = True
        error = _fit(times_s, values, used, low, high, sigma, near)
        wide_error = _fit(times_s, values, used, first, end, sigma, wide)
        moves, best = _length(near[1]) > max(least_rate, _SURE * error), near
        if not moves:
            apart = 0.0
            for axis in range(shape[1]):
                apart += (near[1, axis] - wide[1, axis]) ** 2
            if apart <= (_SURE * error) ** 2:
                moves, best = _length(wide[1]) > max(least_rate, _SURE * wide_error), wide
                moves &= apart < _length(near[1]) ** 2  # and not an object that has just stopped
        for axis in range(shape[1]):
            places[track, axis], rates[track, axis] = best[0, axis], best[1, axis] if moves else 0.0
    return places, rates
