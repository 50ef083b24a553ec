"""Convex polygons, held as the rows of a work array, and how to clip them."""

import math

import numpy as np

from voxtide.core.arrays import F64
from voxtide.kernels.jit import inline

CORNERS = 64  # the room for one polygon


@inline
def apply_row(rows: F64, row: int, x: float, y: float, z: float) -> float:
    return float(rows[row, 0] * x + rows[row, 1] * y + rows[row, 2] * z + rows[row, 3])


@inline
def cell_span(low: float, high: float, slack: float, count: int) -> tuple[int, int]:
    """Return the range of widened cells that an interval meets."""
    first, last = min(max(low - slack, 0.0), count), max(min(high + slack, count - 0.5), -1.0)
    return math.floor(first), math.floor(last) + 1


@inline
def polygon_extent(polygons: F64, index: int, count: int, axis: int) -> tuple[float, float]:
    low = high = polygons[index, 0, axis]
    for c in range(1, count):
        low, high = min(low, polygons[index, c, axis]), max(high, polygons[index, c, axis])
    return low, high


@inline
def polygon_reach(work: F64, polygon: int, count: int, rows: F64, row: int) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for c in range(count):
        along = apply_row(rows, row, work[polygon, c, 0], work[polygon, c, 1], work[polygon, c, 2])
        low, high = min(low, along), max(high, along)
    return low, high


@inline
def edge_of(corners: F64, face: int, start: int, end: int) -> tuple[float, float, float]:
    return (
        corners[face, end, 0] - corners[face, start, 0],
        corners[face, end, 1] - corners[face, start, 1],
        corners[face, end, 2] - corners[face, start, 2],
    )


@inline
def load_face(work: F64, corners: F64, face: int) -> None:
    for c in range(3):
        for axis in range(3):
            work[0, c, axis] = corners[face, c, axis]


@inline
def copy_polygon(work: F64, source: int, count: int, target: int) -> None:
    for c in range(count):
        for axis in range(3):
            work[target, c, axis] = work[source, c, axis]


@inline
def clip(work: F64, source: int, count: int, target: int, plane: tuple[float, ...]) -> int:
    """Copy what of one polygon has n . p + d <= 0 into another, and return its corner count."""
    a, b, c, d = plane
    kept, last = 0, max(count - 1, 0)
    px, py, pz = work[source, last, 0], work[source, last, 1], work[source, last, 2]
    before = a * px + b * py + c * pz + d
    for corner in range(count):
        x, y, z = work[source, corner, 0], work[source, corner, 1], work[source, corner, 2]
        now = a * x + b * y + c * z + d
        if (now > 0) != (before > 0) and kept < CORNERS:
            t = before / (before - now)
            work[target, kept, 0] = px + t * (x - px)
            work[target, kept, 1] = py + t * (y - py)
            work[target, kept, 2] = pz + t * (z - pz)
            kept += 1
        if now <= 0 and kept < CORNERS:
            work[target, kept, 0], work[target, kept, 1], work[target, kept, 2] = x, y, z
            kept += 1
        px, py, pz, before = x, y, z, now
    return kept


@inline
def to_slab(work: F64, count: int, axis: int, cell: int, slack: float) -> int:
    """Clip polygon 0 to one widened slab of cells."""
    low, high = polygon_extent(work, 0, count, axis)
    if cell - slack <= low and high <= cell + 1 + slack:
        return count
    a, b, c = 1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2)
    count = clip(work, 0, count, 1, (-a, -b, -c, cell - slack))
    return clip(work, 1, count, 0, (a, b, c, -1.0 - cell - slack))


@inline
def heights_between(work: F64, count: int, left: float, right: float) -> tuple[float, float]:
    """Return the range of z that polygon 0 has between two values of y."""
    low, high = np.inf, -np.inf
    py, pz = work[0, count - 1, 1], work[0, count - 1, 2]
    for corner in range(count):
        y, z = work[0, corner, 1], work[0, corner, 2]
        if left <= y <= right:
            low, high = min(low, z), max(high, z)
        for side in (left, right):
            if (y < side) != (py < side):
                crossing = pz + (side - py) / (y - py) * (z - pz)
                low, high = min(low, crossing), max(high, crossing)
        py, pz = y, z
    return low, high
