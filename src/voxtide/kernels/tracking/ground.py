"""The ground under a scan, as one height for each patch."""

import numpy as np

from voxtide.core.arrays import F32, Bool
from voxtide.kernels.bits import at
from voxtide.kernels.jit import f32, i32, inline, kernel, routine

_PATCH_M, _SIDE, _RIM = 0.5, 328, 4
_RISE_M = 0.2 * _PATCH_M  # the steepest ground, from patch to patch
_SHADOW_M = 12 * _RISE_M  # a low place speaks for 6 m around, so a deep one spoils no more
_FLAT_M, _PIT_M, _ROUGH_M, _STEP_M = 0.2, 0.4, 0.06, 0.08


@inline
def _line(metres: float) -> int:
    return i32(min(max(metres * f32(1 / _PATCH_M) + f32(_SIDE // 2), _RIM), _SIDE - 1 - _RIM))


@routine
def _spread(costs: F32, values: F32, step: float, most: float) -> None:
    """Lower each cost to a neighbour's plus `step` a patch, and take on that neighbour's value.

    A cost that is `most` above its value spreads no further.
    """
    for sign in (1, -1):
        for count in range(_SIDE + 1, len(costs) - _SIDE - 1):
            patch = count if sign > 0 else len(costs) - 1 - count
            best, source = costs[at(patch)], patch
            for back, length in ((_SIDE + 1, 1.41), (_SIDE, 1.0), (_SIDE - 1, 1.41), (1, 1.0)):
                cost = costs[at(patch - sign * back)] + f32(step * length)
                if cost < best:
                    best, source = cost, patch - sign * back
            if best - values[at(source)] < most:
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
def _grow(ground: Bool, flat: Bool, lowest: F32) -> None:
    """Add the flat patches that small steps lead to, as on the road beside a drop."""
    stack, count = np.empty(len(ground), np.int32), 0
    for patch in range(len(ground)):
        stack[count] = patch
        count += flat[patch] and not ground[patch]
    doubtful, changed = stack[:count], True
    while changed:
        changed, doubtful = False, doubtful[::-1]
        for patch in doubtful:
            for row in range(patch - 2 * _SIDE, patch + 3 * _SIDE, _SIDE):
                for other in range(row - 2, row + 3 if not ground[patch] else 0):
                    if ground[at(other)] and abs(lowest[at(other)] - lowest[patch]) < _STEP_M:
                        ground[patch] = changed = True


@kernel
def measure_heights(points: F32) -> F32:
    """Return the height of (3, N) points above the nearest patch of ground.

    A patch is ground if it is flat, and no other lies so far under it that the way up would be too
    steep. That rules out roofs and bonnets.
    """
    patches = np.empty(points.shape[1], np.int32)
    first, last = _SIDE // 2, _SIDE // 2  # only the rows in use are kept, for a short range
    for i in range(len(patches)):
        first, last = min(first, _line(points[0, i])), max(last, _line(points[0, i]))
    lowest = np.full((last - first + 1 + 2 * _RIM) * _SIDE, np.inf, np.float32)
    for i in range(len(patches)):
        patches[i] = (_line(points[0, i]) - first + _RIM) * _SIDE + _line(points[1, i])
    for i in range(len(patches)):
        lowest[at(patches[i])] = min(lowest[at(patches[i])], points[2, i])
    sound = _without_pits(lowest)
    steep, gentle = sound.copy(), sound.copy()
    _spread(steep, sound.copy(), _RISE_M, _SHADOW_M)
    _spread(gentle, sound.copy(), _RISE_M / 3, _SHADOW_M / 3)
    flat = sound < np.inf
    for i in range(len(patches)):
        if _FLAT_M < points[2, i] - lowest[at(patches[i])] < 2:
            flat[at(patches[i])] = False
    for patch in range(len(flat)):  # a bonnet is beside a windscreen
        if flat[patch] or sound[patch] == np.inf:
            continue
        for row in range(patch - 3 * _SIDE, patch + 4 * _SIDE, _SIDE):
            for other in range(row - 3, row + 4):
                steep[at(other)] = gentle[at(other)]
    is_ground = flat & (sound <= steep + _ROUGH_M)
    _grow(is_ground, flat, lowest)
    away, ground = steep, lowest.copy()
    for patch in range(len(away)):
        away[patch] = 0 if is_ground[patch] else np.inf
    _spread(away, ground, 1.0, np.inf)
    heights = np.empty(len(patches), np.float32)
    for i in range(len(patches)):
        under, own = ground[at(patches[i])], sound[at(patches[i])]
        heights[i] = points[2, i] - (own if own < under + _ROUGH_M else under)
    return heights
