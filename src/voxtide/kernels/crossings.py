"""The exact traversal, run on many rays at once to mark every voxel that they cross."""

import math

import numpy as np

from voxtide.core.arrays import F64, I64, Array
from voxtide.kernels.bits import at
from voxtide.kernels.jit import f32, inline, kernel, routine
from voxtide.kernels.traversal import next_axis, start_axis
from voxtide.kernels.window import BEYOND, CROSSED, Window, address_of, mark

_LANES = 64
# The lanes' state lies at fixed offsets in flat arrays. LLVM can then see that no two fields
# overlap, and turns the loop over lanes into vector instructions.
_NEXT, _GAP, _LENGTH = 0, 3 * _LANES, 6 * _LANES
_STEP, _CELL, _END, _OUT = 0, 3 * _LANES, 4 * _LANES, 5 * _LANES
_AXIS_BITS = 21  # a cell is x, y and z packed in one integer
_AXIS_MASK = (1 << _AXIS_BITS) - 1


@kernel
def mark_crossings(
    window: Window,
    thread: int,
    origin: F64,
    ends: F64,
    kinds: Array,
    voxel_size_m: float,
    range_m: float,
    start: int,
    stop: int,
) -> None:
    """Mark the voxels of rays `start` to `stop`, from the origin's up to but not the end's."""
    order, steps = _by_length(origin, ends, range_m / voxel_size_m, start, stop)
    times, cells = np.zeros(7 * _LANES), np.zeros(6 * _LANES, np.int64)
    addresses = cells[_OUT:]
    for first in range(0, len(order), _LANES):
        rays = order[first : first + _LANES]
        for lane in range(len(rays)):
            ray = start + rays[lane]
            cut_m = range_m if kinds[ray] == BEYOND else 0.0
            _start_lane(times, cells, lane, origin, ends, ray, voxel_size_m, cut_m)
        for _ in range(steps[rays[-1]] + 2):  # a ray that ends on an edge may overshoot
            _advance(times, cells, window.across, window.up)
            mark(window, thread, addresses, len(rays))


@kernel
def _by_length(origin: F64, ends: F64, reach: float, start: int, stop: int) -> tuple[I64, I64]:
    """Sort rays by (a bound on) their number of steps, so that lanes finish together."""
    steps = np.empty(stop - start, np.int64)
    for i in range(stop - start):
        x, y, z = ends[0, start + i], ends[1, start + i], ends[2, start + i]
        x, y, z = abs(x - origin[0]), abs(y - origin[1]), abs(z - origin[2])
        steps[i] = int((x + y + z) * min(1.0, reach / math.sqrt(x * x + y * y + z * z + 1e-9))) + 3
    places = np.zeros(int(2 * reach) + 6, np.int64)
    for count in steps:
        places[count + 1] += 1
    for i in range(1, len(places)):
        places[i] += places[i - 1]
    order = np.empty(stop - start, np.int64)
    for i in range(stop - start):
        order[places[steps[i]]] = i
        places[steps[i]] += 1
    return order, steps


@inline
def _start_lane(
    times: F64, cells: I64, lane: int, origin: F64, ends: F64, ray: int, size: float, cut_m: float
) -> None:
    """Load a ray. Its direction and length are rounded to float32 where OctoMap's are."""
    end = (ends[0, ray], ends[1, ray], ends[2, ray])
    direction, length = _direction(origin, end, size)
    if cut_m:
        end = (
            origin[0] + direction[0] * f32(cut_m) / size,
            origin[1] + direction[1] * f32(cut_m) / size,
            origin[2] + direction[2] * f32(cut_m) / size,
        )
        direction, length = _direction(origin, end, size)
    cell = last = 0
    for axis in range(3):
        first = math.floor(origin[axis])
        step, crossing, gap = start_axis((origin[axis] - first) * size, direction[axis], 0, size)
        times[at(_NEXT + axis * _LANES + lane)] = crossing
        times[at(_GAP + axis * _LANES + lane)] = gap
        cells[at(_STEP + axis * _LANES + lane)] = step << axis * _AXIS_BITS
        cell |= first << axis * _AXIS_BITS
        last |= math.floor(end[axis]) << axis * _AXIS_BITS
    times[at(_LENGTH + lane)] = length
    cells[at(_CELL + lane)], cells[at(_END + lane)] = cell, last


@inline
def _direction(
    origin: F64, end: tuple[float, float, float], size: float
) -> tuple[tuple[float, float, float], float]:
    x = f32((end[0] - origin[0]) * size)
    y = f32((end[1] - origin[1]) * size)
    z = f32((end[2] - origin[2]) * size)
    length = max(np.sqrt(x * x + y * y + z * z), f32(1e-30))
    return (np.float64(x / length), np.float64(y / length), np.float64(z / length)), length


@routine
def _advance(times: F64, cells: I64, across: int, up: int) -> None:
    """Give the address of each lane's voxel (0 once it has arrived), and take one step."""
    for lane in range(_LANES):
        tx, ty, tz = times[lane], times[_LANES + lane], times[2 * _LANES + lane]
        gx, gy = times[_GAP + lane], times[_GAP + _LANES + lane]
        gz = times[_GAP + 2 * _LANES + lane]
        sx, sy, sz = cells[lane], cells[_LANES + lane], cells[2 * _LANES + lane]
        cell = cells[_CELL + lane]
        x, y, z = next_axis(tx, ty, tz)
        going = (cell != cells[_END + lane]) & (
            (tx if x else ty if y else tz) <= times[_LENGTH + lane]
        )
        address = address_of(
            across,
            up,
            CROSSED,
            cell & _AXIS_MASK,
            cell >> _AXIS_BITS & _AXIS_MASK,
            cell >> 2 * _AXIS_BITS,
        )
        cells[_OUT + lane] = address if going else 0
        cells[_CELL + lane] = cell + ((sx if x else sy if y else sz) if going else 0)
        cells[_END + lane] = cells[_END + lane] if going else cell
        times[lane] = tx + (gx if x else 0.0)
        times[_LANES + lane] = ty + (gy if y else 0.0)
        times[2 * _LANES + lane] = tz + (gz if z else 0.0)
