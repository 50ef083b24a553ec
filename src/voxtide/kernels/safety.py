"""The counting behind the safety scores. Arrays are (X, Y, Z) or (X, Y), and lengths are in voxels.

A voxel's outcome is `3 * truth + prediction`, of the states, or `LEFT_OUT`.
"""

import math

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8, Bool
from voxtide.kernels.jit import inline, kernel, routine

FREE, OCCUPIED = 1, 2
LEFT_OUT = 9
OUTCOMES = 10
_DIRECTIONS = ((1, 0), (0, 1), (1, 1), (1, -1))


@routine
def count_outcomes(now: U8, before: U8, before_from_now: F64, rings: I64, counts: I64) -> None:
    """Add to `counts[ring, outcome now, outcome before]`, read at the centre of each voxel.

    `before_from_now` maps cells to cells. A centre outside the earlier grid was `LEFT_OUT`.
    Places are in fixed point, so that climbing a column takes three additions and three shifts.
    """
    m, one = before_from_now, float(1 << 32)
    bx, by, bz = before.shape
    dx, dy, dz = int(m[0, 2] * one), int(m[1, 2] * one), int(m[2, 2] * one)
    for x in range(now.shape[0]):
        for y in range(now.shape[1]):
            ring = np.uint64(rings[x, y])
            px = int((m[0, 0] * (x + 0.5) + m[0, 1] * (y + 0.5) + m[0, 2] * 0.5 + m[0, 3]) * one)
            py = int((m[1, 0] * (x + 0.5) + m[1, 1] * (y + 0.5) + m[1, 2] * 0.5 + m[1, 3]) * one)
            pz = int((m[2, 0] * (x + 0.5) + m[2, 1] * (y + 0.5) + m[2, 2] * 0.5 + m[2, 3]) * one)
            for z in range(now.shape[2]):
                i, j, k = np.uint64(px >> 32), np.uint64(py >> 32), np.uint64(pz >> 32)
                earlier = np.uint8(LEFT_OUT)
                if i < np.uint64(bx) and j < np.uint64(by) and k < np.uint64(bz):
                    earlier = before[i, j, k]
                counts[ring, now[x, y, z], earlier] += 1
                px, py, pz = px + dx, py + dy, pz + dz


@routine
def count_probabilities(outcome: U8, probability: F32, sums: F64) -> int:
    """Add to `sums[bin, truly occupied]` the voxels, their probabilities and the squares of those.

    Arrays are flat, and NaN is no claim. Returns how many values lie outside 0 to 1.
    """
    bins, strays = len(sums), 0
    for cell in range(len(outcome)):
        p = np.float64(probability[cell])
        if p < 0 or p > 1:
            strays += 1
        elif 3 * FREE <= outcome[cell] < LEFT_OUT and not math.isnan(p):
            slot = min(int(p * bins + 1e-6), bins - 1)  # as a float32, 0.35 is under 0.35
            occupied = int(outcome[cell] >= 3 * OCCUPIED)
            sums[slot, occupied, 0] += 1
            sums[slot, occupied, 1] += p
            sums[slot, occupied, 2] += p * p
    return strays


@kernel
def spread(values: F64) -> None:
    """Give each NaN the value nearest to it in steps along x and y, by a sweep each way."""
    nx, ny = values.shape
    steps = np.where(np.isnan(values), nx + ny, 0)
    for way in (1, -1):
        for x in range(nx) if way > 0 else range(nx - 1, -1, -1):
            for y in range(ny) if way > 0 else range(ny - 1, -1, -1):
                if 0 <= x - way < nx and steps[x - way, y] + 1 < steps[x, y]:
                    steps[x, y], values[x, y] = steps[x - way, y] + 1, values[x - way, y]
                if 0 <= y - way < ny and steps[x, y - way] + 1 < steps[x, y]:
                    steps[x, y], values[x, y] = steps[x, y - way] + 1, values[x, y - way]


@routine
def sort_surfaces(outcome: U8, classes: U8, is_ground: Bool, ground_layer: I64, others: I64) -> int:
    """Find the top of each column's lowest stack of ground, or -1, and list the other surfaces.

    `outcome` and `classes` are (columns, Z). Returns how many flat indices went into `others`.
    """
    count, (columns, nz) = 0, outcome.shape
    for column in range(columns):
        layer = -1
        for z in range(nz):
            if 3 * OCCUPIED <= outcome[column, z] < LEFT_OUT:
                if not is_ground[classes[column, z]]:
                    others[count] = column * nz + z
                    count += 1
                elif layer < 0 or layer == z - 1:
                    layer = z
        ground_layer[column] = layer
    return count


@routine
def paint_corridor(path: F64, half_width: float, corridor: Bool) -> None:
    """Mark the columns whose centres lie beside an (N, 2) path, or near one of its bends."""
    nx, ny = corridor.shape
    for leg in range(len(path) - 1):
        ax, ay, bx, by = path[leg, 0], path[leg, 1], path[leg + 1, 0], path[leg + 1, 1]
        length = math.hypot(bx - ax, by - ay)
        ux, uy = (bx - ax) / length, (by - ay) / length
        x0, x1 = int(min(ax, bx) - half_width), int(max(ax, bx) + half_width) + 1
        y0, y1 = int(min(ay, by) - half_width), int(max(ay, by) + half_width) + 1
        for x in range(max(x0, 0), min(x1, nx)):
            for y in range(max(y0, 0), min(y1, ny)):
                rx, ry = x + 0.5 - ax, y + 0.5 - ay
                beside = 0 <= rx * ux + ry * uy <= length and abs(ry * ux - rx * uy) <= half_width
                if beside or (leg > 0 and rx * rx + ry * ry <= half_width * half_width):
                    corridor[x, y] = True


@inline
def _run(
    solid: Bool, state: U8, cell: tuple[int, int, int], step: tuple[int, int, int], most: int
) -> tuple[int, bool]:
    """Return the length of the solid run through a cell, and whether both its ends are free.

    Counting stops once the run is longer than `most`.
    """
    length, free = 1, True
    nx, ny, nz = solid.shape
    for way in (1, -1):
        x, y, z = cell
        while length <= most:
            x, y, z = x + way * step[0], y + way * step[1], z + way * step[2]
            if not (0 <= x < nx and 0 <= y < ny and 0 <= z < nz):
                free = False
                break
            if not solid[x, y, z]:
                free = free and state[x, y, z] == FREE
                break
            length += 1
    return length, free


@inline
def _alone(solid: Bool, cell: tuple[int, int, int], reach: int) -> bool:
    """Return whether the level square ring at `reach` around a cell holds nothing solid."""
    x, y, z = cell
    for i in range(max(x - reach, 0), min(x + reach + 1, solid.shape[0])):
        for j in range(max(y - reach, 0), min(y + reach + 1, solid.shape[1])):
            if max(abs(i - x), abs(j - y)) == reach and solid[i, j, z]:
                return False
    return True


@routine
def mark_thin(
    solid: Bool, state: U8, cells: I64, wide: int, tall: int, poles: Bool, railings: Bool
) -> None:
    """Mark which flat `cells` belong to a pole or a railing, by the solid runs through them.

    A pole is at most `wide` across in all four level directions, at least `tall`, and alone,
    unlike a strand of a hedge. A railing is at most `tall`, long in one direction, and narrow
    with free space on both sides in two: the corner of a box is narrow in one, and behind a
    scanned shell nothing is free.
    """
    _, ny, nz = solid.shape
    for index in range(len(cells)):
        column, z = divmod(cells[index], nz)
        cell = (column // ny, column % ny, z)
        narrow = clear = 0
        for dx, dy in _DIRECTIONS:
            length, free = _run(solid, state, cell, (dx, dy, 0), wide)
            narrow += length <= wide
            clear += length <= wide and free
        if narrow == 4 or clear >= 2:
            height, _ = _run(solid, state, cell, (0, 0, 1), tall)
            poles[index] = narrow == 4 and height >= tall and _alone(solid, cell, wide)
            railings[index] = narrow < 4 and height <= tall
