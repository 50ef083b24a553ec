"""Tell an object's returns from the road under it and from what stands beside it.

Each box gets a grid of columns in its own frame. The road's height comes from the flat columns
around it, since a box's floor is often a hand off. Above the road, what is in the box is the
object. Outside it, columns are joined into clumps: one that rises over the box or runs out of its
surroundings is scenery, and any other is a part that sticks out, such as a mirror or a trailer.
"""

import math

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8, Bool
from voxtide.kernels.boxes.claims import BELOW_M, I32
from voxtide.kernels.boxes.median import median
from voxtide.kernels.jit import kernel, routine

UNKNOWN, SCENERY, OBJECT = 0, 1, 2
"""What a return's own class says."""

_COLUMN_M, _MOST_COLUMNS = 0.2, 256  # along a side
_PATCH, _AROUND = 5, 6  # columns that share a road height, and those around them that give it
_FLAT_M, _SUNK_M, _RIM_M = 0.1, 0.35, 0.2
_CLEAR_M, _KERB_M = 0.1, 0.22  # above the road: in a box, and beside it
_TREAD_M, _STEP_M = 0.04, 0.25  # a wheel's return is this far up, and this near under the next
_FILLED, _TALL, _FOREIGN, _ATTACHED = 1, 2, 4, 8


@kernel
def _heights(local: F32, columns: I32, is_free: Bool, nx: int, ny: int, floor_m: float) -> F32:
    """Return each return's height above the road, as the returns that no box holds show it."""
    lowest, highest = np.full(nx * ny, np.inf), np.full(nx * ny, -np.inf)
    for row in range(len(columns)):
        if is_free[row] and floor_m - BELOW_M < local[row, 2] < floor_m + 1:
            lowest[columns[row]] = min(lowest[columns[row]], local[row, 2])
            highest[columns[row]] = max(highest[columns[row]], local[row, 2])
    roads_m, heights_m = np.full(nx * ny, np.nan), np.empty(len(columns), np.float32)
    scratch = np.empty((_PATCH + 2 * _AROUND) ** 2)
    for row in range(len(columns)):
        x, y = columns[row] // ny // _PATCH * _PATCH, columns[row] % ny // _PATCH * _PATCH
        if math.isnan(roads_m[x * ny + y]):
            count = 0
            for i in range(max(x - _AROUND, 0), min(x + _PATCH + _AROUND, nx)):
                for j in range(max(y - _AROUND, 0), min(y + _PATCH + _AROUND, ny)):
                    scratch[count] = low = lowest[i * ny + j]
                    count += low < floor_m + _SUNK_M and highest[i * ny + j] - low < _FLAT_M
            roads_m[x * ny + y] = median(scratch, count) if count else floor_m
        heights_m[row] = local[row, 2] - roads_m[x * ny + y]
    return heights_m


@routine
def _spread(marks: U8, ny: int, mark: int, stack: I32) -> None:
    """Give a mark to the whole of each clump that has it. The grid's rim is empty."""
    count = 0
    for column in range(len(marks)):
        stack[count] = column
        count += marks[column] & mark != 0
    while count:
        count -= 1
        column = stack[count]
        for middle in (column - ny, column + 0, column + ny):
            for other in range(middle - 1, middle + 2):
                if marks[other] & (_FILLED | mark) == _FILLED:
                    marks[other] |= mark
                    stack[count] = other
                    count += 1


@kernel
def _clumps(
    local: F32, columns: I32, is_loose: Bool, is_held: Bool, sizes_m: F64, nx: int, ny: int
) -> U8:
    """Return each column's marks, from the loose returns: above the road and outside the box."""
    marks, stack = np.zeros(nx * ny, np.uint8), np.empty(nx * ny + 1, np.int32)
    for row in range(len(columns)):
        if is_loose[row]:
            rim_m = min(sizes_m[2, 0] - abs(local[row, 0]), sizes_m[2, 1] - abs(local[row, 1]))
            marks[columns[row]] |= _FILLED | _ATTACHED * is_held[row]
            marks[columns[row]] |= _FOREIGN * (rim_m < _RIM_M)
            marks[columns[row]] |= (_TALL | _FOREIGN) * (local[row, 2] > sizes_m[1, 2])
    _spread(marks, ny, _FOREIGN, stack)
    _spread(marks, ny, _ATTACHED, stack)
    return marks


@kernel
def _survey(local: F32, is_held: Bool, is_free: Bool, sizes_m: F64) -> tuple[I32, Bool, F32, U8]:
    """Return each return's column, whether it is in the box, its height, and the columns' marks."""
    half_m, reach_m, count = sizes_m[0], sizes_m[2], len(local)
    per_m = 1 / max(_COLUMN_M, 2 * max(reach_m[0], reach_m[1]) / _MOST_COLUMNS)
    nx, ny = int(2 * reach_m[0] * per_m) + 4, int(2 * reach_m[1] * per_m) + 4
    columns = np.empty(count, np.int32)
    inside, is_loose = np.empty(count, np.bool_), np.empty(count, np.bool_)
    for row in range(count):
        x, y = local[row, 0], local[row, 1]
        columns[row] = int((x + reach_m[0]) * per_m + 1) * ny + int((y + reach_m[1]) * per_m + 1)
        inside[row] = abs(x) <= half_m[0] and abs(y) <= half_m[1]
    heights_m = _heights(local, columns, is_free, nx, ny, -half_m[2])
    for row in range(count):
        is_open = is_held[row] or is_free[row]
        is_loose[row] = is_open and heights_m[row] > _KERB_M and not inside[row]
    return columns, inside, heights_m, _clumps(local, columns, is_loose, is_held, sizes_m, nx, ny)


@kernel
def _judge(local: F32, is_held: Bool, is_free: Bool, kinds: U8, sizes_m: F64) -> tuple[Bool, Bool]:
    """Return which of the returns around a box are its own, and which only may be."""
    columns, inside, heights_m, marks = _survey(local, is_held, is_free, sizes_m)
    taken, doubtful = np.zeros(len(local), np.bool_), np.zeros(len(local), np.bool_)
    lowest_m = np.full(len(marks), np.inf)
    for row in range(len(local)):
        mark, kind = marks[columns[row]], kinds[row]
        is_clear = heights_m[row] > (_CLEAR_M if inside[row] else _KERB_M)
        if kind == SCENERY or not (is_clear or kind == OBJECT):
            continue
        if is_held[row]:
            taken[row] = inside[row] or kind == OBJECT or not mark & _FOREIGN
            doubtful[row] = not mark & _TALL
        else:
            doubtful[row] = is_free[row] and mark & (_ATTACHED | _FOREIGN) == _ATTACHED
        if taken[row]:
            lowest_m[columns[row]] = min(lowest_m[columns[row]], heights_m[row])
    for row in range(len(local)):  # wheels and feet
        if is_held[row] and kinds[row] != SCENERY:
            is_beside = not inside[row] and marks[columns[row]] & _FOREIGN != 0
            is_under = lowest_m[columns[row]] - _STEP_M < heights_m[row] <= _KERB_M
            taken[row] |= is_under and heights_m[row] > _TREAD_M and not is_beside
    return taken, doubtful


@kernel
def give_owners(
    starts: I64,
    indices: I32,
    local: F32,
    sizes_m: F64,
    holders: I32,
    kinds: U8,
    moves: Bool,
    tracks: I64,
    passing: int,
    owners: I32,
) -> None:
    """Write each box's track into `owners`, or `passing` for what may be part of a mover.

    `sizes_m` is (B, 3, 3): from each centre to its faces, its margin and its surroundings' edge.
    """
    is_held, is_free = np.empty(len(indices), np.bool_), np.empty(len(indices), np.bool_)
    known = np.empty(len(indices), np.uint8)
    for box in range(len(tracks)):
        first, end, held = starts[box], starts[box + 1], 0
        for row in range(first, end):
            is_held[row], is_free[row] = holders[indices[row]] == box, holders[indices[row]] < 0
            known[row] = kinds[indices[row]]
            held += is_held[row]
        if not held:
            continue
        taken, doubtful = _judge(
            local[first:end], is_held[first:end], is_free[first:end], known[first:end], sizes_m[box]
        )
        for row in range(end - first):
            point = indices[first + row]
            if taken[row]:
                owners[point] = tracks[box]
            elif doubtful[row] and moves[box] and not owners[point]:
                owners[point] = passing
