"""Which frames of a run to show, and when."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

_DEFAULT_PERIOD_S = 0.1


def thin(count: int, limit: int) -> list[int]:
    """Return at most `limit` evenly spaced indices below `count`, with the first and the last."""
    kept = min(count, limit)
    return [round(k * (count - 1) / max(1, kept - 1)) for k in range(kept)]


def elapsed_s(timestamps_ns: Sequence[int]) -> list[float]:
    """Return each frame's time since the first. Where the clock does not advance, assume 10 Hz."""
    steps_s = ((int(b) - int(a)) / 1e9 for a, b in pairwise(timestamps_ns))
    return list(accumulate((s if s > 0 else _DEFAULT_PERIOD_S for s in steps_s), initial=0.0))
