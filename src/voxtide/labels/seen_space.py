"""The space that any beam of the log went through."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from voxtide.core.arrays import F64, I64, U8, Bool
from voxtide.core.grid import GridSpec
from voxtide.kernels.bits import COLUMNS
from voxtide.kernels.footprint import as_affine
from voxtide.kernels.labels.seen import keep_crossed, tile_centres
from voxtide.kernels.readout import resample_free
from voxtide.mapping.lattice import Lattice
from voxtide.mapping.marking import mark_sweep, safe_rule
from voxtide.mapping.scratch import Scratch
from voxtide.mapping.tiles import TileIndex
from voxtide.tracking.scan import Scan

_APART_NS = 150_000_000  # sweeps closer in time cross nearly the same space


class SeenSpace:
    """Carves with the mapper's margins, but nothing ages and no return takes anything back."""

    def __init__(self, voxel_size_m: float, range_m: float) -> None:
        self._lattice = Lattice(voxel_size_m, range_m)
        self._rule = safe_rule(voxel_size_m, range_m, math.inf)
        self._scratch = Scratch(voxel_size_m, range_m, threads=1, tile_bytes=8 * COLUMNS)
        self._index = TileIndex()
        self._carved_ns: int | None = None
        self._planes: I64 = np.zeros((1, 1, COLUMNS), np.int64)

    def add(self, scan: Scan) -> None:
        """Carve along each sweep's beams, from its own sensor."""
        time_ns = scan.frame.timestamp_ns
        if self._carved_ns is not None and 0 < time_ns - self._carved_ns < _APART_NS:
            return
        self._carved_ns = time_ns if len(scan) else self._carved_ns
        for offset, (start, stop) in zip(scan.origins, pairwise(scan.starts), strict=True):
            points = np.empty((stop - start, 3))
            for axis in range(3):
                np.add(scan.points[axis, start:stop], scan.centre_m[axis], out=points[:, axis])
            self._carve(points, offset + scan.centre_m)

    def _carve(self, points: F64, origin: F64) -> None:
        lattice, scratch = self._lattice, self._scratch
        if self._index.size == 1:
            lattice.start_at(origin)
        rays = lattice.rays(scratch, points, origin)
        scratch.fill(lambda _: mark_sweep(scratch, rays, self._rule, lattice.voxel_size_m))
        marked, keys = scratch.marked_tiles(rays.corner)
        self._planes = self._index.reserve(self._planes, len(keys))
        keep_crossed(scratch.window, marked, self._index.add(keys), self._planes)
        scratch.release()

    def free(self, grid: GridSpec, world_from_grid: F64) -> U8:
        """Return 1 for each cell all of which was crossed, and 0 for the others."""
        free = np.zeros(grid.shape, np.uint8)
        map_from_cell = as_affine(self._lattice.map_from_cell(grid, world_from_grid))
        index = self._index
        resample_free(index.keys, index.slots, self._planes, map_from_cell, free, 0, len(free))
        return free

    def forget(self, is_far: Callable[[F64, float], Bool]) -> None:
        """Drop the tiles for whose (N, 2) centres and edge `is_far` says so."""
        size_m = self._lattice.voxel_size_m
        centres = tile_centres(self._index.keys) + self._lattice.anchor[:2]
        far = is_far(centres * size_m, 16 * size_m)
        self._planes[self._index.slots[far]] = 0
        self._index.remove(far)
