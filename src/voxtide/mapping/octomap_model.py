"""Textbook log-odds mapping, voxel for voxel as OctoMap does it. Nothing ages."""

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8, Array
from voxtide.core.grid import GridSpec
from voxtide.kernels import log_odds
from voxtide.kernels.bits import COLUMNS
from voxtide.kernels.crossings import mark_crossings
from voxtide.kernels.footprint import as_affine
from voxtide.kernels.threads import in_parallel, part
from voxtide.kernels.window import Window, mark_hits
from voxtide.mapping.scratch import Rays, Scratch
from voxtide.mapping.tiles import TileIndex

_CHUNK = 8192  # rays; threads take turns, because neighbouring rays are about as long


class OctomapModel:
    """A hit adds the log-odds of 0.7 and a miss those of 0.4, within OctoMap's clamps."""

    def __init__(self, voxel_size_m: float, range_m: float, threads: int) -> None:
        self._size_m, self._range_m = voxel_size_m, range_m
        self.timestamp_ns: int | None = None
        self._index = TileIndex()
        self._values = np.zeros((1, COLUMNS, log_odds.BRICK_HEIGHT), np.float32)
        self.scratch = Scratch(voxel_size_m, range_m, threads, self._values.nbytes)

    def insert(self, rays: Rays, timestamp_ns: int) -> None:
        """Add one sweep's evidence."""
        threads = self.scratch.threads
        self.scratch.fill(
            lambda window: in_parallel(threads, lambda thread: self._mark(window, rays, thread))
        )
        window = self.scratch.window
        tiles, keys = self.scratch.marked_tiles(rays.corner)
        slots = log_odds.marked_bricks(window, tiles)
        rows, bricks = np.nonzero(slots)
        self._values = self._index.reserve(self._values, len(rows))
        slots[rows, bricks] = self._index.add(keys[rows] | bricks)
        in_parallel(
            threads,
            lambda thread: log_odds.add_evidence(
                window, tiles, slots, self._values, thread, threads
            ),
        )
        self.scratch.release()
        self.timestamp_ns = timestamp_ns

    def _mark(self, window: Window, rays: Rays, thread: int) -> None:
        if thread == 0:
            mark_hits(window, rays.ends, rays.kinds)
        count = len(rays.kinds)
        for start in range(thread * _CHUNK, count, self.scratch.threads * _CHUNK):
            mark_crossings(
                window,
                thread,
                rays.origin,
                rays.ends,
                rays.kinds,
                self._size_m,
                self._range_m,
                start,
                min(start + _CHUNK, count),
            )

    def states_at(self, voxels: I64) -> U8:
        """Return the states of (N, 3) voxels."""
        return _state(self._log_odds_at(voxels))

    def probabilities_at(self, voxels: I64) -> F32:
        """Return the probabilities that (N, 3) voxels are occupied; NaN where unobserved."""
        return _probability(self._log_odds_at(voxels))

    def _log_odds_at(self, voxels: I64) -> F32:
        return log_odds.log_odds_at(self._index.keys, self._index.slots, self._values, voxels)

    def resample(self, grid: GridSpec, map_from_cell: F64) -> dict[str, Array]:
        """Return `state` and `probability`, by the most occupied voxel that each cell overlaps."""
        values, threads = np.empty(grid.shape, np.float32), self.scratch.threads
        source = self._index.keys, self._index.slots, self._values, as_affine(map_from_cell)
        in_parallel(
            threads,
            lambda i: log_odds.resample_log_odds(*source, values, *part(len(values), i, threads)),
        )
        return {"state": _state(values), "probability": _probability(values)}


def _state(values: F32) -> U8:
    return np.asarray(np.add(values > 0, values != 0, dtype=np.uint8))


def _probability(values: F32) -> F32:
    return np.where(values == 0, np.float32(np.nan), 1 / (1 + np.exp(-values)))
