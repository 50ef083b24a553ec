"""Pair the frames of sensors that run on their own clocks."""

from bisect import bisect_left
from collections.abc import Sequence

_MAX_APART_NS = 60_000_000  # half a turn at 10 Hz, and some jitter


def nearest(times_ns: Sequence[int], time_ns: int) -> int | None:
    """Return the index of the sorted time closest to `time_ns`, unless it is another instant's."""
    after = bisect_left(times_ns, time_ns)
    around = range(max(after - 1, 0), min(after + 1, len(times_ns)))
    close = [index for index in around if abs(times_ns[index] - time_ns) <= _MAX_APART_NS]
    return min(close, key=lambda index: abs(times_ns[index] - time_ns), default=None)
