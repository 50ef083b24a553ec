"""Ways through a street, and how far along them things are at each tick."""

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F64, Array

TICK_S = 0.1
EASE_S = 6.0
"""How long a change of speed takes."""
WARM_UP_S = 16.0
"""Traffic is planned from this long before time 0, so that it is in full flow by then."""


def ticks(duration_s: float) -> F64:
    """Return the times for which motions are planned. They outlast the log, for future frames."""
    return np.arange(-round(WARM_UP_S / TICK_S), np.ceil((duration_s + 4) / TICK_S) + 1) * TICK_S


def eased(raw_m: F64, ease_s: float = EASE_S) -> F64:
    """Return progress without its jerks. It only ever lags, so it overruns no stop."""
    window = np.sin(np.linspace(0, np.pi, round(ease_s / TICK_S) + 1))
    padded = np.concatenate([np.full(len(window) - 1, raw_m[0]), raw_m])
    return np.convolve(padded, window / window.sum(), "valid")


def progress(start_m: float, speeds_mps: Array, limit_m: F64 | float = np.inf) -> F64:
    """Return how far a driver gets who wants these speeds, but never passes a rising limit."""
    free_m = start_m + np.cumsum(speeds_mps) * TICK_S
    return eased(free_m + np.minimum.accumulate(np.minimum(limit_m - free_m, 0)))


class Path:
    """Straight legs between corners in road coordinates, joined by arcs."""

    def __init__(self, corners: ArrayLike, radius_m: float = 1.0) -> None:
        knots = np.asarray(corners, np.float64) @ np.array([1, 1j])
        points = [knots[:1]]
        for before, corner, after in zip(knots, knots[1:], knots[2:], strict=False):
            heading = (corner - before) / abs(corner - before)
            turn = np.angle((after - corner) / heading)
            start = corner - heading * radius_m * np.tan(abs(turn) / 2)
            spoke = -1j * heading * radius_m * np.sign(turn)
            points.append(start + spoke * (np.exp(1j * np.linspace(0, turn, 16)) - 1))
        self._points = np.concatenate([*points, knots[-1:]])
        self._along_m = np.concatenate([[0], np.cumsum(abs(np.diff(self._points)))])
        self.length_m = float(self._along_m[-1])

    def at(self, along_m: F64) -> F64:
        """Return (N, 2) road coordinates. Before its start and past its end it runs straight on."""
        points = np.interp(along_m, self._along_m, self._points)
        first, last = self._points[1] - self._points[0], self._points[-1] - self._points[-2]
        points += np.minimum(along_m, 0) * first / abs(first)
        points += np.maximum(along_m - self.length_m, 0) * last / abs(last)
        return np.column_stack([points.real, points.imag])


def lane(d_m: float, direction: int = 1) -> Path:
    """Return the path on which progress is `direction * s`."""
    return Path([(0, d_m), (direction, d_m)])


def slowed(along_m: F64, corner_m: float, share: float) -> F64:
    """Return progress that drops gently to a share of its speed from a corner onwards."""
    return np.asarray(along_m - (1 - share) * 5 * np.logaddexp(0, (along_m - corner_m + 10) / 5))
