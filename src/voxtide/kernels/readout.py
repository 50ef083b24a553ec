"""Reading the safe model: at points, and into a grid that may be turned, tilted and shifted."""

import math

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8, Array
from voxtide.core.occupancy import State
from voxtide.kernels.bits import at, corner_of, find_slot, is_set, key_of, place_of
from voxtide.kernels.footprint import extent, footprint, span
from voxtide.kernels.jit import inline, kernel
from voxtide.kernels.returns import COUNT, EPOCHS, FADED, OCCUPIED, START, position_of
from voxtide.kernels.window import RETURN

_FREE, _OCCUPIED = int(State.FREE), int(State.OCCUPIED)
_ROUNDING = 1e-10  # cells; a return on a face belongs above it, even after a round trip


@inline
def _free_column(planes: I64, slot: int, x: int, y: int) -> int:
    free = 0
    for epoch in range(EPOCHS):
        free |= planes[at(slot), epoch, at(place_of(x, y, 0) >> 6)]
    return free


@kernel
def states_at(keys: I64, slots: I64, planes: I64, voxels: I64) -> U8:
    """Return the states of (N, 3) voxels."""
    states, last, slot = np.zeros(len(voxels), np.uint8), -1, 0
    for i in range(len(voxels)):
        x, y, z = voxels[i, 0], voxels[i, 1], voxels[i, 2]
        if key_of(x, y, z) != last:
            last = key_of(x, y, z)
            slot = find_slot(keys, slots, last)
        if is_set(planes[slot, OCCUPIED], place_of(x, y, z)):
            states[i] = _OCCUPIED
        elif _free_column(planes, slot, x, y) >> (z & 63) & 1:
            states[i] = _FREE
    return states


@inline
def _steady(map_from_cell: F64, axis: int, i: int, j: int, k: int) -> float:
    """Return how many cells one can climb from (i, j, k) with no change of span on this axis."""
    drift = map_from_cell[axis, 2]
    low, high = extent(map_from_cell, axis, i, j, k)
    low, high = low - math.floor(low), high - math.floor(high)
    room = 1 - max(low, high) if drift > 0 else min(low, high)
    return room / abs(drift) - 1e-6 if drift else np.inf


@kernel
def resample_free(
    keys: I64, slots: I64, planes: I64, map_from_cell: F64, state: U8, start: int, stop: int
) -> None:
    """Set to free each cell of rows `start` to `stop` all of whose voxels are free.

    Under a nearly level grid a run of cells overlaps the same columns of the map. Their words are
    combined once for the run, and then each cell is one test of a few bits.
    """
    height, last, slot = state.shape[2], -1, 0
    for i in range(start, stop):
        for j in range(state.shape[1]):
            k = 0
            while k < height:
                (x0, x1), (y0, y1), (z0, z1) = footprint(map_from_cell, i, j, k)
                run = min(_steady(map_from_cell, 0, i, j, k), _steady(map_from_cell, 1, i, j, k))
                end = k + 1 + int(max(0.0, min(run, height - 1.0 - k)))
                u0, u1 = span(map_from_cell, 2, i, j, end - 1)
                for cell in range(k, end):
                    state[i, j, at(cell)] = _FREE
                for base in range(min(z0, u0) & -64, max(z1, u1) + 1, 64):
                    free = -1
                    for x in range(x0, x1 + 1):
                        for y in range(y0, y1 + 1):
                            if key_of(x, y, base) != last:
                                last = key_of(x, y, base)
                                slot = find_slot(keys, slots, last)
                            free &= _free_column(planes, slot, x, y)
                        if not free:
                            break
                    for cell in range(k, end):
                        low, high = span(map_from_cell, 2, i, j, cell)
                        low, high = low - base, high - base
                        wanted = (-1 << min(max(low, 0), 63)) & ~(-2 << min(max(high, 0), 63))
                        whole = (high < 0) | (low > 63) | (free & wanted == wanted)
                        state[i, j, at(cell)] &= whole
                k = end


@inline
def _place(cell_from_source: F64, x: float, y: float, z: float, state: U8, top: F32, floor_m: float, size_m: float) -> None:
    m = cell_from_source
    i = m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3] + _ROUNDING
    j = m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3] + _ROUNDING
    k = m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3] + _ROUNDING
    nx, ny, nz = state.shape
    if (i >= 0) & (i < nx) & (j >= 0) & (j < ny) & (k >= 0) & (k < nz):
        cell = at(int(i)), at(int(j)), at(int(k))
        state[cell] = _OCCUPIED
        height = np.float32(floor_m + k * size_m)
        top[cell] = top[cell] if top[cell] > height else height


@kernel
def place_remembered(
    keys: I64, slots: I64, ledger: I64, arena: I64, cell_from_map: F64, state: U8, top: F32, floor_m: float, size_m: float
) -> None:
    """Set to occupied each cell that holds a live remembered return, and raise its top."""
    for t in range(len(keys)):
        cx, cy, cz = corner_of(keys[t])
        outside = False
        for axis in range(3):
            a, b, c, d = cell_from_map[axis, 0], cell_from_map[axis, 1], cell_from_map[axis, 2], cell_from_map[axis, 3]
            centre = a * (cx + 8) + b * (cy + 8) + c * (cz + 32) + d
            half = 8 * abs(a) + 8 * abs(b) + 32 * abs(c)
            outside |= centre + half < 0 or centre - half > state.shape[axis]
        start = ledger[slots[t], START]
        for k in range(0 if outside else ledger[slots[t], COUNT]):
            record = arena[at(start + k)]
            if not record & FADED:
                x, y, z = position_of(record)
                _place(cell_from_map, cx + x, cy + y, cz + z, state, top, floor_m, size_m)


@kernel
def place_returns(
    ends: F64, kinds: Array, cell_from_window: F64, state: U8, top: F32, floor_m: float, size_m: float
) -> None:
    """Do the same for every return of a sweep."""
    for i in range(len(kinds)):
        if kinds[i] == RETURN:
            _place(cell_from_window, ends[0, i], ends[1, i], ends[2, i], state, top, floor_m, size_m)
