"""The safe model's time: ticks by which obstacles age, and epochs by which free space does."""

import math

from voxtide.core.errors import VoxtideError
from voxtide.kernels.records import FOREVER, SEEN_PLANES

_TICK_NS = 10_000_000
_LONGEST_S = 1800  # twice this must fit in a record's stamp
_SIMULTANEOUS_NS = 60_000_000  # LiDARs of one rig are stamped up to half a turn apart
_RESET_AFTER = 10  # late sweeps in a row, in order, show that the source's clock was reset
_EPOCHS = SEEN_PLANES + 1


def ticks(seconds: float) -> int:
    """Return a duration in ticks."""
    return FOREVER if seconds == math.inf else max(round(seconds * 1e9 / _TICK_NS), 1)


class Clock:
    """Follows the sweeps' timestamps, and never runs backwards."""

    def __init__(self, free_ttl_s: float, occupied_ttl_s: float) -> None:
        for name, ttl_s in (("free space", free_ttl_s), ("obstacles", occupied_ttl_s)):
            if not (0 < ttl_s <= _LONGEST_S or ttl_s == math.inf):
                raise VoxtideError(
                    f"The time to keep {name} is {ttl_s}. "
                    f"Give seconds above 0 and up to {_LONGEST_S}, or inf to keep it for good."
                )
        self._free_ttl_ns = free_ttl_s * 1e9
        self.latest_ns: int | None = None
        self.late = False
        """Whether the last sweep was older than what the map already held."""
        self._late_run: list[int] = []
        self._elapsed_ns = 0
        self.epoch = 0

    @property
    def now(self) -> int:
        """The ticks since the first sweep, less what was cut from very long gaps."""
        return self._elapsed_ns // _TICK_NS

    def advance(self, timestamp_ns: int) -> range:
        """Move on to a sweep's time, and return the epochs that start.

        A sweep so late that the clock itself is suspect ages all free space too.
        """
        latest_ns = timestamp_ns if self.latest_ns is None else self.latest_ns
        step_ns, before_ns = timestamp_ns - latest_ns, self._elapsed_ns
        self.late = -step_ns > _SIMULTANEOUS_NS
        earlier = [late_ns for late_ns in self._late_run if late_ns < timestamp_ns]
        self._late_run = [*earlier, timestamp_ns] if self.late else []
        reset = len(self._late_run) >= _RESET_AFTER
        self.latest_ns = timestamp_ns if reset else max(latest_ns, timestamp_ns)
        self._elapsed_ns += min(max(step_ns, 0), (_LONGEST_S + 1) * 10**9)
        before, after = (ns * _EPOCHS // self._free_ttl_ns for ns in (before_ns, self._elapsed_ns))
        count = _EPOCHS if -step_ns > self._free_ttl_ns else min(int(after - before), _EPOCHS)
        self.epoch += count
        return range(self.epoch - count + 1, self.epoch + 1)
