"""Returns accumulated over many sweeps, in a frame of their own."""

from itertools import pairwise

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8, Array
from voxtide.core.memory import require_memory
from voxtide.kernels.labels.points import STEPS, ZERO, add_returns, fill_table, limit_returns

_BYTES_PER_RETURN = 40


class PointSet:
    """Keeps one real return in each cube of `cube_m`, within 512 cubes of its origin."""

    def __init__(self, cube_m: float) -> None:
        self._steps_from_set = np.diag([STEPS / cube_m] * 3 + [1.0])
        self._steps_from_set[:3, 3] = ZERO
        self.set_from_steps: F64 = np.diag([cube_m / STEPS] * 3 + [1.0])
        self.set_from_steps[:3, 3] = (0.5 - ZERO) * cube_m / STEPS
        self.count = 0
        self.records: I64 = np.empty(0, np.int64)
        self.hits: Array = np.empty((0, 2), np.int32)
        self.limits: Array = np.empty((0, 2), np.int32)
        self._table: Array = np.empty(0, np.int32)

    def add(self, points: F32, classes: U8, chosen: I64, set_from_source: F64, now: int) -> None:
        """Add the `chosen` of the (3, N) returns of frame `now`."""
        needed = self.count + len(chosen)
        if needed > len(self.records):
            room = needed + self.count // 2
            require_memory(room * _BYTES_PER_RETURN, "The accumulated log", "Use larger voxels.")
            self.records, self.hits = (_longer(a, room) for a in (self.records, self.hits))
        if 3 * needed > 2 * len(self._table):
            self._table = np.full(1 << (2 * needed).bit_length(), -1, np.int32)
            fill_table(self._table, self.records, self.count)
        matrix = (self._steps_from_set @ set_from_source).astype(np.float32)
        mine = self._table, self.records, self.hits, self.count
        self.count = add_returns(*mine, points, classes, chosen, matrix, now)

    def limit(self, unit_from_set: F64, frames: I64) -> None:
        """End or start the returns inside (M, 4, 4) boxes at those boxes' frames."""
        if len(self.limits) < self.count:
            self.limits = _longer(self.limits, len(self.records))
        matrices = (unit_from_set @ self.set_from_steps).astype(np.float32)
        limit_returns(self.records, self.hits, self.limits, self.count, matrices, frames)

    def settle(self) -> None:
        """Give up the memory that only adding needs. It comes back if more is added."""
        if len(self._table):
            self._table = np.empty(0, np.int32)
            self.records, self.hits = (
                self.records[: self.count].copy(),
                self.hits[: self.count].copy(),
            )


def _longer(array: Array, rows: int) -> Array:
    longer = np.empty((rows, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


def groups(numbers: Array) -> list[tuple[int, I64]]:
    """Return each distinct number, in order, with the indices at which it stands."""
    order = np.argsort(numbers, kind="stable")
    ordered = numbers[order]
    cuts = [0, *(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1).tolist(), len(order)]
    return [(int(ordered[a]), order[a:b]) for a, b in pairwise(cuts) if a < b]
