"""Where moving voxels land. Positions are in cells, and a voxel's centre is its index + 0.5."""

import math

import numpy as np

from voxtide.core.arrays import F64, I64, Array
from voxtide.kernels.jit import inline, kernel, routine

Point = tuple[float, float, float]
_MOST_STEPS = 128  # along an edge; a body stretched to 64 times its size is none


@inline
def _mark(marks: Array, x: int, y: int, z: int, value: int) -> bool:
    inside = 0 <= x < marks.shape[0] and 0 <= y < marks.shape[1] and 0 <= z < marks.shape[2]
    if inside:
        marks[x, y, z] = value
    return bool(inside)


@inline
def _crossing(cell: int, start: float, end: float) -> float:
    """Return the share of the way at which a line leaves a cell along one axis."""
    return np.inf if end == start else (cell + (end > start) - start) / (end - start)


@routine
def _mark_line(marks: Array, start: Point, end: Point, value: int) -> None:
    """Mark every cell that a line passes, until it leaves the grid."""
    x, y, z = math.floor(start[0]), math.floor(start[1]), math.floor(start[2])
    while _mark(marks, x, y, z, value):
        tx, ty = _crossing(x, start[0], end[0]), _crossing(y, start[1], end[1])
        first = min(tx, ty, _crossing(z, start[2], end[2]))
        if not first <= 1:
            return
        if tx == first:
            x += 1 if end[0] > start[0] else -1
        elif ty == first:
            y += 1 if end[1] > start[1] else -1
        else:
            z += 1 if end[2] > start[2] else -1


@routine
def mark_triangles(marks: Array, starts: F64, corners: F64, ends: F64) -> None:
    """Set the (X, Y, 1) columns under triangles to 1, by fans of lines from their (N, 2) starts."""
    for n in range(len(starts)):
        x, y = starts[n, 0], starts[n, 1]
        ax, ay, bx, by = corners[n, 0] - x, corners[n, 1] - y, ends[n, 0] - x, ends[n, 1] - y
        width = abs(ax * by - ay * bx) / max(min(math.hypot(ax, ay), math.hypot(bx, by)), 1e-9)
        lines = min(math.ceil(2 * width), 2 * (marks.shape[0] + marks.shape[1])) + 1
        for k in range(lines + 1):
            end = x + ax + (bx - ax) * k / lines, y + ay + (by - ay) * k / lines, 0.5
            _mark_line(marks, (x, y, 0.5), end, 1)


@routine
def _blend(points: F64, corners: I64, u: float, v: float, w: float) -> Point:
    x = y = z = 0.0
    for k in range(8):
        share = (u if k & 1 else 1 - u) * (v if k & 2 else 1 - v) * (w if k & 4 else 1 - w)
        n = corners[k]
        x, y, z = x + share * points[n, 0], y + share * points[n, 1], z + share * points[n, 2]
    return x, y, z


@routine
def _stretch(starts: F64, ends: F64, corners: I64, bit: int) -> tuple[float, float]:
    """Return the longest of a box's four edges along one axis, and the most that one changed.

    Of an upright edge only the height counts, as layers that slide over each other leave no gap.
    """
    longest = changed = 0.0
    for k in range(8):
        a, b, squared = corners[k], corners[k | bit], 0.0
        for axis in range(2 * (bit == 4), 3):
            edge = ends[b, axis] - ends[a, axis]
            squared += edge * edge
            changed = max(changed, abs(edge - (starts[b, axis] - starts[a, axis])))
        longest = max(longest, math.sqrt(squared))
    return longest, changed


@routine
def _fill(marks: Array, starts: F64, ends: F64, corners: I64, swept: bool) -> None:
    """Mark the box between eight centres, if it is bent, by samples half a cell apart."""
    long_x, bent_x = _stretch(starts, ends, corners, 1)
    long_y, bent_y = _stretch(starts, ends, corners, 2)
    long_z, bent_z = _stretch(starts, ends, corners, 4)
    if max(bent_x, bent_y, bent_z) < 1e-6:
        return
    nu, nv = min(math.ceil(2 * long_x), _MOST_STEPS), min(math.ceil(2 * long_y), _MOST_STEPS)
    nw = min(math.ceil(2 * long_z), _MOST_STEPS) if bent_z >= 1e-6 else 0
    for i in range(nu + 1):
        for j in range(nv + 1):
            for k in range(nw + 1):
                u, v, w = i / max(nu, 1), j / max(nv, 1), k / max(nw, 1)
                end = _blend(ends, corners, u, v, w)
                start = _blend(starts, corners, u, v, w) if swept else end
                _mark_line(
                    marks, start, end, corners[(u > 0.5) + 2 * (v > 0.5) + 4 * (w > 0.5)] + 1
                )


@kernel
def carry(marks: Array, starts: F64, ends: F64, joined: I64, swept: bool) -> None:
    """Set each of the (X, Y, Z) `marks` that a voxel lands in to 1 + that voxel's row.

    A voxel lands where its centre does, so a rigid body keeps its size. Pushing centres alone would
    riddle a body that turns or spreads. So `joined`, (N, 2, 8), gives each voxel's box of
    neighbours in the same body (-1 for none), towards +x, +z and either way along y, and what lies
    between their centres is filled. Boxes share their faces, so no gap opens between them.
    """
    corners = np.empty(8, np.int64)
    for n in range(len(starts)):
        for side in range(1 if joined[n, 1, 2] >= 0 else 2):  # else that neighbour has the box
            for k in range(8):
                corners[k] = joined[n, side, k] if joined[n, side, k] >= 0 else corners[k & k - 1]
            _fill(marks, starts, ends, corners, swept)
    for only_ends in range(0 if swept else 1, 2):  # a voxel's own landing outranks the rest
        for n in range(len(starts)):
            end = ends[n, 0], ends[n, 1], ends[n, 2]
            start = end if only_ends else (starts[n, 0], starts[n, 1], starts[n, 2])
            _mark_line(marks, start, end, n + 1)
