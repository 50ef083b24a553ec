"""The window around the sensor in which a sweep is marked, and the sweep as kernels take it."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from voxtide.core.arrays import F64, I64, U8
from voxtide.core.errors import VoxtideError
from voxtide.core.memory import require_memory
from voxtide.kernels.bits import COLUMNS, TILE_SHAPE
from voxtide.kernels.window import FIRST_PAGE, PLANES, Window, tile_keys

_T = TypeVar("_T")
_REMEDY = "Use larger voxels or a shorter range."
_PAGE_BYTES = COLUMNS * 8


class Rays(NamedTuple):
    """One sweep, in voxels from the corner of its window."""

    corner: I64
    """The window's lowest voxel, in the map."""
    origin: F64
    ends: F64
    """(3, N)"""
    kinds: U8


class Scratch:
    """Owns a `Window`, and gives it more pages when a sweep needs them."""

    def __init__(self, voxel_size_m: float, range_m: float, threads: int, tile_bytes: int) -> None:
        reach = range_m / voxel_size_m
        across, up = (2 * reach / side + 5 for side in TILE_SHAPE[1:])
        disc = math.pi * (reach / TILE_SHAPE[0]) * (reach / TILE_SHAPE[0])
        entries = across * across * up * PLANES
        what = f"A range of {range_m:g} m at {voxel_size_m:g} m voxels"
        size_bytes = disc * (tile_bytes + PLANES * _PAGE_BYTES) + entries * 4 * threads
        require_memory(size_bytes, what, _REMEDY)
        if entries > np.iinfo(np.int32).max:
            raise VoxtideError(f"{what} spans more voxels than one sweep can address. {_REMEDY}")
        # A rim of tiles stays out of every ray's reach, so kernels need no bounds checks.
        self._half = np.array([math.ceil(reach / side) + 1 for side in TILE_SHAPE])
        self.threads = threads
        self._allocate(256)

    def _allocate(self, pages: int) -> None:
        require_memory(self.threads * pages * _PAGE_BYTES, "One sweep", _REMEDY)
        across, _, up = (2 * self._half + 1).tolist()
        self.window = Window(
            across,
            up,
            directory=np.zeros((self.threads, across * across * up * PLANES), np.int32),
            pages=np.zeros((self.threads, pages, COLUMNS), np.int64),
            owners=np.zeros((self.threads, pages), np.int32),
            used=np.full(self.threads, FIRST_PAGE),
        )
        self.window.directory[:, 0] = 1  # address 0 means nothing to mark

    def corner_around(self, voxel: I64) -> I64:
        """Return the lowest voxel of the window for a sensor in `voxel`."""
        return np.asarray((voxel // TILE_SHAPE - self._half) * TILE_SHAPE)

    @property
    def overflowed(self) -> bool:
        """Whether some marks found no room."""
        return bool(self.window.used.max() > self.window.pages.shape[1])

    def fill(self, mark: Callable[[Window], _T]) -> _T:
        """Call `mark` on an empty window, again with a larger one if its marks did not fit."""
        if self.window.used.max() > FIRST_PAGE:  # the last sweep ended in an error
            self._allocate(self.window.pages.shape[1])
        while True:
            result = mark(self.window)
            if not self.overflowed:
                return result
            self._allocate(2 * int(self.window.used.max()))

    def entries(self, threads: int) -> I64:
        """Return the directory entries that have a page in the first `threads` threads, sorted."""
        owners, used = self.window.owners[:threads], self.window.used[:threads]
        marked = [row[FIRST_PAGE:count] for row, count in zip(owners, used, strict=True)]
        return np.sort(np.concatenate(marked)).astype(np.int64)

    def marked_tiles(self, corner: I64) -> tuple[I64, I64]:
        """Return the window's tiles that have marks, and their keys in the map, both sorted."""
        tiles = self.entries(self.threads) // PLANES
        tiles = tiles[np.diff(tiles, prepend=-1) > 0]
        return tiles, tile_keys(self.window, corner, tiles)

    def release(self) -> None:
        """Note that every marked plane has been taken, and so wiped."""
        self.window.used[:] = FIRST_PAGE
