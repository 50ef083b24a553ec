"""Pictures of inverse depth, in which NaN is unknown: cleaning one, and comparing two."""

import math

import numpy as np

from voxtide.core.arrays import F32, U8
from voxtide.kernels.jit import f32, kernel

_REACH = 2


@kernel
def without_specks(plane: F32, step: float, least: int) -> F32:
    """Return the picture without its patches of under `least` pixels, which differ by `step`."""
    height, width = plane.shape
    kept, done = plane.copy(), np.isnan(plane)
    patch = np.empty((plane.size, 2), np.int64)
    for v in range(height):
        for u in range(width):
            if done[v, u]:
                continue
            patch[0, 0], patch[0, 1], done[v, u] = v, u, True
            first, count = 0, 1
            while first < count:
                i, j = patch[first, 0], patch[first, 1]
                first += 1
                for a, b in ((i - 1, j), (i + 1, j), (i, j - 1), (i, j + 1)):
                    inside = 0 <= a < height and 0 <= b < width
                    if inside and not done[a, b] and abs(plane[a, b] - plane[i, j]) <= step:
                        patch[count, 0], patch[count, 1], done[a, b] = a, b, True
                        count += 1
            for n in range(count if count < least else 0):
                kept[patch[n, 0], patch[n, 1]] = np.nan
    return kept


@kernel
def flattened(plane: F32, step: float) -> F32:
    """Return the mean of each pixel and the pairs of opposite neighbours in line with it.

    Inverse depth is linear across a flat surface, so this takes out noise and moves no surface.
    """
    height, width = plane.shape
    out = plane.copy()
    for v in range(_REACH, height - _REACH):
        for u in range(_REACH, width - _REACH):
            own, total, count = plane[v, u], f32(0), 1
            for i in range(_REACH + 1):
                for j in range(-_REACH if i else 1, _REACH + 1):
                    a, b = plane[v + i, u + j] - own, plane[v - i, u - j] - own
                    if abs(a + b) < step and abs(a - b) < 3 * step:
                        total, count = total + a + b, count + 2
            out[v, u] = own + total / count
    return out


@kernel
def compare(
    own: F32, slack: F32, other: F32, other_slack: F32, warp: F32, reach: int, votes: U8
) -> None:
    """Count in (2, H, W) `votes` where another picture finds each surface, and sees past it.

    The slacks are how far each inverse depth may be off, and `reach` how many pixels the poses.
    """
    height, width = other.shape
    for v in range(own.shape[0]):
        for u in range(own.shape[1]):
            r = own[v, u]
            z = warp[2, 0] * u + warp[2, 1] * v + warp[2, 2] + warp[2, 3] * r
            x = (warp[0, 0] * u + warp[0, 1] * v + warp[0, 2] + warp[0, 3] * r) / z + 0.5
            y = (warp[1, 0] * u + warp[1, 1] * v + warp[1, 2] + warp[1, 3] * r) / z + 0.5
            if not (z > 0 and reach <= x < width - reach and reach <= y < height - reach):
                continue
            i, j = int(y), int(x)
            allowed = math.sqrt((slack[v, u] / (z * z)) ** 2 + other_slack[i, j] ** 2)
            found, past = False, 0
            for a in range(i - reach, i + reach + 1):
                for b in range(j - reach, j + reach + 1):
                    nearer = other[a, b] - r / z
                    found |= abs(nearer) <= allowed
                    past += nearer < -allowed
            votes[0, v, u] += found
            votes[1, v, u] += past == (2 * reach + 1) ** 2
