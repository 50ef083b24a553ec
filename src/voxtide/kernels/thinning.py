"""Thin a sweep to the highest return in each quarter of each voxel, seen from above.

The returns that remain are real ones, so their rays really crossed what they carve. They are also
what the map remembers of a voxel: four of them place it in a turned grid without leaving holes,
and the highest is its top. Keeping a maximum makes the choice independent of the points' order.
"""

from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F32, F64, I64, Array
from voxtide.kernels.bits import COLUMNS, PLACE_BITS, PLACE_MASK, at, count_ones
from voxtide.kernels.jit import inline, kernel
from voxtide.kernels.window import BEYOND, HIT, PLANES, Window, tile_corner

QUARTERS = 4
FINE_BITS = 16
"""A position within a voxel is three numbers of this many bits: z, then x, then y."""
_FINE = 1 << FINE_BITS


class Thinned(NamedTuple):
    """The voxels with a return, ranked by tile, column and height."""

    first_rank: Array
    """(pages, COLUMNS) int32: the rank of the lowest hit in each column of thread 0's pages."""
    addresses: I64
    """(voxels,)"""
    highest: I64
    """(voxels, QUARTERS) positions within the voxel; -1 for an empty quarter."""


@inline
def rank_of(first_rank: int, column: int, z: int) -> int:
    """Return a hit's rank: a count of the hits below it, so no hash table is needed."""
    return first_rank + count_ones(column & ((1 << z) - 1))


@kernel
def thin(window: Window, ends: F64, addresses: I64, entries: I64) -> Thinned:
    """Thin the returns that `mark_hits` marked. `entries` are their planes', in order."""
    directory, pages = window.directory[0], window.pages[0]
    first_rank = np.empty((window.used[0], COLUMNS), np.int32)
    count = 0
    for entry in entries:
        if entry % PLANES == HIT:
            page = at(directory[entry])
            for column in range(COLUMNS):
                first_rank[page, column] = count
                count += count_ones(pages[page, column])

    fine = np.empty(len(addresses), np.int64)
    xs, ys, zs = ends[0], ends[1], ends[2]
    for i in range(len(addresses)):
        x, y, z = int(xs[i] * _FINE), int(ys[i] * _FINE), int(zs[i] * _FINE)
        fine[i] = (z % _FINE * _FINE + x % _FINE) * _FINE + y % _FINE

    voxels, highest = np.empty(count, np.int64), np.full((count, QUARTERS), -1)
    for i in range(len(addresses)):
        address = addresses[i]
        if address:
            page, column = at(directory[at(address >> PLACE_BITS)]), at(address >> 6 & 255)
            rank = at(rank_of(first_rank[page, column], pages[page, column], address & 63))
            quarter = at((fine[i] >> 2 * FINE_BITS - 2 & 2) | (fine[i] >> FINE_BITS - 1 & 1))
            voxels[rank] = address
            highest[rank, quarter] = max(highest[rank, quarter], fine[i])
    return Thinned(first_rank, voxels, highest)


@kernel
def list_rays(window: Window, thinned: Thinned, ends: F64, kinds: Array) -> tuple[F32, int]:
    """Return the (M, 3) ends of the rays to carve, and how many come before those beyond range."""
    beyond = 0
    for kind in kinds:
        beyond += kind == BEYOND
    rays = np.empty((thinned.highest.size + beyond + 1, 3), np.float32)
    count, entry, corner = 0, -1, (0, 0, 0)
    for rank in range(len(thinned.addresses)):
        address = thinned.addresses[rank]
        if address >> PLACE_BITS != entry:
            entry = address >> PLACE_BITS
            corner = tile_corner(window, entry // PLANES)
        place = address & PLACE_MASK
        x, y, z = corner[0] + (place >> 10), corner[1] + (place >> 6 & 15), corner[2] + (place & 63)
        for quarter in range(QUARTERS):
            fine = thinned.highest[rank, quarter]
            rays[at(count), 0] = x + (fine >> FINE_BITS & _FINE - 1) / _FINE
            rays[at(count), 1] = y + (fine & _FINE - 1) / _FINE
            rays[at(count), 2] = z + (fine >> 2 * FINE_BITS) / _FINE
            count += fine >= 0
    returns = count
    for i in range(len(kinds)):
        if kinds[i] == BEYOND:
            rays[count, 0], rays[count, 1], rays[count, 2] = ends[0, i], ends[1, i], ends[2, i]
            count += 1
    return rays[:count], returns
