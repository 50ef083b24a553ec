"""The safe model's update: what a sweep does to the returns and free space that a tile holds.

A remembered return is one int64: from the top, the tick at which it was seen, its flags, its
voxel's place in the tile, and z, x and y within the voxel. Each tile's returns lie side by side
in one arena, so an update streams through them.
"""

from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F64, I64, Array
from voxtide.kernels.bits import COLUMNS, PLACE_BITS, PLACE_MASK, at, count_ones, is_set, set_bit
from voxtide.kernels.depth_image import Clearing, seen_through
from voxtide.kernels.jit import inline, kernel
from voxtide.kernels.thinning import FINE_BITS, QUARTERS, Thinned, rank_of
from voxtide.kernels.window import (
    CROSSED,
    GRAZED,
    GUARDED,
    HIT,
    PLANES,
    Window,
    take_plane,
    tile_corner,
)

EPOCHS = 4
"""Free space is marked in the plane of its epoch, and ages when that plane is wiped for reuse."""
OCCUPIED, HELD = EPOCHS, EPOCHS + 1
"""The planes of voxels with a live return, and with any remembered one. Neither can be free."""
TILE_PLANES = EPOCHS + 2

START, COUNT, ROOM, DUE = range(4)
"""A tile's row in the ledger: its part of the arena, and the tick at which something in it ages."""

_BITS = 9
_STEPS = 1 << _BITS
_PLACE = 3 * _BITS
_ARRIVED = 1 << _PLACE + PLACE_BITS
"""It landed in free space, and nothing has landed there since: most likely it moves."""
_DOUBTED = _ARRIVED << 1
"""Beams have passed through it once."""
FADED = _ARRIVED << 2
"""It is too old to call occupied. It keeps its voxel from being freed by beams that miss it."""
_STAMP = _PLACE + PLACE_BITS + 3
_TICKS = (1 << 63 - _STAMP) - 1
FOREVER = 1 << 62


class Clock(NamedTuple):
    """The time and the lives of returns, in ticks."""

    now: int
    epoch: int
    life: int
    arrived_life: int
    same: int
    """Heights this close, in 512ths of a voxel, are one surface."""
    near2: float
    mode: int


@inline
def position_of(record: int) -> tuple[float, float, float]:
    """Return a remembered return's position, in voxels from its tile's corner."""
    place = record >> _PLACE & PLACE_MASK
    return (
        (place >> 10) + ((record >> _BITS & _STEPS - 1) + 0.5) / _STEPS,
        (place >> 6 & 15) + ((record & _STEPS - 1) + 0.5) / _STEPS,
        (place & 63) + ((record >> 2 * _BITS & _STEPS - 1) + 0.5) / _STEPS,
    )


@inline
def _coarsen(fine: int) -> int:
    drop, mask = FINE_BITS - _BITS, _STEPS - 1
    z, x, y = fine >> 2 * FINE_BITS + drop, fine >> FINE_BITS + drop & mask, fine >> drop & mask
    return z << 2 * _BITS | x << _BITS | y


@kernel
def count_arrivals(window: Window, thinned: Thinned, tiles: I64) -> I64:
    """Return (tiles, 3): the ranks at which a tile's hits start and stop, and its new returns."""
    arrivals = np.zeros((len(tiles), 3), np.int64)
    for i in range(len(tiles)):
        page = window.directory[0, tiles[i] * PLANES + HIT]
        if page:
            start = thinned.first_rank[page, 0]
            stop = thinned.first_rank[page, -1] + count_ones(window.pages[0, page, -1])
            count = 0
            for rank in range(start, stop):
                for quarter in range(QUARTERS):
                    count += thinned.highest[at(rank), quarter] >= 0
            arrivals[i, 0], arrivals[i, 1], arrivals[i, 2] = start, stop, count
    return arrivals


@kernel
def move_returns(ledger: I64, slots: I64, starts: I64, source: I64, target: I64) -> None:
    """Copy the returns of the tiles in `slots` to `starts` in `target`."""
    for i in range(len(slots)):
        start = ledger[slots[i], START]
        for k in range(ledger[slots[i], COUNT]):
            target[at(starts[i] + k)] = source[at(start + k)]
        ledger[slots[i], START] = starts[i]


@kernel
def update_tiles(
    window: Window,
    origin: F64,
    thinned: Thinned,
    image: Array,
    clearing: Clearing,
    clock: Clock,
    tiles: I64,
    slots: I64,
    arrivals: I64,
    planes: I64,
    ledger: I64,
    arena: I64,
    start: int,
    stop: int,
) -> None:
    """Apply the window's marks to the map's tiles in `slots`. Tile 0 stands for no marks."""
    marks = np.empty((PLANES + 1, COLUMNS), np.int64)
    crossed, hit, grazed, guarded = marks[CROSSED], marks[HIT], marks[GRAZED], marks[GUARDED]
    was_free = marks[PLANES]
    stamp = (clock.now & _TICKS) << _STAMP
    for i in range(start, stop):
        tile, entry = planes[slots[i]], ledger[slots[i]]
        occupied, held = tile[OCCUPIED], tile[HELD]
        first_rank = thinned.first_rank[window.directory[0, tiles[i] * PLANES + HIT]]
        for plane in range(PLANES):
            take_plane(window, tiles[i], plane, marks[plane])
        disputed = 0
        for column in range(COLUMNS):
            grazed[column] |= crossed[column]
            disputed |= (grazed[column] | hit[column]) & held[column]
            was_free[column] = 0
            for epoch in range(EPOCHS):
                was_free[column] |= tile[epoch, column]

        records, count = arena[entry[START] : entry[START] + entry[ROOM]], entry[COUNT]
        due = entry[DUE] if count else FOREVER
        if disputed or due <= clock.now:
            cx, cy, cz = tile_corner(window, tiles[i])
            for column in range(COLUMNS):
                occupied[column] = held[column] = 0
            count, due = 0, FOREVER
            for k in range(entry[COUNT]):
                record = records[k]
                place = record >> _PLACE & PLACE_MASK
                if is_set(hit, place):
                    column = at(place >> 6)
                    rank = at(rank_of(first_rank[column], hit[column], place & 63))
                    quarter = at((record >> 2 * _BITS - 2 & 2) | (record >> _BITS - 1 & 1))
                    fine = thinned.highest[rank, quarter]
                    if fine >= 0:
                        lower = (record >> 2 * _BITS & _STEPS - 1) - (_coarsen(fine) >> 2 * _BITS)
                        if lower <= 0 or record & FADED:
                            continue
                        if lower <= clock.same:
                            record = record & _ARRIVED - 1 | stamp
                            thinned.highest[rank, quarter] = -1
                age = clock.now - (record >> _STAMP) & _TICKS
                crossing = is_set(grazed, place)
                if crossing and age:
                    x, y, z = position_of(record)
                    if seen_through(
                        image,
                        np.float32(cx + x - origin[0]),
                        np.float32(cy + y - origin[1]),
                        np.float32(cz + z - origin[2]),
                        clearing,
                        clock.near2 if record & (_ARRIVED | _DOUBTED | FADED) else clearing.near,
                    ):
                        if record & (_ARRIVED | _DOUBTED | FADED) or clock.mode & 1:
                            continue
                        record |= _DOUBTED
                life = clock.arrived_life if record & (_ARRIVED|_DOUBTED) and not record & FADED else clock.life
                if age >= life:
                    if not (record & (_ARRIVED|_DOUBTED) and not record & FADED) and not is_set(crossed, place):
                        continue
                    record = record & _ARRIVED - 1 | FADED | stamp
                    age, life = 0, clock.life
                due = min(due, clock.now + life - age)
                set_bit(held, place)
                if not record & FADED:
                    set_bit(occupied, place)
                records[at(count)] = record
                count += 1

        for rank in range(arrivals[i, 0], arrivals[i, 1]):
            place = thinned.addresses[at(rank)] & PLACE_MASK
            arrived = is_set(was_free, place)
            due = min(due, clock.now + (clock.arrived_life if arrived else clock.life))
            head = stamp | (_ARRIVED if arrived else 0) | place << _PLACE
            for quarter in range(QUARTERS):
                fine = thinned.highest[at(rank), quarter]
                records[at(count)] = head | _coarsen(fine)
                count += fine >= 0
        entry[COUNT], entry[DUE] = count, due

        for column in range(COLUMNS):
            occupied[column] |= hit[column]
            held[column] |= hit[column]
            guarded[column] |= held[column]
        fresh = tile[clock.epoch]
        for column in range(COLUMNS):
            fresh[column] |= crossed[column]
        for epoch in range(EPOCHS):
            free = tile[epoch]
            for column in range(COLUMNS):
                free[column] &= ~guarded[column]
