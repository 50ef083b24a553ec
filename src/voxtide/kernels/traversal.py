"""The one exact ray traversal (Amanatides and Woo).

A walk holds, for each axis, the distance at which the ray next crosses a face of that axis, and
the distance between such faces. Each step crosses the nearest face. Ties go to z, then y, as in
OctoMap and the official RayIoU.
"""

import math

import numpy as np

from voxtide.core.arrays import F64, I64, Bool
from voxtide.kernels.jit import f32, inline, kernel

NEVER = 1e300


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


@kernel
def first_hit(solid: Bool, origins: F64, directions: F64) -> tuple[I64, F64, I64]:
    """Walk rays through a dense (X, Y, Z) grid until each meets a solid cell.

    Origins and directions are (N, 3), in cells from the grid's corner; an origin may be outside.
    Returns for each ray the cell's flat index (-1 for none), the multiple of its direction at
    which it entered that cell, and the axis of the face that it came through.
    """
    count = len(origins)
    cells, entries, axes = np.full(count, -1), np.full(count, np.inf), np.full(count, 2)
    nx, ny, nz = solid.shape
    for ray in range(count):
        t, leave, axis = 0.0, NEVER, 2
        for a in range(3):
            o, d = origins[ray, a], directions[ray, a]
            if not math.isfinite(o + d) or (d == 0 and not 0 <= o < solid.shape[a]):
                leave = -1.0
            elif d != 0:
                low, high = -o / d, (solid.shape[a] - o) / d
                if min(low, high) > t:
                    t, axis = min(low, high), a
                leave = min(leave, max(low, high))
        if not t <= leave < NEVER:
            continue
        ox, oy, oz = origins[ray, 0], origins[ray, 1], origins[ray, 2]
        dx, dy, dz = directions[ray, 0], directions[ray, 1], directions[ray, 2]
        x = min(max(math.floor(ox + t * dx), 0), nx - 1)
        y = min(max(math.floor(oy + t * dy), 0), ny - 1)
        z = min(max(math.floor(oz + t * dz), 0), nz - 1)
        sx, tx, gx = start_axis(ox, dx, x, 1.0)
        sy, ty, gy = start_axis(oy, dy, y, 1.0)
        sz, tz, gz = start_axis(oz, dz, z, 1.0)
        while 0 <= x < nx and 0 <= y < ny and 0 <= z < nz:
            if solid[x, y, z]:
                cells[ray], entries[ray], axes[ray] = (x * ny + y) * nz + z, t, axis
                break
            along_x, along_y, _ = next_axis(tx, ty, tz)
            if along_x:
                x, t, tx, axis = x + sx, tx, tx + gx, 0
            elif along_y:
                y, t, ty, axis = y + sy, ty, ty + gy, 1
            else:
                z, t, tz, axis = z + sz, tz, tz + gz, 2
    return cells, entries, axes
