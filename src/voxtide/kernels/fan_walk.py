"""RayIoU's rays on the exact traversal: aimed a fan at a time, and walked from any distance."""

import math

from voxtide.core.arrays import F64, U8
from voxtide.core.occupancy import State
from voxtide.kernels.bits import at
from voxtide.kernels.jit import f32, inline, routine
from voxtide.kernels.traversal import NEVER, next_axis, start_axis

MISSED, NEVER_ENTERED, GOING, _TIED = -1, -2, -3, -4
"""What a walk gives instead of a voxel's flat index."""
LANES = 40
"""The most pitches in a fan."""
FAN_SIZE = 9 * LANES
_NEXT, _GAP, _DIRECTION = 0, 3 * LANES, 6 * LANES  # fixed offsets, so that `aim` vectorises
_OCCUPIED = int(State.OCCUPIED)
_STEPS_TO_ENTER = 1000
_TIE = 1e-9  # in voxels: far more than a sum of gaps can differ from their product
_OVERLAP = 1e-6

Point = tuple[float, float, float]


@routine
def aim(
    rays: F64, directions: F64, origin: Point, origin_m: Point, lower_m: Point, size_m: float
) -> None:
    """Start a fan's walks, toward the points one metre on, which are rounded to float32."""
    for lane in range(LANES):
        x = f32((origin_m[0] + directions[0, lane] - lower_m[0]) / size_m) - origin[0]
        y = f32((origin_m[1] + directions[1, lane] - lower_m[1]) / size_m) - origin[1]
        z = f32((origin_m[2] + directions[2, lane] - lower_m[2]) / size_m) - origin[2]
        length = math.sqrt(x * x + y * y + z * z)
        _aim_axis(rays, lane, origin[0], x / length)
        _aim_axis(rays, LANES + lane, origin[1], y / length)
        _aim_axis(rays, 2 * LANES + lane, origin[2], z / length)


@inline
def _aim_axis(rays: F64, place: int, origin: float, direction: float) -> None:
    _, crossing, gap = start_axis(origin, direction, int(origin), 1.0)
    rays[at(_NEXT + place)], rays[at(_GAP + place)] = crossing, gap
    rays[at(_DIRECTION + place)] = direction


@inline
def slab_walk(
    state: U8, rays: F64, lane: int, origin: Point, axis: int, slab: int
) -> tuple[int, float]:
    """Walk a ray that has met nothing so far through the `slab`-th slab of cells along `axis`."""
    gap = rays[at(_GAP + axis * LANES + lane)]
    leave = rays[at(_NEXT + axis * LANES + lane)] + slab * gap
    cell, distance = _walk(state, rays, lane, origin, leave - gap - _OVERLAP, leave + _OVERLAP)
    if cell == _TIED:
        return whole_walk(state, rays, lane, origin)
    return cell, distance


@routine
def whole_walk(state: U8, rays: F64, lane: int, origin: Point) -> tuple[int, float]:
    """Walk a ray from its origin, which may be outside the grid."""
    return _walk(state, rays, lane, origin, 0.0, NEVER)


@inline
def _walk(
    state: U8, rays: F64, lane: int, origin: Point, enter: float, leave: float
) -> tuple[int, float]:
    """Walk a ray between two distances, and return the voxel hit and where the ray leaves it.

    Crossings that were jumped to are rounded differently from those walked to, so after a jump
    the walk gives up at a tie.
    """
    nx, ny, nz = state.shape
    x, sx, tx, gx = _resume(rays, lane, origin[0], enter)
    y, sy, ty, gy = _resume(rays, LANES + lane, origin[1], enter)
    z, sz, tz, gz = _resume(rays, 2 * LANES + lane, origin[2], enter)
    patience = _STEPS_TO_ENTER
    while True:
        t = min(tx, ty, tz)
        if (at(x) < at(nx)) & (at(y) < at(ny)) & (at(z) < at(nz)):
            if state[at(x), at(y), at(z)] == _OCCUPIED:
                return (x * ny + y) * nz + z, t
            patience = -1
        elif patience < 0:
            return MISSED, -1.0
        elif not patience or _leaving(x, sx, nx) or _leaving(y, sy, ny) or _leaving(z, sz, nz):
            return NEVER_ENTERED, -1.0
        else:
            patience -= 1
        if t > leave:
            return GOING, -1.0
        if enter > 0 and max(min(tx, ty), min(max(tx, ty), tz)) < t + _TIE:
            return _TIED, -1.0
        along_x, along_y, along_z = next_axis(tx, ty, tz)
        x, tx = x + sx * along_x, tx + (gx if along_x else 0.0)
        y, ty = y + sy * along_y, ty + (gy if along_y else 0.0)
        z, tz = z + sz * along_z, tz + (gz if along_z else 0.0)


@inline
def _leaving(cell: int, step: int, count: int) -> bool:
    return (cell < 0 and step <= 0) or (cell >= count and step >= 0)


@inline
def _resume(rays: F64, place: int, origin: float, distance: float) -> tuple[int, int, float, float]:
    """Return one axis's cell, step, next crossing and gap, at a distance along the ray."""
    crossing, gap = rays[at(_NEXT + place)], rays[at(_GAP + place)]
    direction = rays[at(_DIRECTION + place)]
    step = (direction > 0) - (direction < 0)
    crossed = int(max((distance - crossing) * abs(direction) + 1, 0.0)) if distance > 0 else 0
    crossed *= abs(step)
    return int(origin) + crossed * step, step, crossing + crossed * gap, gap
