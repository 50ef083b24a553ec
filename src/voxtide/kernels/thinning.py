"""Thin a sweep to the highest return in each quarter of each voxel, seen from above.

The returns that remain are real ones, so their rays really crossed what they carve. They are also
what the map remembers of a voxel: four of them place it in a turned grid without leaving holes,
and the highest is its top. Keeping a maximum makes the choice independent of the points' order.
"""

from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F64, I64, Array
from voxtide.kernels.bits import COLUMNS, PLACE_BITS, at, count_ones
from voxtide.kernels.jit import f32, inline, kernel
from voxtide.kernels.window import PLANES, Window, tile_corner

QUARTERS = 4
FINE_BITS = 16
"""A position within a voxel is three numbers of this many bits: z, then x, then y."""
_FINE = 1 << FINE_BITS
_BATCH = 1024
_SETUP_STEPS = 100  # what a voxel costs besides the steps of its ray


class Thinned(NamedTuple):
    """The voxels with a return, ranked by tile, then column and height."""

    first_rank: Array
    """(pages, COLUMNS) int32: the rank of the lowest hit in each column of thread 0's pages."""
    addresses: I64
    """(voxels,)"""
    highest: I64
    """(voxels, QUARTERS) positions within the voxel; -1 for an empty quarter."""
    entries: I64
    """(tiles,) in the window's directory."""
    starts: I64
    """(tiles + 1,) the rank at which each starts, and then the number of voxels."""
    work: I64
    """(tiles,) about what it costs to carve to each."""


@inline
def rank_of(first_rank: int, column: int, z: int) -> int:
    """Return a hit's rank: a count of the hits below it, so no hash table is needed."""
    return first_rank + int(count_ones(column & ((1 << z) - 1)))


@inline
def position_of(fine: int) -> tuple[float, float, float]:
    """Return x, y and z within the voxel, from 0 to 1."""
    x, y, z = fine >> FINE_BITS & _FINE - 1, fine & _FINE - 1, fine >> 2 * FINE_BITS
    unit = f32(1 / _FINE)
    return f32(x) * unit, f32(y) * unit, f32(z) * unit


@kernel
def thin(window: Window, origin: F64, ends: F64, addresses: I64, entries: I64) -> Thinned:
    """Thin the returns that `mark_hits` marked. `entries` are their planes', in order."""
    directory, pages = window.directory[0], window.pages[0]
    first_rank = np.empty((window.used[0], COLUMNS), np.int32)
    starts, count = np.zeros(len(entries) + 1, np.int64), 0
    work = np.empty(len(entries), np.int64)
    for i in range(len(entries)):
        page = at(directory[entries[i]])
        for column in range(COLUMNS):
            first_rank[page, column] = count
            count += count_ones(pages[page, column])
        x, y, _ = tile_corner(window, entries[i] // PLANES)
        steps = int(max(abs(x + 8 - origin[0]), abs(y + 8 - origin[1]))) + _SETUP_STEPS
        starts[i + 1], work[i] = count, (count - starts[i]) * steps

    voxels, highest = np.empty(count, np.int64), np.full((count, QUARTERS), -1)
    xs, ys, zs = ends[0], ends[1], ends[2]
    ranks, fines = np.empty(_BATCH, np.int64), np.empty(_BATCH, np.int64)
    for first in range(0, len(addresses), _BATCH):
        size = min(_BATCH, len(addresses) - first)
        for k in range(size):
            i = at(first + k)
            x, y, z = int(xs[i] * _FINE), int(ys[i] * _FINE), int(zs[i] * _FINE)
            fines[k] = (z % _FINE * _FINE + x % _FINE) * _FINE + y % _FINE
        for k in range(size):
            address = addresses[at(first + k)]
            page, column = at(directory[at(address >> PLACE_BITS)]), at(address >> 6 & 255)
            rank = rank_of(first_rank[page, column], pages[page, column], address & 63)
            ranks[k] = rank if address else -1
        for k in range(size):
            if ranks[k] >= 0:
                rank, fine = at(ranks[k]), fines[k]
                quarter = at((fine >> 2 * FINE_BITS - 2 & 2) | (fine >> FINE_BITS - 1 & 1))
                voxels[rank] = addresses[at(first + k)]
                highest[rank, quarter] = max(highest[rank, quarter], fine)
    return Thinned(first_rank, voxels, highest, entries, starts, work)
