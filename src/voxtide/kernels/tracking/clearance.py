"""How far one sweep saw in each direction, and what that says of another's returns."""

from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F32, F64, U8, Array, Bool
from voxtide.kernels.bits import at
from voxtide.kernels.depth_image import project
from voxtide.kernels.jit import f32, i32, inline, kernel, routine
from voxtide.kernels.tracking.cells import Cells, gap_to

UNSEEN, VOID, PASSED, HELD = range(4)
"""What a sweep says of a place: nothing; its beams that way never came back; beams over and under
it ended well behind it; or it too has a return there."""

_WIDTH = 1456  # a turn in quarters of a degree, and a rim
_RING_GAP = 10  # rows from one ring to the next, at most
_NONE, _SMOOTH_M = 1e6, 0.05
_BEHIND_M, _VOID_RANGE_M = 0.25, 40.0
_BLUR_PER_M = 0.004  # what an error of a quarter of a degree adds to a pose's


class Clearance(NamedTuple):
    sensor_from_scan: F32
    top: int
    """The first row."""
    depths: F32
    """(rows, columns) the nearest return in each pixel."""
    clear: F32
    """The nearest of the beams around each pixel. Negative unless some are over and some under."""


@inline
def _look(m: F32, x: float, y: float, z: float) -> tuple[int, int, float]:
    row, column, depth = project(
        m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3],
        m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3],
        m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3],
    )
    return i32(row), i32(column) + 4, depth


@kernel
def _between_rings(depths: F32) -> F32:
    """Return the nearest of each pixel's own beams, and those of the rings over and under it."""
    rows = len(depths)
    wide, clear = np.full_like(depths, _NONE), np.empty_like(depths)
    for row in range(rows):
        line, out = depths[row], wide[row]
        for c in range(_WIDTH - 8):
            left, right = min(line[c + 2], line[c + 3]), min(line[c + 5], line[c + 6])
            left = left if left < _NONE else min(line[c], line[c + 1])  # for sparse beams
            right = right if right < _NONE else min(line[c + 7], line[c + 8])
            out[c + 4] = min(left, line[c + 4], right)
    last, ages = np.full(_WIDTH, _NONE, np.float32), np.zeros(_WIDTH, np.int32)
    for row in range(rows):
        line, out = wide[row], clear[row]
        for c in range(_WIDTH):
            out[c] = last[c] if ages[c] < _RING_GAP else f32(_NONE)
            ages[c] = 0 if line[c] < _NONE else ages[c] + 1
            last[c] = line[c] if line[c] < _NONE else last[c]
    swept = np.empty(_WIDTH, np.float32)
    for c in range(_WIDTH):  # a column with no return may have no beam
        swept[c], last[c] = -1 if last[c] < _NONE else 0, _NONE
    for row in range(rows - 1, -1, -1):
        line, out = wide[row], clear[row]
        for c in range(_WIDTH):
            over = last[c] if ages[c] < _RING_GAP else f32(_NONE)
            out[c] = min(out[c], over, line[c]) * (
                f32(1) if max(out[c], over) < _NONE else swept[c]
            )
            ages[c] = 0 if line[c] < _NONE else ages[c] + 1
            last[c] = line[c] if line[c] < _NONE else last[c]
    return clear


@kernel
def draw_clearance(points: F32, start: int, stop: int, sensor_from_scan: F32) -> Clearance:
    """Return the clearance of the sweep that is a non-empty run of (3, N) points."""
    xs, ys, zs = points[0][start:stop], points[1][start:stop], points[2][start:stop]
    pixels, ranges = np.empty(len(xs), np.int32), np.empty(len(xs), np.float32)
    for i in range(len(xs)):
        row, column, ranges[i] = _look(sensor_from_scan, xs[i], ys[i], zs[i])
        pixels[i] = row * _WIDTH + column
    top = pixels.min() // _WIDTH
    flat = np.full((pixels.max() // _WIDTH + 1 - top) * _WIDTH, _NONE, np.float32)
    for i in range(len(xs)):
        flat[at(pixels[i] - top * _WIDTH)] = min(flat[at(pixels[i] - top * _WIDTH)], ranges[i])
    depths = flat.reshape(-1, _WIDTH)
    return Clearance(sensor_from_scan, top, depths, _between_rings(depths))


@routine
def look_through(view: Clearance, points: F32, shift: F32, verdicts: U8) -> None:
    """Raise the verdicts on (M, 4) shifted points to what this sweep's beams say."""
    for i in range(len(points)):
        x, y, z = points[i, 0] + shift[0], points[i, 1] + shift[1], points[i, 2] + shift[2]
        row, column, depth = _look(view.sensor_from_scan, x, y, z)
        if 0 <= row - view.top < len(view.clear):
            clear = view.clear[at(row - view.top), at(column)]
            if abs(clear) > depth + _BEHIND_M and (clear > 0 or depth < _VOID_RANGE_M):
                verdicts[i] = max(verdicts[i], PASSED if clear > 0 else VOID)


@routine
def look_for(cells: Cells, points: F32, shift: F32, blur: float, asked: Bool, verdicts: U8) -> None:
    """Say HELD of the asked points that have a cell within the poses' blur."""
    for i in range(len(points)):
        if asked[i]:
            x, y, z = points[i, 0] + shift[0], points[i, 1] + shift[1], points[i, 2] + shift[2]
            reach = f32(blur + _BLUR_PER_M * np.sqrt(x * x + y * y))
            if gap_to(cells, x, y, z, reach, reach) < 0.999 * reach:
                verdicts[i] = HELD


@kernel
def measure_gaps(cells: Cells, points: F32, shift: F32, reach: float) -> F32:
    """Return the distance from each shifted point to the cells, at most `reach`."""
    gaps = np.empty(len(points), np.float32)
    for i in range(len(points)):
        x, y, z = points[i, 0] + shift[0], points[i, 1] + shift[1], points[i, 2] + shift[2]
        gaps[i] = gap_to(cells, x, y, z, f32(reach), f32(0))
    return gaps


@routine
def count_smooth(view: Clearance, points: F32, cell_of: Array, asked: Bool, counts: F64) -> None:
    """Count, by cell, a sweep's own returns that have a neighbour at their depth, and all."""
    depths = view.depths
    for i in range(len(cell_of)):
        if cell_of[i] < 0 or not asked[cell_of[i]]:
            continue
        row, column, depth = _look(view.sensor_from_scan, points[0, i], points[1, i], points[2, i])
        row = min(max(row - view.top, 0), len(depths) - 1)
        found = False
        for along in (-1, 1):
            beside = depths[row, column + along]
            beside = beside if beside < _NONE else depths[row, column + 2 * along]
            found |= abs(beside - depth) < _SMOOTH_M
        for step in (-1, 1):  # a side that beams graze is smooth only from ring to ring
            for line in range(row + step, row + step * _RING_GAP, step):
                if not 0 <= line < len(depths):
                    break
                a, b, c = depths[line, column - 1], depths[line, column], depths[line, column + 1]
                found |= min(abs(a - depth), abs(b - depth), abs(c - depth)) < _SMOOTH_M
                if min(a, b, c) < _NONE:
                    break
        counts[cell_of[i], 0] += found
        counts[cell_of[i], 1] += 1
