"""The conservative carver: mark voxels that rays crossed, whole columns at a time.

A ray is sampled in the middle of each slab of voxels along its main axis. So only voxels that it
really crossed are marked, and the corners that it merely clipped are left out.

Rays that are more level than steep are sorted into wedges, each less than a voxel wide at its far
end. In any slab a wedge therefore lies in one column or in two neighbours. Its rays set their
heights in those two words, in a loop over slabs that vectorises and touches no map, and then the
words are marked once for the whole wedge. The result is the same as marking sample by sample.
"""

import math
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F32, F64, I64, Array
from voxtide.kernels.bits import at
from voxtide.kernels.jit import f32, i32, inline, kernel, routine
from voxtide.kernels.window import CROSSED, Window, address_of, mark, mark_words

_STEEP = 4  # after the four level faces: +x, -x, +y, -y
_VECTOR = 8  # loops run to a multiple of this, so that they have no scalar remainder


class _Fan(NamedTuple):
    """The rays as they are cast."""

    faces: Array
    aside: F32
    """The step along the other level axis, from one slab to the next."""
    climb: F32
    counts: Array
    """How many slabs' middles the ray reaches."""


@kernel
def carve(window: Window, thread: int, origin: F64, rays: F32) -> None:
    """Mark (3, N) rays, each given as the offset from the origin at which it stops."""
    count = rays.shape[1]
    fan = _Fan(
        np.empty(count, np.int32),
        np.empty(count, np.float32),
        np.empty(count, np.float32),
        np.empty(count, np.int32),
    )
    longest = _aim(origin, rays, fan)
    starts, order = _sort_into_wedges(fan, longest + 1)
    size = longest + 2 * _VECTOR + 2
    words, addresses = np.zeros(2 * size, np.int64), np.empty(2 * size, np.int64)
    borders = np.empty(size, np.float32)
    for wedge in range(len(starts) - 2):
        if starts[wedge] < starts[wedge + 1]:
            members = starts[wedge], starts[wedge + 1]
            _cast_wedge(window, thread, origin, fan, order, members, borders, words, addresses)
    for i in range(starts[-2], starts[-1]):
        _cast_steep(window, thread, origin, rays, order[i], addresses)


@inline
def _lead(start: float, forward: bool) -> float:
    """Return the distance from `start` to the middle of the first slab ahead."""
    lead = 0.5 - start if forward else start - 0.5
    return f32(lead - math.floor(lead))


@routine
def _aim(origin: F64, rays: F32, fan: _Fan) -> int:
    """Fill in the fan, and return the most samples that a ray has."""
    faces, aside, climb, counts = fan
    leads_x = _lead(origin[0], True), _lead(origin[0], False)
    leads_y = _lead(origin[1], True), _lead(origin[1], False)
    xs, ys, zs, longest = rays[0], rays[1], rays[2], 0
    for i in range(len(faces)):
        x, y, z = xs[i], ys[i], zs[i]
        along_x = abs(x) >= abs(y)
        main, other = (x, y) if along_x else (y, x)
        lead_x, lead_y = leads_x[0] if x > 0 else leads_x[1], leads_y[0] if y > 0 else leads_y[1]
        steep = abs(z) >= abs(main)
        slabs = max(abs(z), abs(main), f32(1e-20))
        faces[i] = _STEEP if steep else (0 if along_x else 2) + (0 if main > 0 else 1)
        aside[i], climb[i] = other / slabs, z / slabs
        counts[i] = i32(np.ceil(slabs - (lead_x if along_x else lead_y)))
    for i in range(len(faces)):
        longest = max(longest, counts[i])
    return longest


@kernel
def _sort_into_wedges(fan: _Fan, slabs: int) -> tuple[Array, Array]:
    """Return where each wedge starts in the order of the rays. The last holds the steep ones."""
    per_face, count = 2 * slabs + 1, len(fan.faces)
    wedges, starts = np.empty(count, np.int32), np.zeros(_STEEP * per_face + 3, np.int32)
    for i in range(count):
        within = i32((fan.aside[i] + 1.0) * slabs) if fan.faces[i] != _STEEP else 0
        wedges[i] = fan.faces[i] * per_face + within
    for i in range(count):
        starts[at(wedges[i] + 2)] += 1
    for wedge in range(2, len(starts)):
        starts[wedge] += starts[wedge - 1]
    order = np.empty(count, np.int32)
    for i in range(count):
        order[at(starts[at(wedges[i] + 1)])] = i
        starts[at(wedges[i] + 1)] += 1
    return starts[:-1], order


@routine
def _cast_wedge(
    window: Window,
    thread: int,
    origin: F64,
    fan: _Fan,
    order: Array,
    members: tuple[int, int],
    borders: F32,
    words: I64,
    addresses: I64,
) -> None:
    """Mark one wedge. `words` is all zero before and after."""
    face = fan.faces[order[members[0]]]
    main, forward = face >> 1, face & 1 == 0
    lead, beside, height = _lead(origin[main], forward), f32(origin[1 - main]), f32(origin[2])
    least, slabs, bottom, top = f32(2), 0, height, height
    for i in range(members[0], members[1]):
        ray = at(order[at(i)])
        least, slabs = min(least, fan.aside[ray]), max(slabs, fan.counts[ray])
        end = height + f32(fan.counts[ray]) * fan.climb[ray]
        bottom, top = min(bottom, end), max(top, end)
    slabs = slabs + _VECTOR - 1 & -_VECTOR
    for k in range(slabs):
        borders[k] = np.floor(beside + (lead + f32(i32(k))) * least) + f32(1)

    near, far = words[:slabs], words[slabs : 2 * slabs]
    first_slab = int(origin[main] + (lead if forward else -lead))
    for base in range(int(bottom) & -64, int(top) + 1, 64):
        for i in range(members[0], members[1]):
            ray = at(order[at(i)])
            aside, climb, count = fan.aside[ray], fan.climb[ray], fan.counts[ray]
            start, stop = 0, count
            if int(top) >> 6 != int(bottom) >> 6:
                start, stop = _within_word(base - height, climb, count)
            for k in range(start, stop + _VECTOR - 1 & -_VECTOR):
                along = lead + f32(i32(k))
                z = i32(height + along * climb) - base
                bit = 1 << (z & 63) if (i32(k) < count) & (z & -64 == 0) else 0
                past = beside + along * aside >= borders[at(k)]
                near[at(k)] |= 0 if past else bit
                far[at(k)] |= bit if past else 0
        for side in range(2):
            for k in range(slabs):
                u, v = first_slab + (k if forward else -k), i32(borders[k]) - 1 + side
                x, y = (v, u) if main else (u, v)
                addresses[at(side * slabs + k)] = address_of(
                    window.across, window.up, CROSSED, x, y, base
                )
        mark_words(window, thread, addresses, words, 2 * slabs)


@inline
def _within_word(bottom: float, climb: float, count: int) -> tuple[int, int]:
    """Return a range of slabs that holds all in which a ray is `bottom` to 64 voxels above that."""
    climb = climb if abs(climb) > 1e-6 else 1e-6
    enter, leave = (bottom - 1) / climb, (bottom + 65) / climb
    start = int(min(max(min(enter, leave) - 1, 0.0), count)) & -_VECTOR
    return start, int(min(max(max(enter, leave) + 1, 0.0), count))


@routine
def _cast_steep(
    window: Window, thread: int, origin: F64, rays: F32, ray: int, addresses: I64
) -> None:
    """Mark a ray whose main axis is z, sample by sample."""
    slabs = max(abs(rays[2, ray]), f32(1e-20))
    sx, sy, sz = rays[0, ray] / slabs, rays[1, ray] / slabs, rays[2, ray] / slabs
    ox, oy, oz = f32(origin[0]), f32(origin[1]), f32(origin[2])
    lead = _lead(origin[2], sz > 0)
    count = math.ceil(abs(rays[2, ray]) - lead)
    for k in range(count + _VECTOR - 1 & -_VECTOR):
        along = lead + f32(i32(k))
        x, y, z = i32(ox + along * sx), i32(oy + along * sy), i32(oz + along * sz)
        addresses[k] = address_of(window.across, window.up, CROSSED, x, y, z)
    mark(window, thread, addresses, count)
