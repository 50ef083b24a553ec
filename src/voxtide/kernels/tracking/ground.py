"""The ground under a scan, as one height for each patch."""

import numpy as np

from voxtide.core.arrays import F32
from voxtide.kernels.bits import at
from voxtide.kernels.jit import f32, i32, inline, kernel, routine

_PATCH_M, _SIDE, _RIM = 0.5, 328, 4
_RISE_M = 0.2 * _PATCH_M  # the steepest ground, from patch to patch
_FLAT_M, _PIT_M, _ROUGH_M = 0.2, 0.4, 0.06


@inline
def _line(metres: float) -> int:
    return i32(min(max(metres * f32(1 / _PATCH_M) + f32(_SIDE // 2), _RIM), _SIDE - 1 - _RIM))


@routine
def _spread(costs: F32, values: F32, step: float) -> None:
    """Lower each cost to a neighbour's plus `step` a patch, and take on that neighbour's value."""
    for sign in (1, -1):
        for count in range(_SIDE + 1, _SIDE * (_SIDE - 1) - 1):
            patch = count if sign > 0 else _SIDE * _SIDE - 1 - count
            best, source = costs[at(patch)], patch
            for back, length in ((_SIDE + 1, 1.41), (_SIDE, 1.0), (_SIDE - 1, 1.41), (1, 1.0)):
                cost = costs[at(patch - sign * back)] + f32(step * length)
                if cost < best:
                    best, source = cost, patch - sign * back
            costs[at(patch)], values[at(patch)] = best, values[at(source)]


@kernel
def _without_pits(lowest: F32) -> F32:
    """Drop the patches that lie well under nearly all around: reflections in wet road or paint."""
    kept = lowest.copy()
    for patch in range(len(lowest)):
        if lowest[patch] == np.inf:
            continue
        level = higher = 0
        for row in range(patch - 3 * _SIDE, patch + 4 * _SIDE, _SIDE):
            for other in range(row - 3, row + 4):
                rise = lowest[at(other)] - lowest[patch]
                level += rise < _PIT_M
                higher += (rise >= _PIT_M) & (rise < np.inf)
        if level < 3 or 5 * level < higher:
            kept[patch] = np.inf
    return kept


@kernel
def measure_heights(points: F32) -> F32:
    """Return the height of (3, N) points above the nearest patch of ground.

    A patch is ground if it is flat, and no other lies so far under it that the way up would be too
    steep. That rules out roofs and bonnets.
    """
    patches = np.empty(points.shape[1], np.int32)
    lowest = np.full(_SIDE * _SIDE, np.inf, np.float32)
    for i in range(len(patches)):
        patches[i] = _line(points[0, i]) * _SIDE + _line(points[1, i])
    for i in range(len(patches)):
        lowest[at(patches[i])] = min(lowest[at(patches[i])], points[2, i])
    sound = _without_pits(lowest)
    bound, ground = sound.copy(), lowest.copy()
    _spread(bound, ground, _RISE_M)
    away = np.where((sound < np.inf) & (sound <= bound + _ROUGH_M), f32(0), f32(np.inf))
    for i in range(len(patches)):
        if _FLAT_M < points[2, i] - lowest[at(patches[i])] < 2:
            away[at(patches[i])] = np.inf
    ground[:] = lowest
    _spread(away, ground, 1.0)
    heights = np.empty(len(patches), np.float32)
    for i in range(len(patches)):
        under, own = ground[at(patches[i])], sound[at(patches[i])]
        heights[i] = points[2, i] - (own if own < under + _ROUGH_M else under)
    return heights
