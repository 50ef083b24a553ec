"""What one picture's depth says of each voxel of a grid."""

import numpy as np

from voxtide.core.arrays import F32, F64, U8, Array
from voxtide.kernels.jit import inline, kernel

COVER, SEEN, THROUGH, AREA, PASSING, HEIGHT, SQUARES, CLASS_LEAD = range(8)
"""A voxel's weighted sums. Each picture adds its weight to `SEEN` if it has a view of the voxel,
to `THROUGH` if it sees past all of it, and to `COVER` by the surface that it finds there."""
PASSED, BLOCKED, FOUND = 1, 2, 4
"""A picture sees past all of a voxel; looks its way and does not; finds a surface in it."""


@kernel
def add_surfaces(
    points: F32,
    classes: U8,
    lasting: int,
    cell_from_camera: F64,
    trust: F64,
    sums: F32,
    winners: U8,
    areas: F32,
) -> None:
    """Add (N, 4) points, each with its area in m^2, to `sums` and, in voxel faces, to `areas`.

    Those past the first `lasting` are `PASSING`.
    `winners` holds each voxel's class by Boyer and Moore's running majority; 255 has no vote.
    """
    m, (nx, ny, nz) = cell_from_camera, areas.shape
    faces_per_m2 = m[0, 0] ** 2 + m[0, 1] ** 2 + m[0, 2] ** 2
    for n in range(len(points)):
        a, b, c, area = points[n, 0], points[n, 1], points[n, 2], points[n, 3] * faces_per_m2
        x = m[0, 0] * a + m[0, 1] * b + m[0, 2] * c + m[0, 3]
        y = m[1, 0] * a + m[1, 1] * b + m[1, 2] * c + m[1, 3]
        z = m[2, 0] * a + m[2, 1] * b + m[2, 2] * c + m[2, 3]
        if not (0 <= x < nx and 0 <= y < ny and 0 <= z < nz):
            continue
        cell, up = (int(x), int(y), int(z)), z - int(z)
        areas[cell] += area
        own, weight = sums[cell], area / (trust[0] + trust[1] * c**4)
        own[AREA] += weight
        own[PASSING] += weight * (n >= lasting)
        own[HEIGHT] += weight * up
        own[SQUARES] += weight * up * up
        if classes[n] != 255:
            own[CLASS_LEAD] += weight if classes[n] == winners[cell] else -weight
            if own[CLASS_LEAD] < 0:
                own[CLASS_LEAD], winners[cell] = -own[CLASS_LEAD], classes[n]


@kernel
def least_in_squares(clear: Array, levels: int) -> Array:
    """Return (levels, H, W): the least in the square of side 2^level from each pixel on."""
    height, width = clear.shape
    least = np.zeros((levels, height, width), clear.dtype)
    for v in range(height):
        for u in range(width):
            least[0, v, u] = clear[v, u]
    for level in range(1, levels):
        half = 1 << (level - 1)
        for v in range(height - half):
            above, below, out = least[level - 1, v], least[level - 1, v + half], least[level, v]
            above_right, below_right = above[half:], below[half:]
            for u in range(width - half):
                out[u] = min(min(above[u], above_right[u]), min(below[u], below_right[u]))
    return least


@kernel
def add_view(
    least: Array, image_from_cell: F64, trust: F64, doubt: float, areas: F32, sums: F32, flags: U8
) -> None:
    """Add a picture's votes to `sums`, empty `areas`, and set each voxel's bits in `flags`.

    `least` is `least_in_squares` of the depth up to which each pixel is clear, in the matrix's
    unit, and pixels' corners are whole numbers. A vote weighs 1 / (trust[0] + trust[1] * depth^4).
    The picture has a view of a voxel up to `doubt`, in inverse depth, past what is clear.
    """
    m, (nx, ny, nz), (_, height, width) = image_from_cell, areas.shape, least.shape
    corners = np.empty((3, 8))
    for k in range(8):
        for row in range(3):
            corners[row, k] = m[row, 0] * ((k & 1) - 0.5) + m[row, 1] * ((k >> 1 & 1) - 0.5)
            corners[row, k] += m[row, 2] * ((k >> 2) - 0.5)
    deep = corners[2].max()
    for x in range(nx):
        for y in range(ny):
            a0 = m[0, 0] * (x + 0.5) + m[0, 1] * (y + 0.5) + m[0, 2] / 2 + m[0, 3]
            b0 = m[1, 0] * (x + 0.5) + m[1, 1] * (y + 0.5) + m[1, 2] / 2 + m[1, 3]
            d0 = m[2, 0] * (x + 0.5) + m[2, 1] * (y + 0.5) + m[2, 2] / 2 + m[2, 3]
            if max(d0, d0 + m[2, 2] * nz) <= -deep:
                continue
            for z in range(nz):
                a, b, d = a0 + m[0, 2] * z, b0 + m[1, 2] * z, d0 + m[2, 2] * z
                area = areas[x, y, z]
                if area == 0 and not (0 <= a < width * d and 0 <= b < height * d):
                    continue
                clear = least[0, int(b / d), int(a / d)] if area == 0 else 0
                if area == 0 and d > clear * (1 + doubt * clear) + deep * (clear > 0):
                    flags[x, y, z] |= BLOCKED
                    continue
                weight = 1 / (trust[0] + trust[1] * d**4)
                sums[x, y, z, SEEN] += weight
                sums[x, y, z, COVER] += weight * min(area, 1)
                if area > 0:
                    areas[x, y, z] = 0
                    flags[x, y, z] |= BLOCKED | FOUND
                elif clear <= d + deep:
                    flags[x, y, z] |= BLOCKED
                elif d > deep:
                    flag = _look_past(least, corners, a, b, d, d + deep)
                    flags[x, y, z] |= flag
                    sums[x, y, z, THROUGH] += weight * (flag == PASSED)


@inline
def _look_past(least: Array, corners: F64, a: float, b: float, d: float, far: float) -> int:
    """Test the box round a voxel's corners. One that is clear but cut by the edge gives 0."""
    levels, height, width = least.shape
    left, right, top, bottom = np.inf, -np.inf, np.inf, -np.inf
    for k in range(8):
        scale = 1 / (d + corners[2, k])
        u, v = (a + corners[0, k]) * scale, (b + corners[1, k]) * scale
        left, right, top, bottom = min(left, u), max(right, u), min(top, v), max(bottom, v)
    u0, u1 = int(max(left, 0)), int(min(right + 1, width))
    v0, v1 = int(max(top, 0)), int(min(bottom + 1, height))
    level = 0
    while level + 1 < levels and 2 << level <= min(u1 - u0, v1 - v0):
        level += 1
    side = 1 << level
    for i in range(v0, v1, side):
        for j in range(u0, u1, side):
            if least[level, min(i, v1 - side), min(j, u1 - side)] <= far:
                return BLOCKED
    return PASSED if left >= 0 and top >= 0 and right < width and bottom < height else 0
