"""How the safe model stores a tile: planes of bits, and a list of remembered returns.

A remembered return, or record, is one int64. From the top it holds the tick at which it was seen,
its flags, its voxel's place in the tile, and z, x and y within the voxel. Each tile's records lie
side by side in one arena, so that an update streams through them.
"""

from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import I64, Bool
from voxtide.kernels.bits import COLUMNS, PLACE_BITS, PLACE_MASK, at
from voxtide.kernels.jit import f32, i32, inline, kernel, routine
from voxtide.kernels.thinning import FINE_BITS

FREE, OCCUPIED, HELD, SEEN = range(4)
"""A tile's planes. A voxel with any record is held, and cannot be free even if that has faded."""
SEEN_PLANES = 3
"""What was seen free in each of the latest epochs. Free space that is in none of them ages."""
TILE_PLANES = SEEN + SEEN_PLANES

START, COUNT, ROOM, DUE = range(4)
"""A tile's row in the ledger: its part of the arena, and the tick at which a record in it ages."""

_BITS = 9
_STEPS = 1 << _BITS
_PLACE = 3 * _BITS
_FLAGS = _PLACE + PLACE_BITS
LOW = 1 << _FLAGS
"""It may be the road or something lying on it, which beams skim and seldom hit twice."""
DOUBTED = LOW << 1
"""Something speaks against it. It fades soon, unless a return confirms it."""
FADED = LOW << 2
"""It is no longer an obstacle, but no beam has gone through it, so its voxel is unobserved."""
_STAMP = _FLAGS + 3
TICKS = 1 << 63 - _STAMP
"""Stamps wrap round after this many ticks."""
FOREVER = 1 << 61


class Tiles(NamedTuple):
    planes: I64
    """(slots, TILE_PLANES, COLUMNS)"""
    ledger: I64
    """(slots, 4)"""
    arena: I64


@inline
def new_record(place: int, fine: int, now: int) -> int:
    """Return the record of a return at the position `fine` that `thinning` gave it."""
    drop, mask = FINE_BITS - _BITS, _STEPS - 1
    z, x, y = fine >> 2 * FINE_BITS + drop, fine >> FINE_BITS + drop & mask, fine >> drop & mask
    return now % TICKS << _STAMP | place << _PLACE | (z & mask) << 2 * _BITS | x << _BITS | y


@inline
def fine_of(record: int) -> int:
    """Return its position within its voxel, as `thinning` writes it."""
    mask = _STEPS - 1
    z, x, y = record >> 2 * _BITS & mask, record >> _BITS & mask, record & mask
    return (z << 2 * FINE_BITS | x << FINE_BITS | y) << FINE_BITS - _BITS


@inline
def age_of(record: int, now: int) -> int:
    """Return the ticks since it was seen."""
    return (now - (record >> _STAMP)) % TICKS


@inline
def place_in_tile(record: int) -> int:
    """Return its voxel's place."""
    return record >> _PLACE & PLACE_MASK


@inline
def quarter_of(record: int) -> int:
    """Return which quarter of its voxel it is in."""
    return (record >> 2 * _BITS - 2 & 2) | (record >> _BITS - 1 & 1)


@inline
def position_in_tile(record: int) -> tuple[float, float, float]:
    """Return its float32 position, in voxels from its tile's corner."""
    place = i32(place_in_tile(record))
    return (
        f32(i32(place >> 10)) + _fraction(record >> _BITS),
        f32(i32(place >> 6 & 15)) + _fraction(record),
        f32(i32(place & 63)) + _fraction(record >> 2 * _BITS),
    )


@inline
def _fraction(bits: int) -> float:
    return (f32(i32(bits & _STEPS - 1)) + f32(0.5)) * f32(1 / _STEPS)


@inline
def seen_in(planes: I64, column: int) -> int:
    """Return the voxels of a column that were free at some time in the latest epochs."""
    seen = 0
    for plane in range(SEEN, TILE_PLANES):
        seen |= planes[plane, column]
    return seen


@routine
def move_records(ledger: I64, slots: I64, starts: I64, arena: I64) -> None:
    """Move the records of the tiles in `slots` to `starts`: down the arena, or to free room."""
    for i in range(len(slots)):
        old, new = ledger[slots[i], START], starts[i]
        for k in range(ledger[slots[i], COUNT]):
            arena[at(new + k)] = arena[at(old + k)]
        ledger[slots[i], START] = new


@kernel
def start_epoch(tiles: Tiles, slots: I64, epoch: int) -> Bool:
    """Age the free space of the tiles in `slots`, and return which of them are now blank."""
    blank = np.empty(len(slots), np.bool_)
    for i in range(len(slots)):
        planes, left = tiles.planes[slots[i]], 0
        for column in range(COLUMNS):
            seen = seen_in(planes, column)
            planes[FREE, column] &= seen
            left |= seen
        oldest = planes[SEEN + epoch % SEEN_PLANES]
        for column in range(COLUMNS):
            oldest[column] = 0
        blank[i] = left == 0 and tiles.ledger[slots[i], COUNT] == 0
    return blank
