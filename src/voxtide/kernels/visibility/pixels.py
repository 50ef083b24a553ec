"""Where points fall in a picture, and what an image mask says of them.

Any lens is one table of pixels over the stereographic plane, on which a direction (x, y, z) of
length r lies at (x, y) / (r + z). That plane holds a fisheye's view as smoothly as a pinhole's.
"""

import math
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8, Bool
from voxtide.kernels.bits import at
from voxtide.kernels.jit import f32, inline, kernel


class Chart(NamedTuple):
    pixels: F32
    """(n, n, 2) columns and rows, by x and y on the plane; NaN where the lens sees nothing."""
    reach: float
    """The table runs from minus this to this."""


@kernel
def project(chart: Chart, camera_from_points: F64, points: F32) -> tuple[I64, F32]:
    """Return the M of (3, N) points that are on the chart, and their (M, 3) column, row, range."""
    count, last, m = points.shape[1], len(chart.pixels) - 1, camera_from_points.astype(np.float32)
    scale, middle = f32(last / 2 / chart.reach), f32(last / 2)
    us, vs, ranges = np.empty_like(points[0]), np.empty_like(points[0]), np.empty_like(points[0])
    for i in range(count):
        px, py, pz = points[0, i], points[1, i], points[2, i]
        x = m[0, 0] * px + m[0, 1] * py + m[0, 2] * pz + m[0, 3]
        y = m[1, 0] * px + m[1, 1] * py + m[1, 2] * pz + m[1, 3]
        z = m[2, 0] * px + m[2, 1] * py + m[2, 2] * pz + m[2, 3]
        length = f32(math.sqrt(x * x + y * y + z * z))
        factor = scale / (length + z)
        us[i], vs[i], ranges[i] = x * factor + middle, y * factor + middle, length
    which, found, kept, table = (
        np.empty(count, np.int64),
        np.empty((count, 3), np.float32),
        0,
        chart.pixels,
    )
    for i in range(count):
        if 0 <= us[i] < last and 0 <= vs[i] < last:
            u, v = int(us[i]), int(vs[i])
            du, dv = us[i] - u, vs[i] - v
            for axis in range(2):
                a, b = table[at(u), at(v), axis], table[at(u), at(v + 1), axis]
                c, d = table[at(u + 1), at(v), axis], table[at(u + 1), at(v + 1), axis]
                found[kept, axis] = (a + dv * (b - a)) * (1 - du) + (c + dv * (d - c)) * du
            which[kept], found[kept, 2] = i, ranges[i]
            kept += not math.isnan(found[kept, 0])
    return which[:kept], found[:kept]


@kernel
def plain_classes(mask: U8, found: F32, border: int, none: int) -> U8:
    """Return the mask at each place, or `none` off it or within `border` pixels of an edge."""
    height, width = mask.shape
    classes = np.full(len(found), none, np.uint8)
    for i in range(len(found)):
        column, row = math.floor(found[i, 0] + 0.5), math.floor(found[i, 1] + 0.5)
        if 0 <= column < width and 0 <= row < height:
            value, plain = mask[at(row), at(column)], True
            for r in (max(row - border, 0), row, min(row + border, height - 1)):
                for c in (max(column - border, 0), column, min(column + border, width - 1)):
                    plain &= mask[at(r), at(c)] == value
            if plain:
                classes[i] = value
    return classes


@inline
def _cell(pixel: float, cell_px: float, reach: int) -> int:
    return math.floor(pixel / cell_px) + reach


@kernel
def nearest_around(
    found: F32, hides: Bool, size: tuple[int, int], cell_px: float, reach: int
) -> F32:
    """Return for each place the least range among those that `hides`, up to `reach` cells away."""
    rows, columns = _cell(size[0], cell_px, 2 * reach) + 1, _cell(size[1], cell_px, 2 * reach) + 1
    least, cells = np.full((rows, columns), np.inf, np.float32), np.full(len(found), -1)
    for i in range(len(found)):
        column, row = _cell(found[i, 0], cell_px, reach), _cell(found[i, 1], cell_px, reach)
        if 0 <= column < columns and 0 <= row < rows:
            cells[i] = row * columns + column
            if hides[i]:
                least[row, column] = min(least[row, column], found[i, 2])
    for _ in range(2):  # along the rows, then along the columns
        spread = least.copy()
        for row in range(len(least)):
            for other in range(max(row - reach, 0), min(row + reach + 1, len(least))):
                for column in range(least.shape[1]):
                    spread[row, column] = min(spread[row, column], least[other, column])
        least = spread.T.copy()
    flat, nearest = least.ravel(), np.zeros(len(found), np.float32)
    for i in range(len(found)):
        if cells[i] >= 0:
            nearest[i] = flat[cells[i]]
    return nearest


@kernel
def shows(mask: U8, ids: U8, none: int, boxes: I64, wanted: U8) -> tuple[Bool, Bool]:
    """Return which boxes hold a pixel whose `ids` is their `wanted`, and which others hold `none`.

    Boxes are (N, 4): the first column and row, and the last. Off the mask counts as `none`.
    """
    height, width = mask.shape
    agrees, unsure = np.zeros(len(boxes), np.bool_), np.zeros(len(boxes), np.bool_)
    for i in range(len(boxes)):
        left, top, right, bottom = boxes[i, 0], boxes[i, 1], boxes[i, 2], boxes[i, 3]
        agree, doubt = False, left < 0 or top < 0 or right >= width or bottom >= height
        for row in range(max(top, 0), min(bottom + 1, height)):
            for column in range(max(left, 0), min(right + 1, width)):
                value = ids[mask[at(row), at(column)]]
                agree |= value == wanted[i]
                doubt |= value == none
            if agree:
                break
        agrees[i], unsure[i] = agree, doubt
    return agrees, unsure
