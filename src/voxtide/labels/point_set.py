"""Returns accumulated over many sweeps, in a frame of their own."""

from itertools import pairwise

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8, Array
from voxtide.core.errors import VoxtideError
from voxtide.core.memory import require_memory
from voxtide.kernels.labels.points import INDEX_BITS, add_returns, limit_returns, rehash

_BYTES_PER_RETURN = 45
_REMEDY = "Use larger voxels or a smaller grid."


class PointSet:
    """Keeps one real return in each cube of `cube_m`, within 4,096 cubes of its origin."""

    def __init__(self, cube_m: float) -> None:
        self._cubes_per_m, self.count = 1 / cube_m, 0
        self._table: I64 = np.full(1, -1)
        self.points: F32 = np.empty((3, 0), np.float32)
        self.tags: U8 = np.empty(0, np.uint8)
        self.times: Array = np.empty((4, 0), np.int32)

    def add(self, points: F32, classes: U8, chosen: I64, set_from_source: F64, now: int) -> None:
        """Add the `chosen` of the (3, N) returns of frame `now`."""
        if self.count + len(chosen) > len(self.tags):
            self._grow(self.count + len(chosen))
        mine = self._table, self.points, self.tags, self.times, self.count
        matrix = set_from_source.astype(np.float32)
        self.count = add_returns(*mine, points, classes, chosen, matrix, self._cubes_per_m, now)

    def limit(self, unit_from_set: F64, frames: I64) -> None:
        """End or start the returns inside (M, 4, 4) boxes at those boxes' frames."""
        scratch = np.zeros(self.count + 8, np.uint8)
        mine = self.points, self.tags, self.times, self.count
        limit_returns(*mine, unit_from_set.astype(np.float32), frames, scratch)

    def _grow(self, needed: int) -> None:
        entries = 1 << (needed * 8 // 5 + 1).bit_length()
        room, count = entries * 5 // 8, self.count
        if room > 1 << INDEX_BITS:
            raise VoxtideError(f"One place of the log has over {needed:,} returns. {_REMEDY}")
        require_memory(room * _BYTES_PER_RETURN, "The accumulated log", _REMEDY)
        table, points, tags, times = self._table, self.points, self.tags, self.times
        self._table = np.full(entries, -1)
        rehash(table, self._table)
        self.points, self.times = np.empty((3, room), np.float32), np.empty((4, room), np.int32)
        self.tags = np.empty(room, np.uint8)
        self.points[:, :count], self.times[:, :count] = points[:, :count], times[:, :count]
        self.tags[:count] = tags[:count]


def groups(numbers: Array) -> list[tuple[int, I64]]:
    """Return each distinct number, in order, with the indices at which it stands."""
    order = np.argsort(numbers, kind="stable")
    ordered = numbers[order]
    cuts = [0, *(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1).tolist(), len(order)]
    return [(int(ordered[a]), order[a:b]) for a, b in pairwise(cuts) if a < b]
