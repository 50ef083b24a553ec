"""Remember whether the last returns in each cell of the world stood, and read that on a grid.

The memory is a fixed (Z, X, Y) table that wraps around the world. An entry holds a tag for the
wrap, the scan's number and a verdict. A cell that another has pushed out is unknown.
"""

import math

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8, Array
from voxtide.kernels.jit import inline, kernel

GROUND, NEW, HELD, MOVED = 1, 2, 3, 4
"""Verdicts on a return. Where several share a cell, the highest counts."""
SIDE, LAYERS = 512, 64
_SCANS = 0xFFFF
_TRUSTED_SCANS = 10  # sparse rings meet a standing surface at other places in each scan
_WIDEST = 4.0  # cells of the memory to each side of a grid's voxel


@inline
def _slot(x: int, y: int, z: int) -> tuple[int, int]:
    """Return a cell's index in the table, and its tag."""
    index = (z % LAYERS * SIDE + x % SIDE) * SIDE + y % SIDE
    return index, x // SIDE % 32 << 7 | y // SIDE % 32 << 2 | z // LAYERS % 4


@kernel
def remember(table: Array, points: F32, centre: F64, per_m: float, verdicts: U8, scan: int) -> None:
    """Store the verdicts on (3, N) points. One that is new where something just stood, stands."""
    for i in range(len(verdicts)):
        x = math.floor((points[0, i] + centre[0]) * per_m)
        y = math.floor((points[1, i] + centre[1]) * per_m)
        index, tag = _slot(x, y, math.floor((points[2, i] + centre[2]) * per_m))
        entry = table[index]
        if entry >> 19 == tag:
            age, before = (scan - (entry >> 3)) & _SCANS, entry & 7
            if verdicts[i] == NEW and before == HELD and age <= _TRUSTED_SCANS:
                verdicts[i] = HELD
                continue
            if age == 0 and before >= verdicts[i]:
                continue
        table[index] = tag << 19 | (scan & _SCANS) << 3 | verdicts[i]


@kernel
def paint(points: F32, marks: Array, cell_from_scan: F64, canvas: Array) -> None:
    """Raise each cell of an int32 (X, Y, Z) canvas to the highest mark of its (3, N) points."""
    m, (nx, ny, nz) = cell_from_scan, canvas.shape
    for i in range(len(marks)):
        a, b, c = points[0, i], points[1, i], points[2, i]
        x = m[0, 0] * a + m[0, 1] * b + m[0, 2] * c + m[0, 3]
        y = m[1, 0] * a + m[1, 1] * b + m[1, 2] * c + m[1, 3]
        z = m[2, 0] * a + m[2, 1] * b + m[2, 2] * c + m[2, 3]
        if 0 <= x < nx and 0 <= y < ny and 0 <= z < nz:
            canvas[int(x), int(y), int(z)] = max(canvas[int(x), int(y), int(z)], marks[i])


@kernel
def recall(table: Array, cells: I64, ny: int, nz: int, memory_from_cell: F64) -> Array:
    """Return the highest verdict in the memory under each of a grid's flat cells, or 0."""
    m, verdicts = memory_from_cell, np.zeros(len(cells), np.int32)
    low, high = np.empty(3, np.int64), np.empty(3, np.int64)
    for i in range(len(cells)):
        a, b, c = cells[i] // (ny * nz) + 0.5, cells[i] // nz % ny + 0.5, cells[i] % nz + 0.5
        for k in range(3):
            middle = m[k, 0] * a + m[k, 1] * b + m[k, 2] * c + m[k, 3]
            half = min(0.499 * (abs(m[k, 0]) + abs(m[k, 1]) + abs(m[k, 2])), _WIDEST)
            low[k], high[k] = math.floor(middle - half), math.floor(middle + half) + 1
        for z in range(low[2], high[2]):
            for x in range(low[0], high[0]):
                for y in range(low[1], high[1]):
                    index, tag = _slot(x, y, z)
                    if table[index] >> 19 == tag:
                        verdicts[i] = max(verdicts[i], table[index] & 7)
    return verdicts
