"""A scan's returns above the ground, thinned to one mean for each small cell.

A column 0.4 m wide is one int64: 16 layers of 4 cells. Cells are numbered column by column, so
the neighbours along y are one run of numbers, and nothing depends on the order of the points.
"""

from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F32, F64, I64, Array, Bool
from voxtide.kernels.bits import at, count_ones
from voxtide.kernels.jit import f32, i32, inline, kernel, routine

_COLUMN_M, _SIDE, _LAYER_M = 0.4, 400, 0.3
_REACH_M = 79.9
LOWEST_M, _SOLE_M = 0.2, 0.06
_FOOT_LAYERS = 0x111  # a low return belongs to what stands in these layers right over it
_STEPS_PER_M = 4096  # whole numbers add up the same in any order


class Cells(NamedTuple):
    points: F32
    """(M, 4) x, y, z and the height above the ground."""
    starts: Array
    """int32: each column's first cell."""


@inline
def _line(metres: float) -> int:
    return min(max(i32(metres * f32(1 / _COLUMN_M) + f32(_SIDE // 2)), 0), _SIDE - 1)


@inline
def _run(cells: Cells, line: int, y: float, reach: float) -> tuple[int, int]:
    first, last = line * _SIDE + _line(y - reach), line * _SIDE + _line(y + reach)
    return cells.starts[at(first)], cells.starts[at(last + 1)]


@kernel
def make_cells(points: F32, heights: F32, wanted: Bool) -> tuple[Cells, Array]:
    """Return the cells of the wanted (3, N) points, and each point's cell or -1."""
    words, places = np.zeros(_SIDE * _SIDE, np.int64), np.full(len(heights), -1, np.int32)
    for i in range(len(heights)):
        x, y, layer = points[0, i], points[1, i], (heights[i] - LOWEST_M) / _LAYER_M
        if wanted[i] and heights[i] > _SOLE_M and layer < 16 and max(abs(x), abs(y)) < _REACH_M:
            u, v = int(x * (2 / _COLUMN_M) + _SIDE), int(y * (2 / _COLUMN_M) + _SIDE)
            column, bit = (u >> 1) * _SIDE + (v >> 1), int(layer) * 4 + (u & 1) * 2 + (v & 1)
            places[i] = column << 6 | bit
            words[at(column)] |= int(heights[i] >= LOWEST_M) << bit
    starts = np.zeros(len(words) + 1, np.int32)
    for column in range(len(words)):
        starts[column + 1] = starts[column] + count_ones(words[column])
    sums = np.zeros((starts[-1], 5), np.int64)
    for i in range(len(heights)):
        if places[i] < 0:
            continue
        column, bit = places[i] >> 6, places[i] & 63
        word = words[at(column)]
        if heights[i] < LOWEST_M:
            over = word & _FOOT_LAYERS << bit
            if not over and heights[i] > 2 * _SOLE_M:
                over = word & 0xFF
            places[i] = starts[column] + count_ones(word & (over & -over) - 1) if over else -1
            continue
        cell = places[i] = starts[at(column)] + count_ones(word & (1 << bit) - 1)
        for axis in range(3):
            sums[at(cell), axis] += int(points[axis, i] * _STEPS_PER_M)
        sums[at(cell), 3] += int(heights[i] * _STEPS_PER_M)
        sums[at(cell), 4] += _STEPS_PER_M
    means = np.empty((len(sums), 4), np.float32)
    for cell in range(len(sums)):
        for axis in range(4):
            means[cell, axis] = sums[cell, axis] / sums[cell, 4]
    return Cells(means, starts), places


@routine
def gap_to(cells: Cells, x: float, y: float, z: float, reach: float, enough: float) -> float:
    """Return the distance to the nearest cell, at most `reach`, or any that is under `enough`.

    Height counts for half, because rings meet a surface at other heights in each sweep.
    """
    best, points = reach * reach, cells.points
    for line in range(_line(x - reach), _line(x + reach) + 1):
        first, stop = _run(cells, line, y, reach)
        for j in range(first, stop):
            dx, dy, dz = points[at(j), 0] - x, points[at(j), 1] - y, points[at(j), 2] - z
            best = min(best, dx * dx + dy * dy + f32(0.25) * dz * dz)
            if best < enough * enough:
                return float(np.sqrt(best))
    return float(np.sqrt(best))


@kernel
def cells_around(cells: Cells, x: float, y: float, reach: float, owners: Array) -> I64:
    """Return the cells with no owner within `reach` of a place."""
    found, count, points = np.empty(len(owners), np.int64), 0, cells.points
    for line in range(_line(x - reach), _line(x + reach) + 1):
        first, stop = _run(cells, line, y, reach)
        for j in range(first, stop):
            if owners[j] == 0 and (points[j, 0] - x) ** 2 + (points[j, 1] - y) ** 2 < reach**2:
                found[count] = j
                count += 1
    return found[:count].copy()


@inline
def _root(parents: Array, cell: int) -> int:
    while parents[at(cell)] != cell:
        parents[at(cell)] = parents[at(parents[at(cell)])]
        cell = parents[at(cell)]
    return cell


@kernel
def connect(cells: Cells, loose: Bool) -> tuple[Array, Array]:
    """Return each cell's cluster, and its cluster among the loose cells alone.

    A cluster is named by its first cell. Links grow with range, as the gaps between beams do.
    """
    points = cells.points
    whole, part = np.arange(len(points)), np.arange(len(points))
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        range_m = np.sqrt(x * x + y * y)
        level, up = f32(min(max(0.4, 0.018 * range_m), 1.0)), f32(max(0.5, 0.04 * range_m))
        mine = i
        for line in range(_line(x - level), _line(x) + 1):
            first, stop = _run(cells, line, y, level)
            for j in range(first, min(stop, i)):
                dx, dy, dz = points[at(j), 0] - x, points[at(j), 1] - y, points[at(j), 2] - z
                if (dx * dx + dy * dy > level * level) | (abs(dz) > up):
                    continue
                if whole[at(j)] != mine:
                    other = _root(whole, j)
                    whole[at(max(mine, other))] = whole[at(j)] = min(mine, other)
                    mine = min(mine, other)
                if loose[i] and loose[at(j)]:
                    a, b = _root(part, i), _root(part, j)
                    part[at(max(a, b))] = min(a, b)
    for i in range(len(points)):
        whole[i], part[i] = whole[whole[i]], part[part[i]]
    return whole, part


@kernel
def connect_few(points: F32, reach: float) -> Array:
    """Return the first cell of each one's cluster, for a few cells given in order."""
    parents = np.arange(len(points))
    for i in range(len(points)):
        for j in range(i + 1, len(points)):
            dx, dy = points[j, 0] - points[i, 0], points[j, 1] - points[i, 1]
            if dx > reach + _COLUMN_M:
                break
            if dx * dx + dy * dy + 0.25 * (points[j, 2] - points[i, 2]) ** 2 < reach * reach:
                a, b = _root(parents, i), _root(parents, j)
                parents[max(a, b)] = min(a, b)
    for i in range(len(points)):
        parents[i] = parents[parents[i]]
    return parents


@kernel
def sum_around(points: F32, values: F64, reach: float) -> F64:
    """Return the sums of (K, C) values within `reach` of each of some cells, given in order."""
    sums = values.copy()
    for i in range(len(points)):
        for j in range(i + 1, len(points)):
            dx, dy = points[j, 0] - points[i, 0], points[j, 1] - points[i, 1]
            if dx > reach + _COLUMN_M:
                break
            if dx * dx + dy * dy + (points[j, 2] - points[i, 2]) ** 2 < reach * reach:
                for c in range(values.shape[1]):
                    sums[i, c] += values[j, c]
                    sums[j, c] += values[i, c]
    return sums
