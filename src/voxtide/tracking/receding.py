"""Expose what drives away from the sensor, with no later scan to ask.

It moves into its own shadow, where no earlier beam went. But the place that it has just left is
empty now, and it stands right behind that place.
"""

import numpy as np

from voxtide.core.arrays import F32, I64, Bool
from voxtide.kernels.tracking.clearance import PASSED
from voxtide.tracking.sight import Sight

_SECTORS, _RING_M, _RINGS = 512, 0.5, 256
_FASTEST_MPS, _FARTHEST_STEP_M = 40.0, 10.0
_LEAST_CELLS, _LEAST_SHARE = 10, 0.6


def receding(sight: Sight, last: Sight, loose: Bool, clusters: I64) -> Bool:
    """Return the cells of the loose clusters that lie behind places vacated since `last`."""
    shift = sight.shift_from(last)
    left = sight.judge(last.cells.points, shift, sight.blur_m(last)) == PASSED
    step_m = min(_FASTEST_MPS * (sight.time_s - last.time_s), _FARTHEST_STEP_M)
    shadow = np.zeros(_SECTORS * _RINGS, np.bool_)
    vacated = _polar(last.cells.points[left, :3] + shift)
    shadow[vacated[:, None] + np.arange(1 + int(step_m / _RING_M))] = True
    cells = np.flatnonzero(loose)
    cells = cells[shadow[_polar(sight.cells.points[cells])]]
    sizes = np.bincount(clusters)
    counts = np.bincount(clusters[cells], minlength=len(sizes))
    chosen = counts >= np.maximum(_LEAST_CELLS, _LEAST_SHARE * sizes)
    return np.asarray(chosen[clusters] & loose)


def _polar(points: F32) -> I64:
    """Return the flat bins of points around the ego, with room for a step behind each."""
    x, y = points[:, 0], points[:, 1]
    sectors = ((np.arctan2(y, x) / (2 * np.pi) + 0.5) * _SECTORS).astype(np.int64) % _SECTORS
    rings = np.minimum(np.hypot(x, y), (_RINGS - 1) * _RING_M - _FARTHEST_STEP_M) / _RING_M
    return np.asarray(sectors * _RINGS + rings.astype(np.int64))
