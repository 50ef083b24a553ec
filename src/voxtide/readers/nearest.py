"""Pair the frames of sensors that run on their own clocks."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from voxtide.core.arrays import I64

_MAX_APART_NS = 60_000_000  # half a turn at 10 Hz, and some jitter


def nearest(times_ns: Sequence[int], time_ns: int) -> int | None:
    """Return the index of the sorted time closest to `time_ns`, unless it is another instant's."""
    after = bisect_left(times_ns, time_ns)
    around = range(max(after - 1, 0), min(after + 1, len(times_ns)))
    close = [index for index in around if abs(times_ns[index] - time_ns) <= _MAX_APART_NS]
    return min(close, key=lambda index: abs(times_ns[index] - time_ns), default=None)


def nearest_each(stamps_ns: I64, times_ns: I64, within_ns: float) -> I64:
    """Return the index of the stamp nearest to each time, or -1 where none is near enough."""
    found = np.searchsorted(stamps_ns[:-1] + np.diff(stamps_ns) // 2, times_ns)
    return np.where(np.abs(stamps_ns[found] - times_ns) <= within_ns, found, -1)
