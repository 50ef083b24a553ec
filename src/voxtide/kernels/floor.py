"""The lowest return in each patch around the sensor: a bound on where the ground can be."""

from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F32, F64, Array
from voxtide.kernels.bits import at
from voxtide.kernels.jit import f32, i32, inline, kernel
from voxtide.kernels.window import RETURN


class Floor(NamedTuple):
    lowest: F32
    """Each patch's height in the window; infinite where it has no return."""
    x: float
    """The corner of the first patch."""
    y: float
    per_voxel: float
    side: int


@inline
def patch_of(floor: Floor, x: float, y: float) -> int:
    """Return the patch of a point that is within range."""
    i, j = i32((x - floor.x) * floor.per_voxel), i32((y - floor.y) * floor.per_voxel)
    return i32(i * floor.side + j)


@kernel
def find_floor(origin: F64, ends: F64, kinds: Array, reach: float, patch: float) -> Floor:
    """Return the floor of one sweep. All lengths are in voxels.

    A patch must be a voxel or wider, because a voxel at the range limit may reach that far past it.
    """
    half = int(reach / patch) + 2
    lowest = np.full(4 * half * half, np.inf, np.float32)
    floor = Floor(lowest, origin[0] - half * patch, origin[1] - half * patch, 1 / patch, 2 * half)
    xs, ys, zs, patches = ends[0], ends[1], ends[2], np.empty(len(kinds), np.int32)
    for i in range(len(kinds)):
        patches[i] = patch_of(floor, xs[i], ys[i]) if kinds[i] == RETURN else 0
    for i in range(len(kinds)):
        height = f32(zs[i])
        if height < lowest[at(patches[i])]:
            lowest[at(patches[i])] = height
    return floor
