"""Keep free space away from surfaces: stop rays short, and guard the space around returns."""

import numpy as np

from voxtide.core.arrays import F32, F64, I64, Array
from voxtide.kernels.bits import at
from voxtide.kernels.floor import Floor, patch_of
from voxtide.kernels.jit import f32, i32, inline, kernel, routine
from voxtide.kernels.rule import Rule
from voxtide.kernels.thinning import QUARTERS, Thinned, position_of
from voxtide.kernels.window import (
    BEYOND,
    GUARDED,
    PLANES,
    Window,
    address_of,
    mark_words,
    tile_corner,
)

_BATCH = 256  # voxels; their returns and addresses stay in the first-level cache


@kernel
def list_beyond(ends: F64, kinds: Array) -> F32:
    """Return the (3, M) points that are beyond the range limit."""
    indices, count = np.empty(len(kinds) + 1, np.int32), 0
    for i in range(len(kinds)):
        indices[at(count)] = i
        count += kinds[i] == BEYOND
    points = np.empty((3, count), np.float32)
    for axis in range(3):
        for k in range(count):
            points[axis, k] = ends[axis, at(indices[k])]
    return points


@kernel
def guard_and_aim(
    window: Window,
    thread: int,
    origin: F64,
    thinned: Thinned,
    beyond: F32,
    floor: Floor,
    rule: Rule,
    tiles: tuple[int, int],
    others: tuple[int, int],
) -> F32:
    """Guard the returns of a range of `thinned`'s tiles, and return the (3, N) rays to carve.

    There is one ray to the highest return of each voxel, and one for each in a range of `beyond`.
    """
    start = thinned.starts[tiles[0]]
    count = thinned.starts[tiles[1]] - start
    rays = np.empty((3, count + others[1] - others[0]), np.float32)
    grounds = np.empty(rays.shape[1], np.float32)
    returns = np.empty((3, QUARTERS * _BATCH + 1), np.float32)
    scratch = np.empty((2, QUARTERS * _BATCH), np.int64)
    for tile in range(tiles[0], tiles[1]):
        corner = tile_corner(window, thinned.entries[tile] // PLANES)
        stop = thinned.starts[tile + 1]
        for first in range(thinned.starts[tile], stop, _BATCH):
            ranks = first, min(first + _BATCH, stop)
            listed = _list(thinned, corner, ranks, returns, rays, start)
            _guard(window, thread, returns, listed, rule, scratch)
    for i in range(count):
        grounds[i] = min(
            rays[2, i], floor.lowest[at(patch_of(floor, rays[0, i], rays[1, i]))] + rule.low
        )
    for k in range(others[1] - others[0]):
        for axis in range(3):
            rays[axis, count + k] = beyond[axis, others[0] + k]
        grounds[count + k] = rays[2, count + k]
    _stop_short(origin, rays, grounds, rule)
    return rays


@inline
def _list(
    thinned: Thinned,
    corner: tuple[int, int, int],
    ranks: tuple[int, int],
    returns: F32,
    tops: F32,
    start: int,
) -> int:
    """List and count some voxels' returns, and put each voxel's highest at its rank - `start`."""
    count = 0
    for rank in range(ranks[0], ranks[1]):
        address, top = thinned.addresses[at(rank)], -1
        x = f32(corner[0] + (address >> 10 & 15))
        y = f32(corner[1] + (address >> 6 & 15))
        z = f32(corner[2] + (address & 63))
        for quarter in range(QUARTERS):
            fine = thinned.highest[at(rank), quarter]
            u, v, w = position_of(fine)
            i = at(count)
            returns[0, i], returns[1, i], returns[2, i] = x + u, y + v, z + w
            count, top = count + (fine >= 0), max(top, fine)
        u, v, w = position_of(top)
        i = at(rank - start)
        tops[0, i], tops[1, i], tops[2, i] = x + u, y + v, z + w
    return count


@routine
def _guard(window: Window, thread: int, returns: F32, count: int, rule: Rule, scratch: I64) -> None:
    """Mark a small box around each return, as far as its surface may reach, by its four edges."""
    across, up, xs, ys, zs = window.across, window.up, returns[0], returns[1], returns[2]
    addresses, words, above = scratch[0], scratch[1], f32(rule.above)
    spills = False  # whether an edge's ends are in two words
    for i in range(count):
        spills |= i32(zs[i] - above) >> 6 != i32(zs[i] + above) >> 6
    for edge in range(8 if spills else 4):
        dx = f32(rule.beside if edge & 1 else -rule.beside)
        dy = f32(rule.beside if edge & 2 else -rule.beside)
        dz = above if edge & 4 else -above
        for i in range(count):
            x, y = i32(xs[i] + dx), i32(ys[i] + dy)
            z, other = i32(zs[i] + dz), i32(zs[i] - dz)
            addresses[i] = address_of(across, up, GUARDED, x, y, z)
            words[i] = 1 << (z & 63) | (1 << (other & 63) if other >> 6 == z >> 6 else 0)
        mark_words(window, thread, addresses, words, count)


@routine
def _stop_short(origin: F64, rays: F32, grounds: F32, rule: Rule) -> None:
    """Turn each ray's end into the offset at which it stops carving.

    A ray that comes down to the ground runs just above it for metres, through voxels that hold
    road between two rings of returns. So it stops where it enters the ground's layer of voxels.
    """
    xs, ys, zs, ox, oy, oz = rays[0], rays[1], rays[2], origin[0], origin[1], origin[2]
    for i in range(len(grounds)):
        x, y, z = xs[i] - ox, ys[i] - oy, zs[i] - oz
        length = max(np.sqrt(x * x + y * y + z * z), 1e-9)
        part = min(length - rule.short, rule.reach) / length
        layer_top = np.floor(grounds[i] + rule.above) + 1
        grazes = (z < 0) & (oz - grounds[i] > rule.mount)
        part = max(min(part, (layer_top - oz) / z if grazes else part), 0.0)
        xs[i], ys[i], zs[i] = x * part, y * part, z * part
