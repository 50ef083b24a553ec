"""The frames that a closer look is taken at."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voxtide.checks.scan import Scan
from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.core.log import Log

LENGTH = 40
_STEP_S, _STEP_M = 0.3, 3.0


@dataclass(frozen=True, eq=False)
class View:
    """One LiDAR's scan at one frame."""

    scan: Scan
    world_from_ego: F64


def views_at(log: Log, index: int) -> dict[str, View]:
    """Return a frame's scans by sensor, or none if it cannot be read: that is told elsewhere."""
    with suppress(VoxtideError, OSError):
        frame = log[index]
        return {sweep.sensor: View(Scan.of(sweep), frame.world_from_ego) for sweep in frame.sweeps}
    return {}


@dataclass(frozen=True)
class Stretch:
    """One LiDAR's views over neighbouring frames, by frame number."""

    views: dict[int, View]

    @cached_property
    def period_s(self) -> float:
        """The usual time from one frame to the next."""
        times_ns = [view.scan.timestamp_ns for view in self.views.values()]
        return float(np.median(np.diff(times_ns) / np.diff(list(self.views)))) / 1e9

    @cached_property
    def keys(self) -> dict[Scan, int]:
        """Telling scans, far enough apart to show motion, with their frame numbers."""
        positions_m = [view.scan.world_from_sensor[:3, 3] for view in self.views.values()]
        step_m = float(np.median(np.linalg.norm(np.diff(positions_m, axis=0), axis=1)))
        stride = min(stride_for(self.period_s, step_m), max(len(self.views) // 6, 1))
        chosen = list(self.views.items())[::stride]
        return {view.scan: index for index, view in chosen if view.scan.is_telling}


def stride_for(period_s: float, step_m: float) -> int:
    """Return how many frames make a useful baseline, where either figure may be in a wrong unit."""
    stride = _STEP_S / (period_s if 0.01 < period_s < 5 else 0.1)
    if 0 < step_m < 15:
        stride = min(stride, _STEP_M / step_m)
    return int(np.clip(round(stride), 1, 6))


def stretches(log: Log, indices: Iterable[int]) -> dict[str, Stretch]:
    """Return each LiDAR's stretch over some frames."""
    found: dict[str, dict[int, View]] = {}
    for index in indices:
        for sensor, view in views_at(log, index).items():
            found.setdefault(sensor, {})[index] = view
    return {sensor: Stretch(views) for sensor, views in found.items() if len(views) > 1}
