"""The one exact ray traversal (Amanatides and Woo).

A walk holds, for each axis, the distance at which the ray next crosses a face of that axis, and
the distance between such faces. Each step crosses the nearest face. Ties go to z, then y, as in
OctoMap and the official RayIoU.
"""

import math
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F64, I64, Bool
from voxtide.kernels.jit import f32, inline, kernel

NEVER = 1e300
Xyz = tuple[float, float, float]
Cell = tuple[int, int, int]


class Walk(NamedTuple):
    """A ray on its way through a grid."""

    cell: Cell
    crossings: Xyz
    steps: Cell
    gaps: Xyz


@inline
def start_axis(origin: float, direction: float, cell: int, size: float) -> tuple[int, float, float]:
    """Return one axis's step (-1, 0 or 1), its first crossing, and the gap between crossings."""
    if direction == 0:
        return 0, NEVER, 0.0
    step = 1 if direction > 0 else -1
    face = (cell + 0.5) * size + f32(step * size * 0.5)  # OctoMap rounds this half voxel
    return step, (face - origin) / direction, size / abs(direction)


@inline
def next_axis(tx: float, ty: float, tz: float) -> tuple[bool, bool, bool]:
    """Return which one of the three faces is crossed next. Branchless, so that it vectorises."""
    x = (tx < ty) & (tx < tz)
    y = (not x) & (ty < tz)
    return x, y, not (x | y)


@inline
def start_walk(origin: Xyz, direction: Xyz, cell: Cell) -> Walk:
    """Return a walk through cells of size 1, from the cell that a ray is in."""
    sx, tx, gx = start_axis(origin[0], direction[0], cell[0], 1.0)
    sy, ty, gy = start_axis(origin[1], direction[1], cell[1], 1.0)
    sz, tz, gz = start_axis(origin[2], direction[2], cell[2], 1.0)
    return Walk(cell, (tx, ty, tz), (sx, sy, sz), (gx, gy, gz))


@inline
def step_on(walk: Walk) -> tuple[Walk, float, int]:
    """Return the walk one cell on, the distance at which it entered that cell, and the axis."""
    (x, y, z), (tx, ty, tz), steps, gaps = walk
    along_x, along_y, _ = next_axis(tx, ty, tz)
    if along_x:
        return Walk((x + steps[0], y, z), (tx + gaps[0], ty, tz), steps, gaps), tx, 0
    if along_y:
        return Walk((x, y + steps[1], z), (tx, ty + gaps[1], tz), steps, gaps), ty, 1
    return Walk((x, y, z + steps[2]), (tx, ty, tz + gaps[2]), steps, gaps), tz, 2


@inline
def is_inside(cell: Cell, shape: Cell) -> bool:
    """Return whether a cell is in a grid."""
    x, y, z = cell
    return (0 <= x < shape[0]) & (0 <= y < shape[1]) & (0 <= z < shape[2])


@inline
def clip(origin: Xyz, direction: Xyz, shape: Cell) -> tuple[float, float, int]:
    """Return where a ray enters and leaves a grid, and the axis of the face that it enters by.

    It leaves before it enters if it misses the grid or is not finite.
    """
    enter, leave, axis = 0.0, NEVER, 2
    for a in range(3):
        o, d = origin[a], direction[a]
        if not math.isfinite(o + d) or (d == 0 and not 0 <= o < shape[a]):
            leave = -1.0
        elif d != 0:
            low, high = -o / d, (shape[a] - o) / d
            if min(low, high) > enter:
                enter, axis = min(low, high), a
            leave = min(leave, max(low, high))
    return enter, leave, axis


@inline
def walk_from(origin: Xyz, direction: Xyz, enter: float, shape: Cell) -> Walk:
    """Return the walk from where a ray enters a grid."""
    x = min(max(math.floor(origin[0] + enter * direction[0]), 0), shape[0] - 1)
    y = min(max(math.floor(origin[1] + enter * direction[1]), 0), shape[1] - 1)
    z = min(max(math.floor(origin[2] + enter * direction[2]), 0), shape[2] - 1)
    return start_walk(origin, direction, (x, y, z))


@kernel
def first_hit(solid: Bool, origins: F64, directions: F64) -> tuple[I64, F64, I64]:
    """Walk rays through a dense (X, Y, Z) grid until each meets a solid cell.

    Origins and directions are (N, 3), in cells from the grid's corner; an origin may be outside.
    Returns for each ray the cell's flat index (-1 for none), the multiple of its direction at
    which it entered that cell, and the axis of the face that it came through.
    """
    count = len(origins)
    cells, entries, axes = np.full(count, -1), np.full(count, np.inf), np.full(count, 2)
    _, ny, nz = shape = solid.shape
    for ray in range(count):
        origin = origins[ray, 0], origins[ray, 1], origins[ray, 2]
        direction = directions[ray, 0], directions[ray, 1], directions[ray, 2]
        t, leave, axis = clip(origin, direction, shape)
        if not t <= leave < NEVER:
            continue
        walk = walk_from(origin, direction, t, shape)
        while is_inside(walk.cell, shape):
            x, y, z = walk.cell
            if solid[x, y, z]:
                cells[ray], entries[ray], axes[ray] = (x * ny + y) * nz + z, t, axis
                break
            walk, t, axis = step_on(walk)
    return cells, entries, axes
