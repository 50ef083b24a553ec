"""A set of real returns with at most one in each small cube, and when each was there.

A record is one int64: z, x and y in `STEPS` of a cube, 16 bits each, then flags and a class id.
`hits` is (room, 2) int32: the first and the last frame that hit it. A `LIMITED` record exists only
between the two frames in its row of `limits`. `table` is an open hash of indices, -1 for none.
"""

import numpy as np

from voxtide.core.arrays import F32, I64, U8, Array
from voxtide.kernels.bits import at, prefetch
from voxtide.kernels.jit import f32, i32, inline, kernel, routine

FIRST, LAST = 0, 1
SINCE, UNTIL = 0, 1
NO_CLASS, LIMITED, _UNNAMED = 127, 128, 256
"""The last flag says that it had no class before the latest sweep that hit it."""
STEPS, ZERO = 64, 1 << 15
_TAG_BITS = 9
_CUBE = 0xFFC0_FFC0_FFC0 << _TAG_BITS
_BATCH, _AHEAD = 256, 12


@inline
def moved(matrix: F32, axis: int, x: float, y: float, z: float) -> float:
    """Return one coordinate of a transformed point."""
    return f32(matrix[axis, 0] * x + matrix[axis, 1] * y + matrix[axis, 2] * z + matrix[axis, 3])


@inline
def position_of(record: int) -> tuple[float, float, float]:
    """Return a record's x, y and z, in whole steps."""
    place, mask = record >> _TAG_BITS, 0xFFFF
    return f32(i32(place >> 16 & mask)), f32(i32(place & mask)), f32(i32(place >> 32))


@inline
def _hash(record: int, entries: int) -> int:
    return ((record & _CUBE) >> 15) * 0x2545F4914F6CDD1D >> 34 & entries - 1


@inline
def _entry_of(table: Array, records: I64, record: int) -> int:
    """Return where a record's cube stands in the table, or where it would go."""
    entry = _hash(record, len(table))
    while table[at(entry)] >= 0 and (records[at(table[at(entry)])] ^ record) & _CUBE:
        entry = entry + 1 & len(table) - 1
    return at(entry)


@kernel
def add_returns(
    table: Array,
    records: I64,
    hits: Array,
    count: int,
    source: F32,
    classes: U8,
    chosen: I64,
    steps_from_source: F32,
    now: int,
) -> int:
    """Add the `chosen` of (3, N) returns, and return the new count. There must be room.

    A cube keeps the highest return of the first sweep that hit it, and the class from the first
    sweep that gave it one, whatever the order of the returns.
    """
    fresh, m = np.empty(len(chosen), np.int64), steps_from_source
    for k in range(len(chosen)):
        i = at(chosen[k])
        x, y, z = source[0, i], source[1, i], source[2, i]
        u, v, w = i32(moved(m, 0, x, y, z)), i32(moved(m, 1, x, y, z)), i32(moved(m, 2, x, y, z))
        place = (int(w) << 32 | int(u) << 16 | int(v)) << _TAG_BITS
        fresh[k] = -1 if (u | v | w) >> 16 else place | _UNNAMED | min(classes[i], NO_CLASS)
    for k in range(len(fresh)):
        # Most returns miss the cache twice, so fetch ahead: first the entry, then what it names.
        prefetch(table, _hash(fresh[at(min(k + 2 * _AHEAD, len(fresh) - 1))], len(table)))
        n = table[at(_hash(fresh[at(min(k + _AHEAD, len(fresh) - 1))], len(table)))]
        prefetch(records, n)
        prefetch(hits, 2 * n)
        record = fresh[k]
        if record < 0:
            continue
        entry = _entry_of(table, records, record)
        if table[entry] < 0:
            table[entry], records[at(count)] = count, record
            hits[at(count), FIRST] = hits[at(count), LAST] = now
            count += 1
            continue
        kept = at(table[entry])
        old = records[kept]
        if hits[kept, LAST] != now:
            hits[kept, LAST] = now
            old = old | _UNNAMED if old & NO_CLASS == NO_CLASS else old & ~_UNNAMED
        name = min(old & NO_CLASS, record & NO_CLASS) if old & _UNNAMED else old & NO_CLASS
        records[kept] = (max(old, record) if hits[kept, FIRST] == now else old) & ~NO_CLASS | name
    return count


@routine
def fill_table(table: Array, records: I64, count: int) -> None:
    """Enter distinct records in an empty table."""
    for n in range(count):
        entry = _hash(records[n], len(table))
        while table[at(entry)] >= 0:
            entry = entry + 1 & len(table) - 1
        table[at(entry)] = n


@kernel
def limit_returns(
    records: I64, hits: Array, limits: Array, count: int, unit_from_steps: F32, frames: I64
) -> None:
    """End or start each return at the frames in which a mover filled its place.

    Each of (M, 4, 4) matrices takes a mover's box to the cube from -1 to 1.
    """
    points, inside = np.empty((3, _BATCH), np.float32), np.empty(_BATCH, np.bool_)
    xs, ys, zs = points[0], points[1], points[2]
    for first in range(0, count, _BATCH):
        size = min(_BATCH, count - first)
        for k in range(size):
            xs[k], ys[k], zs[k] = position_of(records[at(first + k)])
        for box in range(len(frames)):
            matrix, found = unit_from_steps[box], 0
            for k in range(size):
                x, y, z = xs[k], ys[k], zs[k]
                across = max(abs(moved(matrix, 0, x, y, z)), abs(moved(matrix, 1, x, y, z)))
                inside[k] = max(across, abs(moved(matrix, 2, x, y, z))) < 1
            for k in range(size):
                found += inside[k]
            for k in range(size if found else 0):
                if inside[k]:
                    _limit(records, hits, limits, at(first + k), frames[box])


@inline
def _limit(records: I64, hits: Array, limits: Array, n: int, now: int) -> None:
    if hits[n, FIRST] <= now <= hits[n, LAST]:
        return
    if not records[n] & LIMITED:
        records[n] |= LIMITED
        limits[n, SINCE] = limits[n, UNTIL] = -1
    if now < hits[n, FIRST]:
        limits[n, SINCE] = max(limits[n, SINCE], now)
    elif not hits[n, LAST] < limits[n, UNTIL] < now:  # an end before its last hit is none
        limits[n, UNTIL] = now
