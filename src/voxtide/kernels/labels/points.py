"""A set of real returns with at most one in each small cube, and when each was there.

`points` is (3, room) float32, `tags` (room,) uint8 and `times` (4, room) int32 frame numbers.
`table` is an open hash: each entry is a cube's key and then its return's index, or -1.
"""

import numpy as np

from voxtide.core.arrays import F32, I64, U8, Array
from voxtide.kernels.bits import at
from voxtide.kernels.jit import f32, inline, routine

FIRST, LAST, SINCE, UNTIL = range(4)
"""The first and last sweep that hit it. If it is `LIMITED`, it exists only between the others."""
NO_CLASS, LIMITED = 127, 128
"""A tag is a class id, with one flag."""
NEVER = 2**31 - 1
INDEX_BITS = 24
_AXIS_BITS = 13


@inline
def _entry_of(table: I64, key: int) -> int:
    """Return where a key stands in the table, or where it would go."""
    entry = (key * 0x2545F4914F6CDD1D >> 36) & len(table) - 1
    while table[at(entry)] >= 0 and table[at(entry)] >> INDEX_BITS != key:
        entry = entry + 1 & len(table) - 1
    return at(entry)


@inline
def moved(matrix: F32, axis: int, x: float, y: float, z: float) -> float:
    """Return one coordinate of a transformed point."""
    return f32(matrix[axis, 0] * x + matrix[axis, 1] * y + matrix[axis, 2] * z + matrix[axis, 3])


@routine
def add_returns(
    table: I64,
    points: F32,
    tags: U8,
    times: Array,
    count: int,
    source: F32,
    classes: U8,
    chosen: I64,
    set_from_source: F32,
    cubes_per_m: float,
    now: int,
) -> int:
    """Add the `chosen` of (3, N) returns, and return the new count. There must be room.

    A cube keeps the highest return of the first sweep that hit it, and the first class that it
    was given, whatever the order of the returns.
    """
    half = 1 << _AXIS_BITS - 1
    for i in chosen:
        sx, sy, sz = source[0, at(i)], source[1, at(i)], source[2, at(i)]
        x, y = moved(set_from_source, 0, sx, sy, sz), moved(set_from_source, 1, sx, sy, sz)
        z = moved(set_from_source, 2, sx, sy, sz)
        u, v, w = x * cubes_per_m + half, y * cubes_per_m + half, z * cubes_per_m + half
        if min(u, v, w) < 0 or max(u, v, w) >= 2 * half:
            continue
        key = (int(u) << _AXIS_BITS | int(v)) << _AXIS_BITS | int(w)
        entry, tag = _entry_of(table, key), min(classes[at(i)], NO_CLASS)
        if table[entry] < 0:
            table[entry], n = key << INDEX_BITS | count, at(count)
            points[0, n], points[1, n], points[2, n], tags[n] = x, y, z, tag
            times[FIRST, n], times[LAST, n], times[SINCE, n], times[UNTIL, n] = now, now, -1, NEVER
            count += 1
            continue
        n = at(table[entry] & (1 << INDEX_BITS) - 1)
        old = tags[n] & NO_CLASS
        if times[FIRST, n] == now:
            if (z, x, y) > (points[2, n], points[0, n], points[1, n]):
                points[0, n], points[1, n], points[2, n] = x, y, z
            tags[n] = min(old, tag)
        elif tag != NO_CLASS and (old == NO_CLASS or times[SINCE, n] == -2 - now):
            tags[n] = tags[n] & LIMITED | min(old, tag)
            if times[SINCE, n] < 0:  # a negative bound is none, and notes which sweep named it
                times[SINCE, n] = -2 - now
        times[LAST, n] = now
    return count


@routine
def rehash(old: I64, new: I64) -> None:
    """Copy one table's entries into another."""
    for entry in old:
        if entry >= 0:
            new[_entry_of(new, entry >> INDEX_BITS)] = entry


@routine
def limit_returns(
    points: F32, tags: U8, times: Array, count: int, unit_from_set: F32, frames: I64, inside: U8
) -> None:
    """End or start each return at the frames in which a mover filled its place.

    Each of (M, 4, 4) matrices takes a mover's box to the cube from -1 to 1. `inside` is scratch.
    """
    xs, ys, zs = points[0], points[1], points[2]
    for box in range(len(frames)):
        matrix, now = unit_from_set[box], frames[box]
        for n in range(count):
            x, y, z = xs[n], ys[n], zs[n]
            across = max(abs(moved(matrix, 0, x, y, z)), abs(moved(matrix, 1, x, y, z)))
            inside[n] = max(across, abs(moved(matrix, 2, x, y, z))) < 1
        words = inside[: count + 7 & -8].view(np.int64)
        for word in range(len(words)):
            for n in range(8 * word, min(8 * word + 8, count) if words[word] else 0):
                if inside[n] and times[LAST, n] < now:
                    stale = times[UNTIL, n] <= times[LAST, n]
                    times[UNTIL, n] = now if stale else min(times[UNTIL, n], now)
                    tags[n] |= LIMITED
                elif inside[n] and times[FIRST, n] > now:
                    times[SINCE, n] = max(times[SINCE, n], now)
                    tags[n] |= LIMITED
