"""Following corners from one picture into the next (Lucas and Kanade)."""

import math

import numpy as np

from voxtide.core.arrays import F32, F64
from voxtide.kernels.jit import inline, kernel

_REACH = 4
_SIDE = 2 * _REACH + 1
_STEPS = 10
_SETTLED_PX = 0.01


@kernel
def follow(first: F32, second: F32, starts: F64, ends: F64) -> F64:
    """Move (N, 2) guessed `ends`, as column and row, to where `second` looks as `first` does.

    Returns the share of each patch's variance that is left unexplained. Brightness may differ.
    """
    misfits = np.ones(len(starts))
    own, dx, dy = np.empty((3, _SIDE * _SIDE))
    other = np.empty(_SIDE * _SIDE)
    for n in range(len(starts)):
        x, y = starts[n, 0], starts[n, 1]
        _patch(first, x, y, own)
        for slope, across, down in ((dx, 0.5, 0.0), (dy, 0.0, 0.5)):
            _patch(first, x + across, y + down, slope)
            _patch(first, x - across, y - down, other)
            for k in range(len(own)):
                slope[k] -= other[k]
        xx, xy, yy = _dot(dx, dx) + 1, _dot(dx, dy), _dot(dy, dy) + 1
        for _ in range(_STEPS):
            _patch(second, ends[n, 0], ends[n, 1], other)
            for k in range(len(own)):
                other[k] = own[k] - other[k]
            ex, ey, size = _dot(other, dx), _dot(other, dy), xx * yy - xy * xy
            across, down = (yy * ex - xy * ey) / size, (xx * ey - xy * ex) / size
            if not math.isfinite(across + down):
                break
            ends[n, 0] += across
            ends[n, 1] += down
            if abs(across) + abs(down) < _SETTLED_PX:
                break
        misfits[n] = _dot(other, other) / _dot(own, own)
    return misfits


@inline
def _patch(picture: F32, x: float, y: float, out: F64) -> None:
    """Sample the square round a place, with the picture's edge repeated, less its mean."""
    bottom, right = picture.shape[0] - 2, picture.shape[1] - 2
    column, row, total = math.floor(x), math.floor(y), 0.0
    x, y = x - column, y - row
    for k in range(len(out)):
        i = min(max(row + k // _SIDE - _REACH, 0), bottom)
        j = min(max(column + k % _SIDE - _REACH, 0), right)
        above = picture[i, j] + x * (picture[i, j + 1] - picture[i, j])
        below = picture[i + 1, j] + x * (picture[i + 1, j + 1] - picture[i + 1, j])
        out[k] = above + y * (below - above)
        total += out[k]
    for k in range(len(out)):
        out[k] -= total / len(out)


@inline
def _dot(first: F64, second: F64) -> float:
    total = 0.0
    for k in range(len(first)):
        total += first[k] * second[k]
    return total
