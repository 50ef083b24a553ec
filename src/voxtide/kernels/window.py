"""The scratch space in which one sweep's evidence is marked before it enters the map.

The window is a cube of tiles around the sensor. Each tile has a few planes of bits, and a plane
gets memory (a page) only when something is marked in it. Every thread has a directory and pages
of its own, and their union is taken afterwards, so no result depends on who marked what.

Kernels first compute addresses into a buffer, in loops that vectorise, and then `mark` them.
"""

import math
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F64, I64, Array
from voxtide.kernels.bits import COLUMNS, PLACE_BITS, PLACE_MASK, at, key_of, place_of
from voxtide.kernels.jit import i32, inline, kernel, routine

CROSSED, HIT, GUARDED = range(3)
PLANES = 4  # one spare, for a power of two
FIRST_PAGE = 2
"""Page 0 stays empty, for readers. Page 1 takes the marks that found no room."""

INVALID, RETURN, BEYOND = range(3)
NEAREST_M = 0.01  # closer than this is "no return", written as the sensor's own position
FARTHEST_M = 1e4  # no LiDAR sees this far, so such a point is no evidence of free space


class Window(NamedTuple):
    across: int
    """Tiles along x, and along y."""
    up: int
    directory: Array
    """(threads, tiles * PLANES) int32: each plane's page."""
    pages: I64
    """(threads, pages, COLUMNS)."""
    owners: Array
    """(threads, pages) int32: each page's entry in the directory."""
    used: I64
    """(threads,): the pages asked for, which may be more than there are."""


@inline
def address_of(across: int, up: int, plane: int, x: int, y: int, z: int) -> int:
    """Return the address of one voxel's bit: its entry in the directory, then its place."""
    tile = i32(i32(i32(x >> 4) * across + i32(y >> 4)) * up + (z >> 6))
    return (int(tile) * PLANES + plane) << PLACE_BITS | place_of(x, y, z)


@inline
def tile_corner(window: Window, tile: int) -> tuple[int, int, int]:
    """Return the lowest voxel of one of the window's tiles."""
    column = tile // window.up
    x = column // window.across
    return x << 4, (column - x * window.across) << 4, (tile - column * window.up) << 6


@inline
def _page_at(window: Window, thread: int, directory: Array, address: int) -> int:
    """Return the page of an address, giving it one if it has none."""
    entry = at(address >> PLACE_BITS)
    page = directory[entry]
    if page == 0:
        page = window.used[thread]
        window.used[thread] += 1
        if page < window.pages.shape[1]:
            window.owners[thread, page] = entry
        else:
            page = 1
        directory[entry] = page
    return at(page)


@routine
def mark(window: Window, thread: int, addresses: I64, count: int) -> None:
    """Set the bits at the first `count` addresses."""
    directory, pages = window.directory[thread], window.pages[thread]
    for i in range(count):
        address = addresses[i]
        page = _page_at(window, thread, directory, address)
        pages[page, at(address >> 6 & COLUMNS - 1)] |= 1 << (address & 63)


@routine
def mark_words(window: Window, thread: int, addresses: I64, words: I64, count: int) -> None:
    """Move the first `count` words into the columns at the addresses. Both are overwritten."""
    directory, pages = window.directory[thread], window.pages[thread]
    for i in range(count):
        addresses[i] &= -1 if words[i] else PLACE_MASK  # an empty word must not claim a page
    for i in range(count):
        address = addresses[i]
        page = _page_at(window, thread, directory, address)
        pages[page, at(address >> 6 & COLUMNS - 1)] |= words[i]
        words[i] = 0


@inline
def take_plane(window: Window, tile: int, plane: int, out: I64) -> None:
    """Put the union of all threads' marks in `out`, and wipe them for the next sweep."""
    for column in range(COLUMNS):
        out[column] = 0
    for thread in range(len(window.used)):
        page = window.directory[thread, tile * PLANES + plane]
        if page:
            window.directory[thread, tile * PLANES + plane] = 0
            words = window.pages[thread, page]
            for column in range(COLUMNS):
                out[column] |= words[column]
                words[column] = 0


@kernel
def tile_keys(window: Window, corner: I64, tiles: I64) -> I64:
    """Return the map's keys for tiles of a window whose lowest voxel is `corner`."""
    keys = np.empty(len(tiles), np.int64)
    for i in range(len(tiles)):
        x, y, z = tile_corner(window, tiles[i])
        keys[i] = key_of(x + corner[0], y + corner[1], z + corner[2])
    return keys


@kernel
def to_window(
    points: F64,
    origin: F64,
    corner: F64,
    voxels_per_m: float,
    range_m: float,
    ends: F64,
    kinds: Array,
) -> None:
    """Fill `ends` (3, N), in voxels from the world voxel `corner`, and `kinds` (N,).

    An invalid point ends at the origin. A point beyond the range is not yet cut.
    """
    ox, oy, oz = origin[0], origin[1], origin[2]
    cx, cy, cz = corner[0], corner[1], corner[2]
    flat, xs, ys, zs = points.reshape(-1), ends[0], ends[1], ends[2]
    for i in range(len(kinds)):
        x, y, z = flat[at(3 * i)], flat[at(3 * i + 1)], flat[at(3 * i + 2)]
        squared = (x - ox) ** 2 + (y - oy) ** 2 + (z - oz) ** 2
        valid = (squared >= NEAREST_M**2) & (squared <= FARTHEST_M**2)
        kinds[at(i)] = (RETURN if squared <= range_m**2 else BEYOND) if valid else INVALID
        xs[at(i)] = _from_corner((x if valid else ox) * voxels_per_m, cx)
        ys[at(i)] = _from_corner((y if valid else oy) * voxels_per_m, cy)
        zs[at(i)] = _from_corner((z if valid else oz) * voxels_per_m, cz)


@inline
def _from_corner(position: float, corner: float) -> float:
    """Subtract without rounding a point just under a face, such as -1e-17, into the next voxel."""
    return float(min(position - corner, np.floor(position) - corner + (1 - 2.0**-36)))


@kernel
def mark_hits(window: Window, ends: F64, kinds: Array) -> I64:
    """Mark each return's voxel as thread 0, and return the addresses of all N points.

    What is not a return gets address 0, in a corner that no ray reaches.
    """
    addresses = np.empty(len(kinds), np.int64)
    xs, ys, zs, across, up = ends[0], ends[1], ends[2], window.across, window.up
    for i in range(len(kinds)):
        hit = kinds[i] == RETURN
        x, y, z = xs[i] if hit else 0.0, ys[i] if hit else 0.0, zs[i] if hit else 0.0
        address = address_of(across, up, HIT, math.floor(x), math.floor(y), math.floor(z))
        addresses[i] = address if hit else 0
    mark(window, 0, addresses, len(kinds))
    return addresses
