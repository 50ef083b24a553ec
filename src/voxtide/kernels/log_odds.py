"""OctoMap's rule. Log-odds are kept in bricks, a quarter of a tile high.

Exactly zero means never updated, so that new bricks need no filling.
"""

import math

import numpy as np

from voxtide.core.arrays import F32, I64
from voxtide.kernels.bits import COLUMNS, at, count_ones, find_slot, key_of, place_of
from voxtide.kernels.footprint import Affine, run_from, span
from voxtide.kernels.jit import f32, inline, kernel
from voxtide.kernels.window import CROSSED, HIT, PLANES, Window, take_plane

BRICKS = 4
BRICK_HEIGHT = 16
_HIT, _MISS, _LOWEST, _HIGHEST = (f32(math.log(p / (1 - p))) for p in (0.7, 0.4, 0.1192, 0.971))
_EVEN = f32(1e-30)  # evidence that cancelled out, which OctoMap calls occupied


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
def add_evidence(
    window: Window, tiles: I64, slots: I64, values: F32, start: int, step: int
) -> None:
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
                value = values[voxel] + (_HIT if hit[column] & lowest else _MISS)
                values[voxel] = min(max(value, _LOWEST), _HIGHEST) if value else _EVEN


@inline
def _brick_key(x: int, y: int, z: int) -> int:
    return key_of(x, y, z) | z >> 4 & 3


@kernel
def log_odds_at(keys: I64, slots: I64, values: F32, voxels: I64) -> F32:
    """Return the log-odds of (N, 3) voxels."""
    out, last, slot = np.empty(len(voxels), np.float32), -1, 0
    for i in range(len(voxels)):
        x, y, z = voxels[i, 0], voxels[i, 1], voxels[i, 2]
        if _brick_key(x, y, z) != last:
            last = _brick_key(x, y, z)
            slot = find_slot(keys, slots, last)
        out[i] = values[slot, place_of(x, y, z) >> 6, z & 15]
    return out


@kernel
def resample_log_odds(
    keys: I64, slots: I64, values: F32, map_from_cell: Affine, out: F32, start: int, stop: int
) -> None:
    """Give each cell of some rows the highest log-odds that it overlaps.

    So occupied outranks unobserved, which outranks free.
    """
    height, last, slot = out.shape[2], -1, 0
    highest = np.empty(0, np.float32)
    for i in range(start, stop):
        for j in range(out.shape[1]):
            k = 0
            while k < height:
                end, (x0, x1), (y0, y1), (z0, z1) = run_from(map_from_cell, i, j, k, height)
                bottom = z0 & -BRICK_HEIGHT
                if len(highest) < z1 - bottom + BRICK_HEIGHT:
                    highest = np.empty(z1 - bottom + BRICK_HEIGHT, np.float32)
                for base in range(bottom, z1 + 1, BRICK_HEIGHT):
                    for z in range(BRICK_HEIGHT):
                        highest[at(base - bottom + z)] = _LOWEST
                    for x in range(x0, x1 + 1):
                        for y in range(y0, y1 + 1):
                            if _brick_key(x, y, base) != last:
                                last = _brick_key(x, y, base)
                                slot = find_slot(keys, slots, last)
                            _raise(highest, base - bottom, values, slot, place_of(x, y, 0) >> 6)
                for cell in range(k, end):
                    low, high = span(map_from_cell[2], i, j, cell)
                    value = highest[at(low - bottom)]
                    for z in range(low + 1, high + 1):
                        value = max(value, highest[at(z - bottom)])
                    out[i, j, at(cell)] = value
                k = end


@inline
def _raise(highest: F32, start: int, values: F32, slot: int, column: int) -> None:
    for z in range(BRICK_HEIGHT):
        highest[at(start + z)] = max(highest[at(start + z)], values[at(slot), at(column), z])
