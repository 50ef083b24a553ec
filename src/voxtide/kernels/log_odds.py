"""OctoMap's rule. Log-odds are kept in bricks, a quarter of a tile high; NaN is never updated."""

import math

import numpy as np

from voxtide.core.arrays import F32, F64, I64
from voxtide.kernels.bits import COLUMNS, at, count_ones, find_slot, key_of, place_of
from voxtide.kernels.footprint import footprint
from voxtide.kernels.jit import inline, kernel
from voxtide.kernels.window import CROSSED, HIT, PLANES, Window, take_plane

BRICKS = 4
BRICK_HEIGHT = 16
_HIT, _MISS, _LOWEST, _HIGHEST = (np.float32(math.log(p / (1 - p))) for p in (0.7, 0.4, 0.1192, 0.971))


@kernel
def marked_bricks(window: Window, tiles: I64) -> I64:
    """Return (tiles, BRICKS), non-zero where anything is marked."""
    marked = np.zeros((len(tiles), BRICKS), np.int64)
    for i in range(len(tiles)):
        heights = 0
        for thread in range(len(window.used)):
            for plane in (CROSSED, HIT):
                words = window.pages[thread, window.directory[thread, tiles[i] * PLANES + plane]]
                for column in range(COLUMNS):
                    heights |= words[column]
        for brick in range(BRICKS):
            marked[i, brick] = heights >> brick * BRICK_HEIGHT & 0xFFFF
    return marked


@kernel
def add_evidence(window: Window, tiles: I64, slots: I64, values: F32, start: int, step: int) -> None:
    """Update each marked voxel once, a hit outranking a miss. `slots` is (tiles, BRICKS)."""
    crossed, hit = np.empty(COLUMNS, np.int64), np.empty(COLUMNS, np.int64)
    for i in range(start, len(tiles), step):
        take_plane(window, tiles[i], CROSSED, crossed)
        take_plane(window, tiles[i], HIT, hit)
        for column in range(COLUMNS):
            marked = crossed[column] | hit[column]
            while marked:
                lowest = marked & -marked
                marked ^= lowest
                z = count_ones(lowest - 1)
                voxel = at(slots[i, at(z >> 4)]), at(column), at(z & 15)
                old = values[voxel]
                new = (old if old == old else np.float32(0)) + (
                    _HIT if hit[column] & lowest else _MISS
                )
                values[voxel] = min(max(new, _LOWEST), _HIGHEST)


@inline
def _read(
    keys: I64, slots: I64, values: F32, x: int, y: int, z: int, last: tuple[int, int]
) -> tuple[float, tuple[int, int]]:
    """Return a voxel's log-odds and its brick's (key, slot), which speeds up the next call."""
    key = key_of(x, y, z) | z >> 4 & 3
    if key != last[0]:
        last = key, find_slot(keys, slots, key)
    return values[at(last[1]), at(place_of(x, y, z) >> 6), at(z & 15)], last


@kernel
def log_odds_at(keys: I64, slots: I64, values: F32, voxels: I64) -> F32:
    """Return the log-odds of (N, 3) voxels."""
    out, last = np.empty(len(voxels), np.float32), (-1, 0)
    for i in range(len(voxels)):
        out[i], last = _read(keys, slots, values, voxels[i, 0], voxels[i, 1], voxels[i, 2], last)
    return out


@kernel
def resample_log_odds(
    keys: I64, slots: I64, values: F32, map_from_cell: F64, out: F32, start: int, step: int
) -> None:
    """Give each cell the highest log-odds that it overlaps.

    A cell that overlaps nothing occupied and something unobserved is NaN.
    """
    last = (-1, 0)
    for i in range(start, out.shape[0], step):
        for j in range(out.shape[1]):
            for k in range(out.shape[2]):
                (x0, x1), (y0, y1), (z0, z1) = footprint(map_from_cell, i, j, k)
                highest, whole = -np.inf, True
                for x in range(x0, x1 + 1):
                    for y in range(y0, y1 + 1):
                        for z in range(z0, z1 + 1):
                            value, last = _read(keys, slots, values, x, y, z, last)
                            whole &= value == value
                            highest = value if value > highest else highest
                out[i, j, k] = highest if whole or highest >= 0 else np.nan
