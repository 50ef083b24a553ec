"""Tell a raw spinning scan from one whose motion was already taken out."""

from collections.abc import Sequence

import numpy as np

from voxtide.core.arrays import F32, Array

_FEWEST_POINTS = 200
_SHARPER_NATS = 0.35  # six times what chance gives a thousand points
_FINEST_RAD = 1e-5  # finer gaps show only how the numbers were rounded
_TURN_TOLERANCE = 0.002


def is_compensated(
    points: F32, undone: Sequence[F32], times_s: F32, ring: Array | None, span_s: float
) -> bool:
    """Return whether a sample of a scan looks rawer in one of the `undone` forms than as it is.

    In a raw scan each ring keeps one elevation, and the head makes one turn at a set rate.
    Compensation blurs the first by the travel and tilt, and stretches the second by the yaw.
    A cloud that shows neither, such as a solid-state sensor's, counts as raw.
    """
    if len(points) < _FEWEST_POINTS:
        return False
    rings = np.zeros(len(points), int) if ring is None else np.unique(ring, return_inverse=True)[1]
    x, y, z = np.moveaxis(np.array([points, *undone]), -1, 0)
    reaches_m = np.maximum(np.sqrt(x * x + y * y), 1e-3)
    elevations = np.arctan2(z, reaches_m)
    measures = [_entropy_nats(elevations, rings)]
    if rings.any():
        measures.append(_scatter_nats(elevations, 1 / reaches_m[0], rings))
    for blurs in measures:
        gain = blurs[0] - blurs[1:].min()
        if abs(gain) > _SHARPER_NATS * max(1, (1000 / len(points)) ** 0.5):
            return bool(gain > 0)
    as_is, as_undone = (_turn_error(p, times_s, rings, span_s) for p in (points, undone[0]))
    return as_undone < _TURN_TOLERANCE and as_is > max(_TURN_TOLERANCE, 3 * as_undone)


def _entropy_nats(elevations: F32, rings: Array) -> Array:
    """Return the entropy of each row, from the gaps between its sorted values. Needs no rings."""
    gaps = np.diff(np.sort(elevations + 10.0 * rings))
    return np.asarray(np.log(gaps + _FINEST_RAD).mean(axis=1))


def _scatter_nats(elevations: F32, nearness: F32, rings: Array) -> Array:
    """Return the log variance of each row about its rings.

    A beam starts centimetres from the origin, which adds a multiple of 1 / range to its
    elevation. Fitting that for each ring uncovers the blur of a walking pace.
    """
    near = _centred(nearness, rings)
    weights = np.bincount(rings, near * near) + 1e-12
    rows = [_centred(row, rings) for row in elevations]
    rests = [row - near * (np.bincount(rings, row * near) / weights)[rings] for row in rows]
    return np.asarray(np.log(np.square(rests).mean(axis=1) + _FINEST_RAD**2))


def _centred(values: F32, rings: Array) -> Array:
    """Return the values less the mean of their ring."""
    return np.asarray(values - (np.bincount(rings, values) / np.bincount(rings))[rings])


def _turn_error(points: F32, times_s: F32, rings: Array, span_s: float) -> float:
    """Return by what share the scan misses one whole turn at a whole number of hertz."""
    order = np.argsort(times_s)
    turns = np.unwrap(np.arctan2(points[order, 1], points[order, 0])) / (2 * np.pi)
    times = _centred(times_s, rings)[order]  # each ring has an azimuth offset of its own
    rate_hz = abs(times @ turns) / max(times @ times, 1e-12)
    return float(max(abs(rate_hz * span_s - 1), abs(rate_hz / max(round(rate_hz), 1) - 1)))
