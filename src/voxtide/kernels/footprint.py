"""Which of the map's voxels the cells of a turned grid overlap.

Under a nearly level grid, a run of cells one above the other overlaps the same columns of the
map. So readers combine those columns once for the run, and then look at each cell's heights.
"""

import math

import numpy as np

from voxtide.core.arrays import F64
from voxtide.kernels.jit import inline

Row = tuple[float, float, float, float]
Affine = tuple[Row, Row, Row]
"""The top of a 4x4 matrix. Unlike an array it can stay in registers while a grid is written."""
Span = tuple[int, int]

_TOUCH = 1e-6  # voxels; a cell that only touches a face, give or take rounding, does not overlap


def as_affine(matrix: F64) -> Affine:
    """Return a 4x4 matrix as kernels take it."""
    x, y, z = map(tuple, matrix[:3].tolist())
    return x, y, z


@inline
def along(row: Row, x: float, y: float, z: float) -> float:
    """Return one coordinate of a transformed point."""
    return row[0] * x + row[1] * y + row[2] * z + row[3]


@inline
def _extent(row: Row, i: int, j: int, k: int) -> tuple[float, float]:
    centre = along(row, i + 0.5, j + 0.5, k + 0.5)
    half = max(0.5 * (abs(row[0]) + abs(row[1]) + abs(row[2])) - _TOUCH, 0.0)
    return centre - half, centre + half


@inline
def span(row: Row, i: int, j: int, k: int) -> Span:
    """Return the first and last voxel that cell (i, j, k) overlaps along one axis of the map."""
    low, high = _extent(row, i, j, k)
    return math.floor(low), math.floor(high)


@inline
def block_span(row: Row, i: Span, j: Span, k: Span) -> Span:
    """Return the span that holds a block, which is a start and a stop along each cell axis."""
    centre = along(row, (i[0] + i[1]) / 2, (j[0] + j[1]) / 2, (k[0] + k[1]) / 2)
    size = abs(row[0]) * (i[1] - i[0]) + abs(row[1]) * (j[1] - j[0]) + abs(row[2]) * (k[1] - k[0])
    return math.floor(centre - size / 2), math.floor(centre + size / 2)


@inline
def _steady(row: Row, i: int, j: int, k: int) -> float:
    """Return how many cells one can climb from (i, j, k) with no change of span on this axis."""
    low, high = _extent(row, i, j, k)
    low, high = low - np.floor(low), high - np.floor(high)
    room = 1 - max(low, high) if row[2] > 0 else min(low, high)
    return room * (1 / abs(row[2])) - 1e-6 if row[2] else np.inf


@inline
def run_from(
    map_from_cell: Affine, i: int, j: int, k: int, height: int
) -> tuple[int, Span, Span, Span]:
    """Return where the run that starts at a cell stops, and the box of voxels that holds it."""
    x, y, z = map_from_cell
    climb = min(_steady(x, i, j, k), _steady(y, i, j, k), height - 1.0 - k)
    last = k + int(max(climb, 0.0))
    (z0, z1), (z2, z3) = span(z, i, j, k), span(z, i, j, last)
    return last + 1, span(x, i, j, k), span(y, i, j, k), (min(z0, z2), max(z1, z3))


@inline
def shared_column(
    map_from_cell: Affine, i: int, j: int, height: int
) -> tuple[bool, int, int, Span]:
    """Return whether all the cells at (i, j) overlap one column of the map, that column, and the
    heights that they span in it."""
    x, y, z = map_from_cell
    lean = max(abs(x[2]) / (abs(x[0]) + abs(x[1])), abs(y[2]) / (abs(y[0]) + abs(y[1])))
    (z0, z1), (z2, z3) = span(z, i, j, 0), span(z, i, j, height - 1)
    middle = along(x, i + 0.5, j + 0.5, height / 2), along(y, i + 0.5, j + 0.5, height / 2)
    heights = min(z0, z2), max(z1, z3)
    return lean * height < 0.99, math.floor(middle[0]), math.floor(middle[1]), heights
