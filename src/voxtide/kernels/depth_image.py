"""A sweep's beams by direction, to ask whether they passed through a remembered return.

Crossing a voxel proves little: the beam may have passed beside a pole or above the road. So an
obstacle is cleared only by the beams at its own place.
"""

import math
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F64, Array
from voxtide.kernels.bits import at
from voxtide.kernels.jit import inline, kernel
from voxtide.kernels.window import INVALID

_PER_RAD = 230.0  # pixels; a quarter of a degree each
_HALF_TURN = math.ceil(math.pi * _PER_RAD)
WIDTH, HEIGHT = 2 * _HALF_TURN + 4, _HALF_TURN + 6
_SUB = 16  # a beam's place within its pixel
_FAR = 0x7FFFFF
EMPTY = 0x7FFFFFFF
"""A pixel is the nearest beam in it: its depth, then its row and column within the pixel."""


class Clearing(NamedTuple):
    """When beams count as having passed through a return, in voxels."""

    beyond: float
    """Every beam around it ends at least this far behind it."""
    near: float
    """One of them passes this close."""
    drop: float
    """If that one passes above it, the beam ends this much lower, so it did not just skim it."""


@inline
def _angle(opposite: float, adjacent: float) -> float:
    """Return about atan(opposite / adjacent), in pixels, for two lengths. Monotonic and smooth."""
    u = (opposite - adjacent) / (opposite + adjacent + np.float32(1e-20))
    return np.float32(_PER_RAD) * (
        np.float32(math.pi / 4) + u * (np.float32(0.9724) - np.float32(0.187) * u * u)
    )


@inline
def _project(x: float, y: float, z: float) -> tuple[float, float, float]:
    """Return the row, column and depth of a float32 offset from the sensor."""
    level = np.sqrt(x * x + y * y)
    up, around = _angle(abs(z), level), _angle(abs(y), abs(x))
    around = around if x >= 0 else np.float32(math.pi * _PER_RAD) - around
    row = np.float32(HEIGHT // 2) + (up if z >= 0 else -up)
    column = np.float32(WIDTH // 2) + (around if y >= 0 else -around)
    return row, column, np.sqrt(level * level + z * z)


@kernel
def draw_beams(origin: F64, ends: F64, kinds: Array, image: Array, rows: Array) -> None:
    """Redraw the int32 `image`. `rows` holds the first and last row drawn, to wipe next time."""
    for pixel in range(rows[0] * WIDTH, (rows[1] + 1) * WIDTH):
        image[at(pixel)] = EMPTY
    pixels, beams = np.empty(len(kinds), np.int32), np.empty(len(kinds), np.int32)
    xs, ys, zs, ox, oy, oz = ends[0], ends[1], ends[2], origin[0], origin[1], origin[2]
    for i in range(len(kinds)):
        row, column, depth = _project(
            np.float32(xs[i] - ox), np.float32(ys[i] - oy), np.float32(zs[i] - oz)
        )
        r, c = np.int32(row * np.float32(_SUB)), np.int32(column * np.float32(_SUB))
        valid = kinds[i] != INVALID
        beam = np.int32(min(depth * np.float32(64), np.float32(_FAR - 1))) << 8 | (r & 15) << 4 | c & 15
        pixels[i] = (r >> 4) * WIDTH + (c >> 4)
        beams[i] = beam if valid else EMPTY
    low, high = HEIGHT * WIDTH, 0
    for i in range(len(kinds)):
        pixel = pixels[i]
        image[at(pixel)] = min(image[at(pixel)], beams[i])
        low, high = min(low, pixel), max(high, pixel)
    rows[0], rows[1] = low // WIDTH, high // WIDTH


@inline
def seen_through(image: Array, x: float, y: float, z: float, rule: Clearing, near: float) -> bool:
    """Return whether the beams passed through the point at this float32 offset from the sensor."""
    row, column, depth = _project(x, y, z)
    centre = int(row) * WIDTH + int(column)
    nearest = EMPTY
    for dr in (-WIDTH, 0, WIDTH):
        for dc in (-1, 0, 1):
            nearest = min(nearest, image[at(centre + dr + dc)])
    if nearest == EMPTY or (nearest >> 8) < 64 * (depth + rule.beyond):
        return False
    reach = near * _PER_RAD / depth
    for dr in range(-1, 2):
        for dc in range(-1, 2):
            beam = image[at(centre + dr * WIDTH + dc)]
            above = int(row) + dr + ((beam >> 4 & 15) + 0.5) / _SUB - row
            aside = int(column) + dc + ((beam & 15) + 0.5) / _SUB - column
            if beam != EMPTY and above * above + aside * aside <= reach * reach:
                end = (beam >> 8) / 64 * (z / depth + above / _PER_RAD)
                if z >= 0 or end <= z - rule.drop:
                    return True
    return False
