"""One pass over every frame: what the log holds, and the files and scans that are bad."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from voxtide.checks.fault import Fault, Mistake, frames_named
from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Frame, Sweep
from voxtide.core.log import Log

_REAL_SCAN_POINTS = 2000  # smaller ones are made up, and may well be the same each time
_MESSAGES = 3


class Survey:
    """A few numbers from each frame, by frame number."""

    def __init__(self) -> None:
        self.times_ns: dict[int, int] = {}
        self.poses: dict[int, F64] = {}
        self.returns: dict[str, dict[int, int]] = defaultdict(dict)
        self.on_body: Counter[str] = Counter()
        self.pictures: Counter[str] = Counter()
        self.boxes: Counter[str] = Counter()
        self._unreadable: dict[int, str] = {}
        self._repeats: dict[str, list[int]] = defaultdict(list)
        self._digests: dict[str, int] = {}

    def read(self, log: Log, index: int) -> None:
        """Take in the next frame, or why it cannot be read."""
        try:
            self._add(index, log[index])
        except (VoxtideError, OSError) as error:
            self._unreadable[index] = str(error)

    def _add(self, index: int, frame: Frame) -> None:
        self.times_ns[index], self.poses[index] = frame.timestamp_ns, frame.world_from_ego
        self.pictures.update(camera.name for camera in frame.cameras)
        self.boxes.update(box.category for box in frame.boxes)
        for sweep in frame.sweeps:
            self._add_sweep(index, sweep)

    def _add_sweep(self, index: int, sweep: Sweep) -> None:
        x, y, z = np.abs(sweep.points).T
        size_m = np.maximum(np.maximum(x, y), z)
        count = int(np.count_nonzero((size_m > 0) & (size_m < np.inf)))
        self.returns[sweep.sensor][index] = count
        if sweep.on_body is not None:
            self.on_body[sweep.sensor] += int(np.count_nonzero(sweep.on_body))
        digest = zlib.crc32(size_m.tobytes())
        if count >= _REAL_SCAN_POINTS and self._digests.get(sweep.sensor) == digest:
            self._repeats[sweep.sensor].append(index)
        self._digests[sweep.sensor] = digest

    def faults(self) -> Iterator[Fault]:
        """Yield the frames that cannot be read, and the scans that are empty, short or repeated."""
        if self._unreadable:
            messages = list(dict.fromkeys(self._unreadable.values()))[:_MESSAGES]
            cause = f"{frames_named(list(self._unreadable))} cannot be read"
            remedy = "A map would stop at the first of them."
            yield Mistake("unreadable", cause, remedy).fault(" ".join(messages), True)
        for sensor, counts in self.returns.items():
            yield from _thin_scans(sensor, counts)
        for sensor, repeats in self._repeats.items():
            yield from self._repeated_scans(sensor, repeats)

    def _repeated_scans(self, sensor: str, repeats: list[int]) -> Iterator[Fault]:
        pairs = [(self.poses.get(i - 1, self.poses[i]), self.poses[i]) for i in repeats]
        moved_m = max(np.linalg.norm((a - b)[:3, 3]) for a, b in pairs)
        is_rare = len(repeats) < len(self.returns[sensor]) - 1
        if moved_m > 0.05:
            cause = f"the scan of {sensor} is repeated at {frames_named(repeats)}"
            evidence = f"It is a duplicate of the one before, while the pose moves {moved_m:.2f} m."
            mistake = Mistake("repeated-scans", cause, "Remove the copies and their poses.")
            yield mistake.fault(evidence, bool(is_rare and moved_m > 0.3))


def _thin_scans(sensor: str, counts: dict[int, int]) -> Iterator[Fault]:
    usual = float(np.median(list(counts.values())))
    if empty := [index for index, count in counts.items() if not count]:
        cause = f"the scan of {sensor} is empty at {frames_named(empty)}"
        evidence = f"It has no valid return, and the usual scan has {usual:,.0f}."
        mistake = Mistake("empty-scans", cause, "Check the recording; it adds nothing to a map.")
        yield mistake.fault(evidence, len(empty) == len(counts))
    numbers, sizes = np.array(list(counts)), np.array(list(counts.values()))
    around = np.lib.stride_tricks.sliding_window_view(np.pad(sizes, 3, "reflect"), 7)
    local = np.median(around, axis=1)
    if (short := (sizes > 0) & (sizes < 0.6 * local) & (local >= _REAL_SCAN_POINTS)).any():
        cause = f"the scan of {sensor} may be truncated at {frames_named(numbers[short].tolist())}"
        evidence = f"It has {sizes[short].min():,} returns, and the usual scan has {usual:,.0f}."
        yield Mistake("short-scans", cause, "Copy or export it again.").fault(evidence, False)
