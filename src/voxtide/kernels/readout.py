"""Reading the safe model: at points, and into a grid that may be turned, tilted and shifted."""

from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8, Array
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import State
from voxtide.kernels import records as r
from voxtide.kernels.bits import at, corner_of, find_slot, is_set, key_of, place_of
from voxtide.kernels.footprint import (
    Affine,
    Row,
    Span,
    along,
    block_span,
    run_from,
    shared_column,
    span,
)
from voxtide.kernels.jit import inline, kernel, routine
from voxtide.kernels.window import RETURN

_FREE, _OCCUPIED = int(State.FREE), int(State.OCCUPIED)
_ROUNDING = 1e-10  # cells; a return on a face belongs above it, even after a round trip
_BATCH = 512
_BLOCK = 8  # columns along each side
_MOST_TILES = 512  # under a block of larger cells, looking ahead would cost more than it saves


class Canvas(NamedTuple):
    """A grid's flat arrays as they are being filled, and room for one batch of points."""

    state: U8
    top_m: F32
    shape: tuple[int, int, int]
    floor_m: float
    voxel_size_m: float
    cells: I64
    heights: F32


def canvas_for(grid: GridSpec, state: U8, top_m: F32) -> Canvas:
    """Return a canvas that writes into two (X, Y, Z) arrays."""
    batch = np.empty(_BATCH, np.int64), np.empty(_BATCH, np.float32)
    layout = grid.shape, grid.lower_m[2], grid.voxel_size_m
    return Canvas(state.reshape(-1), top_m.reshape(-1), *layout, *batch)


@kernel
def states_at(keys: I64, slots: I64, planes: I64, voxels: I64) -> U8:
    """Return the states of (N, 3) voxels."""
    states, last, slot = np.zeros(len(voxels), np.uint8), -1, 0
    for i in range(len(voxels)):
        x, y, z = voxels[i, 0], voxels[i, 1], voxels[i, 2]
        if key_of(x, y, z) != last:
            last = key_of(x, y, z)
            slot = find_slot(keys, slots, last)
        if is_set(planes[slot, r.OCCUPIED], place_of(x, y, z)):
            states[i] = _OCCUPIED
        elif is_set(planes[slot, r.FREE], place_of(x, y, z)):
            states[i] = _FREE
    return states


@inline
def _free_word(keys: I64, slots: I64, planes: I64, near: I64, x: int, y: int, z: int) -> int:
    """Return one column's free voxels. `near` holds the keys and slots of the latest tiles."""
    key, entry = key_of(x, y, z), at((x >> 4 & 3) << 3 | (y >> 4 & 3) << 1 | z >> 6 & 1)
    if near[entry, 0] != key:
        near[entry, 0], near[entry, 1] = key, find_slot(keys, slots, key)
    return int(planes[at(near[entry, 1]), r.FREE, at(place_of(x, y, 0) >> 6)])


@kernel
def resample_free(
    keys: I64, slots: I64, planes: I64, map_from_cell: Affine, state: U8, start: int, stop: int
) -> None:
    """Set to free each cell of rows `start` to `stop` all of whose voxels are free."""
    (_, ny, height), near = state.shape, np.full((32, 2), -2)
    for first_i in range(start, stop, _BLOCK):
        for first_j in range(0, ny, _BLOCK):
            rows = first_i, min(first_i + _BLOCK, stop)
            lines = first_j, min(first_j + _BLOCK, ny)
            layers = _free_layers(keys, slots, planes, map_from_cell, rows, lines, height)
            for i in range(rows[0], rows[1] if layers[0] < layers[1] else 0):
                for j in range(lines[0], lines[1]):
                    _test_column(keys, slots, planes, near, map_from_cell, i, j, layers, state)


@inline
def _free_layers(
    keys: I64, slots: I64, planes: I64, map_from_cell: Affine, i: Span, j: Span, height: int
) -> Span:
    """Return the start and stop of the layers in which a block of columns meets any free voxel.

    Most of a large grid is out of sight, so this lets the cost follow the map and not the grid.
    """
    x0, x1 = block_span(map_from_cell[0], i, j, (0, height))
    y0, y1 = block_span(map_from_cell[1], i, j, (0, height))
    z0, z1 = block_span(map_from_cell[2], i, j, (0, height))
    if (x1 - x0) / 16 * ((y1 - y0) / 16) * ((z1 - z0) / 64 + 1) > _MOST_TILES:
        return 0, height
    start, stop = height, 0
    for base in range(z0 & -64, z1 + 1, 64):
        free = 0
        for x in range(x0 & -16, x1 + 1, 16):
            for y in range(y0 & -16, y1 + 1, 16):
                slot = find_slot(keys, slots, key_of(x, y, base))
                for u in range(max(x0 - x, 0), min(x1 - x, 15) + 1 if slot else 0):
                    for v in range(max(y0 - y, 0), min(y1 - y, 15) + 1):
                        free |= planes[at(slot), r.FREE, at(u << 4 | v)]
        for k in range(height if free else 0):
            low, high = block_span(map_from_cell[2], i, j, (k, k + 1))
            if high >= base and low < base + 64 and free & _bits(low - base, high - base):
                start, stop = min(start, k), max(stop, k + 1)
    return start, stop


@inline
def _bits(low: int, high: int) -> int:
    """Return a word with the voxels from `low` to `high`, each brought into the word."""
    return (-1 << min(max(low, 0), 63)) & ~(-2 << min(max(high, 0), 63))


@inline
def _test_column(
    keys: I64,
    slots: I64,
    planes: I64,
    near: I64,
    map_from_cell: Affine,
    i: int,
    j: int,
    layers: Span,
    state: U8,
) -> None:
    """Judge some layers of one column of cells, run by run."""
    k, stop = layers
    shared, x, y, (z0, z1) = shared_column(map_from_cell, i, j, stop)
    if shared and z0 >> 6 == z1 >> 6 and not _free_word(keys, slots, planes, near, x, y, z0):
        return
    while k < stop:
        end, (x0, x1), (y0, y1), (z0, z1) = run_from(map_from_cell, i, j, k, stop)
        for base in range(z0 & -64, z1 + 1, 64):
            free = -1
            for x in range(x0, x1 + 1):
                for y in range(y0, y1 + 1):
                    free &= _free_word(keys, slots, planes, near, x, y, base)
                if not free:
                    break
            if free or base > z0:
                _test_run(map_from_cell[2], i, j, k, end, free, base, state)
        k = end


@inline
def _test_run(row: Row, i: int, j: int, k: int, end: int, free: int, base: int, state: U8) -> None:
    """Judge cells `k` to `end` by one word of the map, the words below having been judged."""
    for cell in range(k, end):
        low, high = span(row, i, j, cell)
        low, high, old = low - base, high - base, state[i, j, at(cell)]
        wanted = _bits(low, high)
        whole = (free & wanted == wanted) & ((low >= 0) | (old == _FREE))
        state[i, j, at(cell)] = np.uint8(whole * _FREE) if (high >= 0) & (low < 64) else old


@routine
def _place(cell_from_source: Affine, points: F64, count: int, canvas: Canvas) -> None:
    """Set to occupied the cells of `count` of (3, _BATCH) points, and raise their tops."""
    state, top_m, (nx, ny, nz), floor_m, size_m, cells, heights = canvas
    xs, ys, zs = points[0, :count], points[1, :count], points[2, :count]
    for n in range(len(xs)):
        i = along(cell_from_source[0], xs[n], ys[n], zs[n]) + _ROUNDING
        j = along(cell_from_source[1], xs[n], ys[n], zs[n]) + _ROUNDING
        k = along(cell_from_source[2], xs[n], ys[n], zs[n]) + _ROUNDING
        inside = (i >= 0) & (i < nx) & (j >= 0) & (j < ny) & (k >= 0) & (k < nz)
        cell = (np.floor(i) * ny + np.floor(j)) * nz + np.floor(k)
        cells[n], heights[n] = int(cell if inside else -1.0), floor_m + k * size_m
    for n in range(len(xs)):
        if cells[n] >= 0:
            cell = at(cells[n])
            state[cell] = _OCCUPIED
            top_m[cell] = np.fmax(top_m[cell], heights[n])


@kernel
def place_records(
    keys: I64, slots: I64, tiles: r.Tiles, cell_from_map: Affine, canvas: Canvas
) -> None:
    """Set to occupied each cell that holds a remembered return, and raise its top."""
    points, arena = np.empty((3, _BATCH)), tiles.arena
    for i in range(len(keys)):
        cx, cy, cz = corner_of(keys[i])
        outside = False
        for axis in range(3):
            row = cell_from_map[axis]
            centre = along(row, cx + 8, cy + 8, cz + 32)
            half = 8 * abs(row[0]) + 8 * abs(row[1]) + 32 * abs(row[2])
            outside |= centre + half < 0 or centre - half > canvas.shape[axis]
        start = tiles.ledger[slots[i], r.START]
        stop = start if outside else start + tiles.ledger[slots[i], r.COUNT]
        for first in range(start, stop, _BATCH):
            count = min(_BATCH, stop - first)
            for n in range(count):
                record = arena[at(first + n)]
                x, y, z = r.position_in_tile(record)
                points[0, n] = np.nan if record & r.FADED else cx + x
                points[1, n], points[2, n] = cy + y, cz + z
            _place(cell_from_map, points, count, canvas)


@kernel
def place_returns(ends: F64, kinds: Array, cell_from_window: Affine, canvas: Canvas) -> None:
    """Do the same for every return of a sweep."""
    points = np.empty((3, _BATCH))
    for first in range(0, len(kinds), _BATCH):
        count = min(_BATCH, len(kinds) - first)
        for axis in range(3):
            for n in range(count):
                i = at(first + n)
                points[axis, n] = ends[axis, i] if kinds[i] == RETURN else np.nan
        _place(cell_from_window, points, count, canvas)
