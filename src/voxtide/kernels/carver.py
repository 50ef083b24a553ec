"""The conservative carver: which voxels a sweep shows to be free.

It takes one point of each ray in the middle of each slab of voxels along the ray's main axis. So
it marks only voxels that the ray really crossed, leaves out the corners that it merely clipped,
and has no dependence from step to step, which lets it vectorise.
"""

import math
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F32, F64, I64
from voxtide.kernels.bits import at
from voxtide.kernels.jit import inline, kernel
from voxtide.kernels.window import CROSSED, GRAZED, GUARDED, Window, address_of, mark

_BATCH = 2048  # addresses; they stay in the first-level cache until they are marked


class Margins(NamedTuple):
    """How far free space keeps from surfaces, in voxels."""

    reach: float
    """The range limit."""
    short: float
    """A ray stops this far before its return."""
    beside: float
    """No voxel this near to a return is free, along x or y..."""
    above: float
    """...or along z."""
    graze: float
    """The ground may rise this much above a return that a ray comes down to."""
    upright: float
    """A return this far above the lowest in its patch is on something that stands on the ground."""
    patch: float
    mount: float
    """The ground is at least this far below the sensor."""


@kernel
def plan_rays(origin: F64, rays: F32, returns: int, margins: Margins) -> tuple[F32, I64]:
    """Return each ray's samples and the running total of work, which threads share by.

    A row is the first sample, the step, the number of samples that are free, and the number in
    all. The rest graze: they are in the layer of voxels that may hold the ground.
    """
    side = int(2 * margins.reach / margins.patch) + 3
    lowest = np.full(side * side, np.inf, np.float32)
    patches = np.empty(returns, np.int64)
    for i in range(returns):
        x = int((rays[i, 0] - origin[0] + margins.reach) / margins.patch + 1)
        y = int((rays[i, 1] - origin[1] + margins.reach) / margins.patch + 1)
        patches[i] = x * side + y
        lowest[at(patches[i])] = min(lowest[at(patches[i])], rays[i, 2])

    plans, work = np.empty((len(rays), 8), np.float32), np.zeros(len(rays) + 1, np.int64)
    ox, oy, oz = origin[0], origin[1], origin[2]
    for i in range(len(rays)):
        dx, dy, dz = rays[i, 0] - ox, rays[i, 1] - oy, rays[i, 2] - oz
        length = math.sqrt(dx * dx + dy * dy + dz * dz)
        main, start = (dx, ox) if abs(dx) >= abs(dy) else (dy, oy)
        main, start = (main, start) if abs(main) >= abs(dz) else (dz, oz)
        slabs = max(abs(main), 1e-9)
        first = (0.5 - start if main > 0 else start - 0.5) % 1.0

        ground = rays[i, 2]
        if i < returns:
            ground = min(ground, lowest[at(patches[i])] + margins.upright)
        end = min(length - margins.short, margins.reach - 1.0) / length
        layer_top = math.floor(ground + margins.graze) + 1.0
        grazes = (dz < 0) & (oz - ground > margins.mount)
        free_end = min(end, (layer_top - oz) / dz) if grazes else end

        sx, sy, sz = dx / slabs, dy / slabs, dz / slabs
        count = max(math.ceil(end * slabs - first), 0) if length > 0 else 0
        plans[i, 0], plans[i, 1], plans[i, 2] = ox + first * sx, oy + first * sy, oz + first * sz
        plans[i, 3], plans[i, 4], plans[i, 5] = sx, sy, sz
        plans[i, 6], plans[i, 7] = math.ceil(free_end * slabs - first), count
        work[i + 1] = work[i] + count + 20
    return plans, work


@kernel
def carve(window: Window, thread: int, plans: F32, start: int, stop: int) -> None:
    """Mark the samples of rays `start` to `stop` as crossed or grazed."""
    across, up = window.across, window.up
    addresses, filled = np.empty(_BATCH + 16 * across + 16, np.int64), 0
    for i in range(start, stop):
        x, y, z = plans[i, 0], plans[i, 1], plans[i, 2]
        sx, sy, sz = plans[i, 3], plans[i, 4], plans[i, 5]
        free, count = np.int32(plans[i, 6]), int(plans[i, 7])
        for k in range(count + 15 & -16):  # whole vectors; the next ray overwrites the excess
            along = np.float32(np.int32(k))
            addresses[at(filled + k)] = address_of(
                across,
                up,
                CROSSED if np.int32(k) < free else GRAZED,
                np.int32(x + along * sx),
                np.int32(y + along * sy),
                np.int32(z + along * sz),
            )
        filled += count
        if filled >= _BATCH or i == stop - 1:
            mark(window, thread, addresses, filled)
            filled = 0


@kernel
def guard(window: Window, thread: int, rays: F32, margins: Margins, start: int, stop: int) -> None:
    """Mark the voxels that lie within the margins of returns `start` to `stop`."""
    across, up, flat = window.across, window.up, rays.reshape(-1)
    addresses = np.empty(_BATCH, np.int64)
    for first in range(start, stop, _BATCH):
        count = min(_BATCH, stop - first)
        for corner in range(8):
            dx = np.float32(margins.beside if corner & 1 else -margins.beside)
            dy = np.float32(margins.beside if corner & 2 else -margins.beside)
            dz = np.float32(margins.above if corner & 4 else -margins.above)
            for i in range(count):
                x, y, z = flat[at(3 * (first + i))], flat[at(3 * (first + i) + 1)], flat[at(3 * (first + i) + 2)]
                addresses[i] = address_of(
                    across, up, GUARDED, np.int32(x + dx), np.int32(y + dy), np.int32(z + dz)
                )
            mark(window, thread, addresses, count)
