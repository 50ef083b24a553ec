"""Where someone could be hidden, and where they could walk. Lengths are in cells."""

import numpy as np

from voxtide.core.arrays import F32, Bool
from voxtide.kernels.bits import at
from voxtide.kernels.jit import inline, kernel, routine


@kernel
def opened(mask: Bool, width: int) -> Bool:
    """Return the cells that a square of `width` covers, wherever it fits in the mask."""
    nx, ny = mask.shape
    fits, out = np.zeros((nx, ny), np.bool_), np.zeros((nx, ny), np.bool_)
    for i in range(nx - width + 1):
        row = fits[i, : max(ny - width + 1, 0)]
        row[:] = True
        for u in range(i, i + width):
            for v in range(width):
                other = mask[u, v:]
                for j in range(len(row)):
                    row[j] &= other[j]
        for u in range(i, i + width):
            for v in range(width):
                other = out[u, v:]
                for j in range(len(row)):
                    other[j] |= row[j]
    return out


@kernel
def widened(mask: Bool, reach: int) -> Bool:
    """Return the cells within `reach` of the mask, along both axes."""
    out = np.zeros(mask.shape, np.bool_)
    for i in range(mask.shape[0]):
        for j in range(mask.shape[1]):
            if mask[i, j]:
                out[max(i - reach, 0) : i + reach + 1, max(j - reach, 0) : j + reach + 1] = True
    return out


@routine
def drop_rims(hidden: Bool, crossed: Bool, walls: Bool, rim: int) -> None:
    """Clear the runs of at most `rim` hidden cells between a wall and crossed space.

    A mapper keeps free space that far from every surface that it sees.
    """
    nx, ny = hidden.shape
    for i in range(nx):
        for j in range(ny):
            if not walls[i, j]:
                continue
            for di, dj in ((1, 0), (-1, 0), (0, 1), (0, -1)):
                for steps in range(1, rim + 2):
                    u, v = i + steps * di, j + steps * dj
                    if not (0 <= u < nx and 0 <= v < ny) or walls[at(u), at(v)]:
                        break
                    if crossed[at(u), at(v)]:
                        for back in range(1, steps):
                            hidden[i + back * di, j + back * dj] = False
                        break


@routine
def drop_blind_disc(
    hidden: Bool, crossed: Bool, walls: Bool, x: float, y: float, reach: float
) -> None:
    """Clear what lies between (x, y) and the first crossed cell in each direction, if that is
    within `reach` and no wall comes first."""
    directions = int(16 * reach) + 1
    for direction in range(directions):
        angle = 2 * np.pi * direction / directions
        dx, dy = 0.5 * np.cos(angle), 0.5 * np.sin(angle)
        for steps in range(int(2 * reach) + 1):
            u, v = x + steps * dx, y + steps * dy
            if not _inside(hidden, u, v):
                continue
            if walls[int(u), int(v)]:
                break
            if crossed[int(u), int(v)]:
                for back in range(steps):
                    if _inside(hidden, x + back * dx, y + back * dy):
                        hidden[int(x + back * dx), int(y + back * dy)] = False
                break


@inline
def _inside(cells: Bool, u: float, v: float) -> bool:
    return bool(0 <= u < cells.shape[0] and 0 <= v < cells.shape[1])


@kernel
def small_parts(walls: Bool, heights: F32, widest: int) -> F32:
    """Return the height of each connected part of the walls that is at most `widest`, or else 0."""
    nx, ny = walls.shape
    out, left = np.zeros((nx, ny), np.float32), walls.copy()
    queue = np.empty((nx * ny, 2), np.int32)
    for i in range(nx):
        for j in range(ny):
            if not left[i, j]:
                continue
            queue[0, 0], queue[0, 1], left[i, j] = i, j, False
            done, count, last, low, high, top = 0, 1, i, j, j, 0.0
            while done < count:
                a, b = queue[at(done), 0], queue[at(done), 1]
                done, last, low, high = done + 1, max(last, a), min(low, b), max(high, b)
                top = max(top, heights[at(a), at(b)])
                for u in range(max(a - 1, 0), min(a + 2, nx)):
                    for v in range(max(b - 1, 0), min(b + 2, ny)):
                        if left[at(u), at(v)]:
                            queue[at(count), 0], queue[at(count), 1] = u, v
                            left[at(u), at(v)], count = False, count + 1
            if max(last - i, high - low) < widest:
                for n in range(count):
                    out[queue[n, 0], queue[n, 1]] = top
    return out
