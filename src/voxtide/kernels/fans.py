"""The exact traversal for RayIoU, run only where a ray could meet something.

The rays of one azimuth, a fan, lie in one vertical plane. The plane is followed one slab of
columns at a time along the horizontal axis that it is nearest to. The solid layers of the columns
that it touches in a slab subtend ranges of slope, and only the rays with such a slope are walked
through that slab. All bounds are widened by more than float32 can bend a ray, so the result is
that of walking every ray from its origin.
"""

import math
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F64, I64, U8
from voxtide.core.occupancy import State
from voxtide.kernels.bits import at
from voxtide.kernels.confusion import lowest_bit, packed
from voxtide.kernels.fan_walk import (
    FAN_SIZE,
    GOING,
    LANES,
    MISSED,
    Point,
    aim,
    slab_walk,
    whole_walk,
)
from voxtide.kernels.jit import f32, inline, kernel, routine
from voxtide.kernels.traversal import NEVER, start_axis

_LAYER_BITS = 62  # leaves room for the carry that finds the top of a run of bits
_LOWEST_SLOPE, _BINS_PER_SLOPE, _BINS = -1.25, 4096, 6144
_NEAREST = 1e-9  # stands in for a range of zero, which has no slope


class Solid(NamedTuple):
    """A grid's states, and its occupied voxels as a word for each column."""

    state: U8
    columns: I64
    layers_per_bit: int


class Fans(NamedTuple):
    """Unit directions, as (azimuths, 3, lanes), and how many pitches lie below each slope."""

    directions: F64
    pitches: int
    below: U8


def solid_of(state: U8) -> Solid:
    """Index an (X, Y, Z) array of states for `cast`."""
    occupied = state == int(State.OCCUPIED)
    layers_per_bit = -(-state.shape[2] // _LAYER_BITS)
    if layers_per_bit > 1:
        fine, occupied = occupied, occupied[..., ::layers_per_bit].copy()
        for offset in range(1, layers_per_bit):
            layers = fine[..., offset::layers_per_bit]
            occupied[..., : layers.shape[2]] |= layers
    columns = _columns(packed(occupied), state[..., 0].size, occupied.shape[2])
    return Solid(np.require(state, requirements=["C", "W"]), columns, layers_per_bit)


def fans_of(directions: F64) -> Fans:
    """Index (pitches, azimuths, 3) directions, whose pitches rise from -50 to at most 14 deg."""
    lanes = np.pad(directions, ((0, LANES - len(directions)), (0, 0), (0, 0)), mode="edge")
    slopes = directions[:, 0, 2] / np.hypot(directions[:, 0, 0], directions[:, 0, 1])
    below = np.searchsorted(slopes, _LOWEST_SLOPE + np.arange(_BINS + 2) / _BINS_PER_SLOPE)
    return Fans(lanes.transpose(1, 2, 0).copy(), len(directions), below.astype(np.uint8))


@kernel
def _columns(words: I64, count: int, layers: int) -> I64:
    columns = np.empty(count, np.int64)
    for column in range(count):
        index, bit = column * layers >> 6, column * layers & 63
        low = words[at(index)] >> bit & ~(-2 << 63 - bit)
        columns[column] = (low | words[at(index + 1)] << 1 << 63 - bit) & (1 << layers) - 1
    return columns


@kernel
def cast(
    truth: Solid,
    prediction: Solid,
    fans: Fans,
    origin_m: Point,
    lower_m: Point,
    size_m: float,
    start: int,
    stop: int,
) -> tuple[I64, F64]:
    """Cast the fans of azimuths `start` to `stop` into both grids.

    Returns, as (2, azimuths * pitches), the voxel that each ray hits, and the distance in voxels
    at which it leaves it. A ray that misses in the truth may be skipped in the prediction.
    """
    cells = np.full((2, (stop - start) * fans.pitches), MISSED)
    exits = np.full(cells.shape, -1.0)
    origin = (
        np.float64(f32((origin_m[0] - lower_m[0]) / size_m)),
        np.float64(f32((origin_m[1] - lower_m[1]) / size_m)),
        np.float64(f32((origin_m[2] - lower_m[2]) / size_m)),
    )
    nx, ny, nz = truth.state.shape
    extent = max(nx, ny, nz)
    # How far, in voxels, rounding its second point can move a ray sideways within the grid.
    slack = 8 * extent * size_m * (extent + 1 / size_m) * 2.0**-23
    if not (0 <= origin[0] < nx and 0 <= origin[1] < ny and 0 <= origin[2] < nz):
        slack = NEVER
    rays = np.empty(FAN_SIZE)
    for azimuth in range(start, stop):
        aim(rays, fans.directions[azimuth], origin, origin_m, lower_m, size_m)
        wanted, first = (1 << fans.pitches) - 1, (azimuth - start) * fans.pitches
        for side in range(2):
            solid = prediction if side else truth
            hit, out = cells[side, first:], exits[side, first:]
            if slack < 0.5:  # so the plane touches at most three columns of a slab
                wanted = _sweep(solid, fans, azimuth, rays, origin, slack, wanted, hit, out)
            else:
                for lane in range(fans.pitches):
                    hit[lane], out[lane] = whole_walk(solid.state, rays, lane, origin)
    return cells, exits


@routine
def _sweep(
    solid: Solid,
    fans: Fans,
    azimuth: int,
    rays: F64,
    origin: Point,
    slack: float,
    wanted: int,
    cells: I64,
    exits: F64,
) -> int:
    """Find the hits of the rays whose bits are set in `wanted`, and return those that hit."""
    nx, ny, _ = solid.state.shape
    dx, dy = fans.directions[azimuth, 0, 0], fans.directions[azimuth, 1, 0]
    # u is the axis of the slabs, and v the other horizontal one.
    axis, du, dv, ou, ov, nu, nv, u_stride, v_stride = (
        (0, dx, dy, origin[0], origin[1], nx, ny, ny, 1)
        if abs(dx) >= abs(dy)
        else (1, dy, dx, origin[1], origin[0], ny, nx, 1, ny)
    )
    level = math.hypot(du, dv)
    step, far, gap = start_axis(ou, du / level, int(ou), 1.0)
    dv /= level
    near, hits, per_near = 0.0, 0, 1 / _NEAREST
    for slab in range(nu - int(ou) if step > 0 else int(ou) + 1):
        low, high = ov + min(near * dv, far * dv) - slack, ov + max(near * dv, far * dv) + slack
        if not wanted or high < 0 or low >= nv:
            break
        row = (int(ou) + slab * step) * u_stride
        v0, v2 = max(int(low), 0), min(int(high), nv - 1)
        layers = solid.columns[at(row + v0 * v_stride)] | solid.columns[at(row + v2 * v_stride)]
        layers |= solid.columns[at(row + (v0 + v2 >> 1) * v_stride)]
        per_far = 1 / max(far, _NEAREST)
        todo = wanted & _toward(solid, fans, layers, origin[2], slack, per_near, per_far)
        while todo:
            lane = lowest_bit(todo)
            todo &= todo - 1
            cell, distance = slab_walk(solid.state, rays, lane, origin, axis, slab)
            if cell != GOING:
                cells[at(lane)], exits[at(lane)] = max(cell, MISSED), distance
                wanted ^= 1 << lane
                hits |= (cell >= 0) << lane
        near, far, per_near = far, far + gap, per_far
    return hits


@inline
def _toward(
    solid: Solid, fans: Fans, layers: int, z: float, slack: float, per_near: float, per_far: float
) -> int:
    """Return a bit for each pitch that may meet one of `layers` between two ranges."""
    pitches = 0
    while layers:
        carried = layers + (layers & -layers)
        bottom = lowest_bit(layers) * solid.layers_per_bit - (z + slack)
        top = lowest_bit(carried) * solid.layers_per_bit - (z - slack)
        layers &= carried
        first = fans.below[at(_bin(min(bottom * per_near, bottom * per_far)))]
        last = fans.below[at(_bin(max(top * per_near, top * per_far)) + 1)]
        pitches |= (1 << int(last)) - (1 << int(first))
    return pitches


@inline
def _bin(slope: float) -> int:
    return int(min(max((slope - _LOWEST_SLOPE) * _BINS_PER_SLOPE, 0.0), _BINS))
