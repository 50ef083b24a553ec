"""A sweep's beams by direction, to ask whether they passed through a remembered return.

Crossing a voxel proves little: the beam may have passed beside a pole or above the road. So an
obstacle is cleared only by the beams at its own place.
"""

import math
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F64, Array
from voxtide.kernels.bits import at, count_ones
from voxtide.kernels.jit import f32, i32, inline, kernel, routine
from voxtide.kernels.window import INVALID

_HALF_TURN = 720  # pixels; a quarter of a degree each
_PER_RAD = _HALF_TURN / math.pi
_WIDTH, _HEIGHT = 2 * _HALF_TURN + 4, _HALF_TURN + 10  # with a rim, so every beam has neighbours
_PER_VOXEL = 64
_RING_GAP, _BESIDE = 10, 6  # pixels; how far to look for the next ring, and to each side
_FAR = 0x7FFFFE
EMPTY = 0x7FFFFFFF
"""No beam. A beam is its depth, then its row and column in 16ths of a pixel."""
SKIMMED, MISSED, GRAZED, PIERCED = range(4)
"""Beams that passed a point: all may have skimmed the road; none came close; one did; or one did
on each side, so that even a pole could not have stood between them."""


@inline
def _angle(opposite: float, adjacent: float) -> float:
    """Return about atan(opposite / adjacent), in pixels, for two lengths. Monotonic and smooth."""
    u = (opposite - adjacent) / (opposite + adjacent + f32(1e-20))
    return f32(_PER_RAD) * (f32(math.pi / 4) + u * (f32(0.9724) - f32(0.187) * u * u))


@inline
def project(x: float, y: float, z: float) -> tuple[float, float, float]:
    """Return the row, column and depth of a float32 offset from the sensor."""
    level = np.sqrt(x * x + y * y)
    up, around = _angle(abs(z), level), _angle(abs(y), abs(x))
    around = around if x >= 0 else f32(_HALF_TURN) - around
    row = f32(_HEIGHT // 2) + (up if z >= 0 else -up)
    column = f32(_WIDTH // 2) + (around if y >= 0 else -around)
    return row, column, np.sqrt(level * level + z * z)


class DepthImage(NamedTuple):
    beams: Array
    """int32: the nearest beam in each pixel."""
    nearest: Array
    """int32: the nearest of the 3 x 3 pixels around. Odd if none of them is level or above."""
    rows: Array
    """The first and last row in use, which the next sweep wipes."""


def blank_image() -> DepthImage:
    """Return an image with no beams."""
    beams = np.full(_WIDTH * _HEIGHT, EMPTY, np.int32)
    return DepthImage(beams, beams.copy(), np.zeros(2, np.int64))


@inline
def pixel_at(row: float, column: float) -> int:
    """Return the flat index of a pixel."""
    return i32(i32(row) * _WIDTH + i32(column))


@inline
def as_beam(depth: float) -> int:
    """Return a depth in voxels as a number that compares with the image's pixels."""
    return i32(min(depth * f32(_PER_VOXEL), f32(_FAR))) << 8


@kernel
def draw_beams(origin: F64, ends: F64, kinds: Array, image: DepthImage) -> None:
    """Redraw the image from one sweep."""
    beams, nearest = image.beams, image.nearest
    for pixel in range(image.rows[0] * _WIDTH, (image.rows[1] + 1) * _WIDTH):
        beams[at(pixel)] = nearest[at(pixel)] = EMPTY
    pixels, values = np.empty(len(kinds), np.int32), np.empty(len(kinds), np.int32)
    xs, ys, zs, ox, oy, oz = ends[0], ends[1], ends[2], origin[0], origin[1], origin[2]
    for i in range(len(kinds)):
        row, column, depth = project(f32(xs[i] - ox), f32(ys[i] - oy), f32(zs[i] - oz))
        within = (i32(row * f32(16)) & 15) << 4 | i32(column * f32(16)) & 15
        pixels[i] = pixel_at(row, column) if kinds[i] != INVALID else _WIDTH * _HEIGHT // 2
        values[i] = as_beam(depth) | within if kinds[i] != INVALID else EMPTY
    low = high = _WIDTH * _HEIGHT // 2
    for i in range(len(kinds)):
        beams[at(pixels[i])] = min(beams[at(pixels[i])], values[i])
        low, high = min(low, pixels[i]), max(high, pixels[i])

    image.rows[0], image.rows[1] = low // _WIDTH - 1, high // _WIDTH + 1
    for line in range(image.rows[0], image.rows[1] + 1):  # the turn's two ends are neighbours
        for first in range(line * _WIDTH + 1, line * _WIDTH + 3):
            last = first + 2 * _HALF_TURN
            beams[first] = beams[last] = min(beams[first], beams[last])
    for pixel in range(image.rows[0] * _WIDTH, (image.rows[1] + 1) * _WIDTH):
        upper = min(_nearest_of_three(beams, pixel), _nearest_of_three(beams, pixel + _WIDTH))
        around = min(upper, _nearest_of_three(beams, pixel - _WIDTH))
        nearest[at(pixel)] = around & -2 | (upper == EMPTY)


@inline
def _nearest_of_three(beams: Array, pixel: int) -> int:
    return min(beams[at(pixel - 1)], beams[at(pixel)], beams[at(pixel + 1)])  # type: ignore[no-any-return]


@routine
def judge_pass(
    beams: Array, x: float, y: float, z: float, drop: float, near: float
) -> tuple[bool, int]:
    """Return whether beams passed both over and under the point at this offset, and how closely.

    The point is the highest return of its place, so one ring of beams above it or well below it
    proves nothing: it may be a railing. Below the sensor a beam must also end `drop` lower than
    the point, or it may just have skimmed the road.
    """
    row, column, depth = project(x, y, z)
    near, behind = near * _PER_RAD / depth, as_beam(depth)
    level = max(0.2 * near, 1 / 16)
    over = under = sank = left = right = False
    for down in range(-2, 3):
        for along in range(-1, 2):
            beam = beams[at(pixel_at(row, column) + down * _WIDTH + along)]
            if beam == EMPTY or beam <= behind:
                continue
            above = int(row) + down + ((beam >> 4 & 15) + 0.5) / 16 - row
            aside = int(column) + along + ((beam & 15) + 0.5) / 16 - column
            end_z = (beam >> 8) / _PER_VOXEL * (z / depth + above * (1 / _PER_RAD))
            sinks = (z >= -drop) | (end_z <= z - drop)
            close = sinks & (-near <= above) & (above <= level) & (abs(aside) <= near)
            over, under = over | (above > 0), under | (above <= 0)
            sank |= sinks & (abs(down) < 2)
            left, right = left | close & (aside > 0), right | close & (aside <= 0)
    return over & under, PIERCED if left & right else GRAZED if left | right else int(sank)


@routine
def rings_pass(beams: Array, x: float, y: float, z: float, beyond: float, beside: float) -> float:
    """Return the gap between the beams of the nearest rings over and under the point at this
    offset, if all end `beyond` it as far as `beside` to each side. Otherwise it is infinite."""
    row, column, depth = project(x, y, z)
    behind, reach = as_beam(depth + beyond), min(int(beside * _PER_RAD / depth) + 1, _BESIDE)
    first, last = max(int(column) - reach, 0), min(int(column) + reach + 1, _WIDTH)
    fewest = last - first
    for way in (1, -1):
        count = met = 0
        for steps in range(_RING_GAP):
            line, before = int(row) + way * steps, count
            if not 0 <= line < _HEIGHT:
                break
            for along in range(first, last):
                if beams[at(line * _WIDTH + along)] < behind:
                    return math.inf
                met |= int(beams[at(line * _WIDTH + along)] != EMPTY) << along - first
            count = count_ones(met)
            if before > 1 or (count > 1 and steps > 1):  # a ring may lie across two rows
                break
        fewest = min(fewest, count)
    return (last - first) / fewest * depth / _PER_RAD if fewest > 1 else math.inf


@routine
def is_sparse(image: DepthImage) -> bool:
    """Return whether, in a sample of the directions that have beams, many lie between rings."""
    covered = spanned = 0
    for column in range(2, _WIDTH, 45):
        first = last = -1
        for line in range(image.rows[0], image.rows[1] + 1):
            if image.nearest[at(line * _WIDTH + column)] != EMPTY:
                covered, first, last = covered + 1, line if first < 0 else first, line
        spanned += last - first + 1 if first >= 0 else 0
    return covered < 0.85 * spanned
