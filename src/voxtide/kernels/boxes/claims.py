"""Find the returns around each box, and the box that each return is deepest in."""

import numpy as np
from numpy.typing import NDArray

from voxtide.core.arrays import F32, F64, I64
from voxtide.kernels.jit import kernel

I32 = NDArray[np.int32]
SIDE = 128
BELOW_M = 0.6
"""How far under a box the road may be."""


@kernel
def gather(
    points: F32, box_from_scan: F64, reach_m: F64, cells: I64, corner_m: F64, cell_m: float
) -> tuple[I64, I32, F32]:
    """Return, box after box, the returns within (B, 3) `reach_m` of its centre along its axes.

    They come as each box's first row, the rows' indices into (3, N) `points`, and their (rows, 3)
    places in the box's frame. `cells` are the (B, 4) least x, y and greatest x, y that each covers
    on a square grid. Only the returns in covered cells are sorted into it, so most cost one look.
    """
    ends = np.zeros(SIDE * SIDE + 1, np.int32)
    covered = np.zeros(SIDE * SIDE + 1, np.bool_)
    for box in range(len(cells)):
        for x in range(cells[box, 0], cells[box, 2] + 1):
            covered[x * SIDE + cells[box, 1] : x * SIDE + cells[box, 3] + 1] = True
    homes, near = np.empty(points.shape[1], np.int32), np.empty(points.shape[1], np.int32)
    count, per_m = 0, 1 / cell_m
    for point in range(points.shape[1]):
        u, v = (points[0, point] - corner_m[0]) * per_m, (points[1, point] - corner_m[1]) * per_m
        home = int(u) * SIDE + int(v) if 0 <= u < SIDE and 0 <= v < SIDE else SIDE * SIDE
        if covered[home]:
            homes[count], near[count] = home, point
            ends[home] += 1
            count += 1
    for cell in range(1, len(ends)):
        ends[cell] += ends[cell - 1]
    ordered = np.empty(count, np.int32)
    for row in range(count):  # which turns each cell's end into its start
        ends[homes[row]] -= 1
        ordered[ends[homes[row]]] = near[row]
    most = 1
    for box in range(len(cells)):
        for x in range(cells[box, 0], cells[box, 2] + 1):
            most += ends[x * SIDE + cells[box, 3] + 1] - ends[x * SIDE + cells[box, 1]]
    starts, count = np.zeros(len(cells) + 1, np.int64), 0
    indices, local = np.empty(most, np.int32), np.empty((most, 3), np.float32)
    for box in range(len(cells)):
        m = box_from_scan[box]
        for x in range(cells[box, 0], cells[box, 2] + 1):
            for row in range(ends[x * SIDE + cells[box, 1]], ends[x * SIDE + cells[box, 3] + 1]):
                indices[count] = point = ordered[row]
                a, b, c, is_near = points[0, point], points[1, point], points[2, point], True
                for axis in range(3):
                    local[count, axis] = (
                        m[axis, 0] * a + m[axis, 1] * b + m[axis, 2] * c + m[axis, 3]
                    )
                    is_near &= abs(local[count, axis]) < reach_m[box, axis]
                count += is_near
        starts[box + 1] = count
    return starts, indices, local


@kernel
def deepest(starts: I64, indices: I32, local: F32, half_m: F64, held_m: F64, count: int) -> I32:
    """Return for each of `count` returns the box that it is deepest in, or -1.

    A box holds what is within `held_m` of its centre, or just under it.
    """
    holders, depths_m = np.full(count, -1, np.int32), np.empty(count, np.float32)
    for box in range(len(half_m)):
        for row in range(starts[box], starts[box + 1]):
            x, y, z, point = abs(local[row, 0]), abs(local[row, 1]), local[row, 2], indices[row]
            is_level = -half_m[box, 2] - BELOW_M < z < held_m[box, 2]
            if is_level and x < held_m[box, 0] and y < held_m[box, 1]:
                depth_m = min(half_m[box, 0] - x, half_m[box, 1] - y, half_m[box, 2] - abs(z))
                if holders[point] < 0 or depth_m > depths_m[point]:
                    holders[point], depths_m[point] = box, depth_m
    return holders
