"""The voxels that a camera sees, found for a whole upright fan of rays at a time.

The rays of a fan cross the same columns of voxels, so the columns are walked once, carrying the
spans of slopes that nothing has stopped yet. An occupied voxel cuts its own slopes out of them.
Nothing is sampled along the height, so even a road at a grazing angle has no holes.

Grids are bits in the order of a flattened (X, Y, Z) array, and lengths are in voxels.
"""

import math

import numpy as np

from voxtide.core.arrays import F64, I64
from voxtide.kernels.bits import at, count_ones
from voxtide.kernels.jit import inline, kernel, routine
from voxtide.kernels.traversal import NEVER, next_axis, start_axis

Shape = tuple[int, int, int]
_TINY = 1e-9  # keeps a ray that grazes a face on the outside of it


@inline
def _between(word: int, first: int, last: int) -> int:
    """Return which bits of a word lie from bit `first` to bit `last` of the grid."""
    return (-1 << max(first - (word << 6), 0)) & ~(-2 << min(last - (word << 6), 63))


@inline
def _cross(
    solid: I64,
    seen: I64,
    column: int,
    nz: int,
    height: float,
    enter: float,
    leave: float,
    low: float,
    high: float,
    narrowest: float,
    spans: F64,
    end: int,
) -> int:
    """Take one span through a column. Append what is left to `spans`, and return their new end."""
    lowest, highest = math.floor(height + low * enter), math.floor(height + high * enter)
    bottom = max(min(lowest, math.floor(height + low * leave)), 0)
    top = min(max(highest, math.floor(height + high * leave)), nz - 1)
    if bottom <= top:
        first, last = column + bottom, column + top
        for word in range(first >> 6, (last >> 6) + 1):
            bits = solid[at(word)] & _between(word, first, last)
            while bits:
                z = (word << 6) + count_ones(~bits & (bits - 1)) - column
                bits &= bits - 1
                bottom = z if z <= lowest else bottom
                top = min(top, z) if z >= highest else top
                under, over = z - height - _TINY, z + 1 - height + _TINY
                stop = min(under / (leave if under > 0 else enter), high)
                if stop - low > narrowest:
                    spans[at(end)], spans[at(end + 1)] = low, stop
                    end += 2
                low = max(low, over / (enter if over > 0 else leave))
        first, last = column + bottom, column + top
        for word in range(first >> 6, (last >> 6) + 1):
            seen[at(word)] |= _between(word, first, last)
    elif (low >= 0) if bottom >= nz else (high <= 0):
        return end  # it has left the grid for good
    if high - low > narrowest:
        spans[at(end)], spans[at(end + 1)] = low, high
        end += 2
    return end


@inline
def _entry(origin: float, direction: float, cells: int) -> tuple[float, float]:
    """Return the distances at which a fan enters and leaves the grid along one axis."""
    near, far = -origin / direction, (cells - origin) / direction
    return min(near, far), max(near, far)


@routine
def _walk(
    solid: I64,
    seen: I64,
    shape: Shape,
    origin: F64,
    heading: F64,
    narrowest: float,
    spans: F64,
    count: int,
) -> None:
    """Walk one fan, whose spans' `count` ends start `spans`. Its two halves take turns."""
    (nx, ny, nz), ox, oy, dx, dy = shape, origin[0], origin[1], heading[0], heading[1]
    (in_x, out_x), (in_y, out_y) = _entry(ox, dx, nx), _entry(oy, dy, ny)
    enter, height = max(in_x, in_y, _TINY), origin[2]
    if not enter < min(out_x, out_y):
        return
    x = min(max(math.floor(ox + enter * dx), 0), nx - 1)
    y = min(max(math.floor(oy + enter * dy), 0), ny - 1)
    sx, tx, gx = start_axis(ox, dx, x, 1.0)
    sy, ty, gy = start_axis(oy, dy, y, 1.0)
    half, start, stop = len(spans) // 2, 0, count
    while start < stop and 0 <= x < nx and 0 <= y < ny:
        leave, column = max(min(tx, ty), enter), (x * ny + y) * nz
        end = half - start
        for span in range(start, stop, 2):
            if end + 2 * nz + 2 <= 2 * half - start:  # room for all that it can split into
                low, high = spans[at(span)], spans[at(span + 1)]
                end = _cross(
                    solid, seen, column, nz, height, enter, leave, low, high, narrowest, spans, end
                )
        start, stop, enter = half - start, end, leave
        along_x, _, _ = next_axis(tx, ty, NEVER)
        x, tx = (x + sx, tx + gx) if along_x else (x, tx)
        y, ty = (y, ty) if along_x else (y + sy, ty + gy)


@kernel
def mark_seen(
    solid: I64,
    seen: I64,
    shape: Shape,
    origin: F64,
    headings: F64,
    ends: F64,
    counts: I64,
    narrowest: float,
) -> None:
    """Set the bit of each voxel that a fan reaches, up to and with the first solid one.

    The fans are as `open_slopes` gives them. A span of slopes under `narrowest` is dropped.
    """
    spans = np.empty(2 * (2 * shape[2] + 4096))
    for fan in range(len(counts)):
        for end in range(counts[fan]):
            spans[end] = ends[fan, end]
        _walk(solid, seen, shape, origin, headings[fan], narrowest, spans, counts[fan])
