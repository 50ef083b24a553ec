"""The cells that rays pass through on the way to their returns."""

import math

from voxtide.core.arrays import F64, Bool
from voxtide.kernels.jit import routine
from voxtide.kernels.traversal import next_axis, start_axis

_TOUCH = 1e-12  # of the way so far: a ray that only touches an edge has not seen the cell


@routine
def mark_crossed(crossed: Bool, origins: F64, ends: F64) -> None:
    """Set the cells of an (X, Y, Z) grid that lie between (N, 3) origins and ends.

    Both are finite, in cells from the grid's corner, and may be outside.
    """
    nx, ny, nz = crossed.shape
    for ray in range(len(ends)):
        t, stop = 0.0, 1.0
        for a in range(3):
            o, d = origins[ray, a], ends[ray, a] - origins[ray, a]
            if d != 0:
                low, high = -o / d, (crossed.shape[a] - o) / d
                t, stop = max(t, min(low, high)), min(stop, max(low, high))
            elif not 0 <= o < crossed.shape[a]:
                stop = 0.0
        if t >= stop:
            continue
        ox, oy, oz = origins[ray, 0], origins[ray, 1], origins[ray, 2]
        dx, dy, dz = ends[ray, 0] - ox, ends[ray, 1] - oy, ends[ray, 2] - oz
        x = min(max(math.floor(ox + t * dx), 0), nx - 1)
        y = min(max(math.floor(oy + t * dy), 0), ny - 1)
        z = min(max(math.floor(oz + t * dz), 0), nz - 1)
        sx, tx, gx = start_axis(ox, dx, x, 1.0)
        sy, ty, gy = start_axis(oy, dy, y, 1.0)
        sz, tz, gz = start_axis(oz, dz, z, 1.0)
        while t < stop and 0 <= x < nx and 0 <= y < ny and 0 <= z < nz:
            crossed[x, y, z] |= min(tx, ty, tz, stop) - t > _TOUCH * stop
            along_x, along_y, _ = next_axis(tx, ty, tz)
            if along_x:
                x, t, tx = x + sx, tx, tx + gx
            elif along_y:
                y, t, ty = y + sy, ty, ty + gy
            else:
                z, t, tz = z + sz, tz, tz + gz
