"""A sweep's beams, walked through the labels.

A voxel is solid only up to its highest surface. Otherwise a beam that skims the road or a roof
would seem to strike it metres early.
"""

import math

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8, Bool
from voxtide.kernels.bits import at
from voxtide.kernels.jit import inline, kernel, routine
from voxtide.kernels.quality.returns import OCCUPIED, UNOBSERVED, to_cells
from voxtide.kernels.traversal import NEVER, Xyz, is_inside, start_walk, step_on

MET, PIERCED = 1, 2
"""An occupied voxel that a beam reached, and one that it passed right through."""

_CHORD = 0.5  # in voxels: a beam that clips a corner has not passed through
_BEYOND = 2.0  # in voxels: nor has one that ends just behind
_SKIN = 0.02  # in voxels: a return on the highest surface is not above it


@kernel
def sample(points: F32, one_in: int) -> Bool:
    """Choose about one in so many of the (3, N) points, by their values and not their order."""
    bits, chosen = points.view(np.uint32), np.empty(points.shape[1], np.bool_)
    for i in range(len(chosen)):
        mixed = (bits[0, i] * 0x2545F491 ^ bits[1, i] * 0x5851F42D ^ bits[2, i]) & 0xFFFFFFFF
        chosen[i] = ((mixed ^ mixed >> 15) * 0x61C88647 & 0xFFFFFFFF) * one_in <= 0xFFFFFFFF
    return chosen


@kernel
def walk_beams(
    origins: F32,
    points: F32,
    cell_from_scan: F64,
    state: U8,
    top_m: F32,
    cell_from_z: tuple[float, float],
    most: float,
) -> tuple[F64, U8]:
    """Walk from each of the (N, 3) origins to its point, and up to `most` voxels past it.

    Returns each beam's depth error in voxels, up to `most`, and the voxels' `MET` and `PIERCED`.
    The error is NaN unless the point lies in an observed voxel. `cell_from_z` is the scale and
    offset for `top_m`.
    """
    errors, marks = np.empty(len(points)), np.zeros(state.shape, np.uint8)
    nx, ny, nz = state.shape
    for i in range(len(points)):
        o = to_cells(cell_from_scan, origins[i, 0], origins[i, 1], origins[i, 2])
        x, y, z = to_cells(cell_from_scan, points[i, 0], points[i, 1], points[i, 2])
        reach = math.sqrt((x - o[0]) ** 2 + (y - o[1]) ** 2 + (z - o[2]) ** 2)
        errors[i] = np.nan
        if 0 < reach < NEVER:
            d = (x - o[0]) / reach, (y - o[1]) / reach, (z - o[2]) / reach
            depth = _walk(o, d, reach, reach + most, state, top_m, cell_from_z, marks)
            inside = 0 <= x < nx and 0 <= y < ny and 0 <= z < nz
            if inside and state[int(x), int(y), int(z)] != UNOBSERVED:
                errors[i] = min(abs(depth - reach), most)
    return errors, marks


@routine
def _walk(
    o: Xyz,
    d: Xyz,
    reach: float,
    end: float,
    state: U8,
    top_m: F32,
    cell_from_z: tuple[float, float],
    marks: U8,
) -> float:
    """Return how far the beam goes before it first meets something solid."""
    nx, ny, nz = state.shape
    walk = start_walk(o, d, (math.floor(o[0]), math.floor(o[1]), math.floor(o[2])))
    (sx, sy, sz), t, depth = walk.steps, 0.0, NEVER
    while t <= end:
        x, y, z = walk.cell
        walk, leave, _ = step_on(walk)
        if not is_inside((x, y, z), state.shape):
            if _gone(x, sx, nx) or _gone(y, sy, ny) or _gone(z, sz, nz):
                break
        elif state[at(x), at(y), at(z)] == OCCUPIED:
            top = top_m[at(x), at(y), at(z)] * cell_from_z[0] + cell_from_z[1] + _SKIN
            first, last = _under(top, o[2], d[2], t, leave)
            if first <= last:
                if depth == NEVER:
                    depth, end = first, reach
                through = last - first >= _CHORD and leave + _BEYOND <= reach
                marks[at(x), at(y), at(z)] |= MET | PIERCED * through
        t = leave
    return depth


@inline
def _gone(cell: int, step: int, size: int) -> bool:
    return (cell < 0 and step <= 0) or (cell >= size and step >= 0)


@inline
def _under(top: float, z: float, dz: float, first: float, last: float) -> tuple[float, float]:
    """Cut a stretch of a beam to the part under `top`, which may be none. NaN cuts nothing."""
    if z + dz * first > top:
        return (top - z) / dz if dz < 0 else NEVER, last
    return first, (top - z) / dz if z + dz * last > top else last


@kernel
def far_from(struck: Bool, cells: I64, reach: int) -> Bool:
    """Return which of these flat voxels have none that is `struck` within `reach` voxels."""
    nx, ny, nz = struck.shape
    far = np.ones(len(cells), np.bool_)
    for i, cell in enumerate(cells):
        x, y, z = cell // (ny * nz), cell // nz % ny, cell % nz
        for a in range(max(x - reach, 0), min(x + reach + 1, nx)):
            for b in range(max(y - reach, 0), min(y + reach + 1, ny)):
                for c in range(max(z - reach, 0), min(z + reach + 1, nz)):
                    far[i] &= not struck[at(a), at(b), at(c)]
    return far
