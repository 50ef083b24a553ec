"""Which of the map's voxels a cell of a turned grid overlaps.

`map_from_cell` is the (3, 4) affine map from grid cells to map voxels.
"""

import math

from voxtide.core.arrays import F64
from voxtide.kernels.jit import inline

_TOUCH = 1e-6  # voxels; a cell that only touches a face, give or take rounding, does not overlap


@inline
def extent(map_from_cell: F64, axis: int, i: int, j: int, k: int) -> tuple[float, float]:
    """Return the lowest and highest coordinate of cell (i, j, k) along one of the map's axes."""
    a, b, c = map_from_cell[axis, 0], map_from_cell[axis, 1], map_from_cell[axis, 2]
    centre = a * (i + 0.5) + b * (j + 0.5) + c * (k + 0.5) + map_from_cell[axis, 3]
    half = max(0.5 * (abs(a) + abs(b) + abs(c)) - _TOUCH, 0.0)
    return centre - half, centre + half


@inline
def span(map_from_cell: F64, axis: int, i: int, j: int, k: int) -> tuple[int, int]:
    """Return the first and last voxel that the cell overlaps along one axis."""
    low, high = extent(map_from_cell, axis, i, j, k)
    return math.floor(low), math.floor(high)


@inline
def footprint(
    map_from_cell: F64, i: int, j: int, k: int
) -> tuple[tuple[int, int], tuple[int, int], tuple[int, int]]:
    """Return the spans of the box of voxels that holds the whole cell."""
    return (
        span(map_from_cell, 0, i, j, k),
        span(map_from_cell, 1, i, j, k),
        span(map_from_cell, 2, i, j, k),
    )
