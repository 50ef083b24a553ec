"""Screen a few pairs of scans, and take a closer look where they give cause."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np

from voxtide.checks import timing
from voxtide.checks.body import body_faults
from voxtide.checks.fault import Fault
from voxtide.checks.jumps import jump_faults
from voxtide.checks.motion import motion_faults
from voxtide.checks.rig import rig_faults
from voxtide.checks.scan import Scan
from voxtide.checks.screen import given_motion, is_suspect
from voxtide.checks.stretch import LENGTH, View, stretches, stride_for, views_at
from voxtide.checks.units import size_faults
from voxtide.checks.upright import is_overturned
from voxtide.core.arrays import F64
from voxtide.core.log import Log

_Frames = dict[int, dict[str, View]]
_QUICK_PAIRS, _FULL_PAIRS = 3, 24
_QUICK_JUMPS, _FULL_JUMPS = 2, 8
_STRETCHES = 3


def alignment_faults(log: Log, poses: dict[int, F64], is_full: bool) -> list[Fault]:
    """Return the faults of units, poses and mountings. `poses` has the ego's that are at hand."""
    pairs, frames, period_s, step = _sample(log, _FULL_PAIRS if is_full else _QUICK_PAIRS)
    sensors = list(dict.fromkeys(name for views in frames.values() for name in views))
    scans = {name: [v[name].scan for v in frames.values() if name in v] for name in sensors}
    for sensor in sensors:
        if faults := size_faults(scans[sensor], step):  # all else would follow from it
            return _of(sensor, sensors, faults)
    is_drive = 0.02 < step < 15 and any(s.is_telling for some in scans.values() for s in some)
    faults = list(timing.unit_faults(period_s, is_drive))
    suspects = [first for first, second in pairs if _is_suspect(frames[first], frames[second])]
    centres = suspects + ([_sharpest_turn(poses)] if is_full else [])
    found = list(_stretch_faults(log, centres, _STRETCHES if is_full else 1))
    if not any(fault.severity == "error" and fault.kind != "misaligned" for fault in found):
        found += jump_faults(log, poses, _FULL_JUMPS if is_full else _QUICK_JUMPS)
        for sensor in sensors:
            found += _of(sensor, sensors, body_faults(scans[sensor]))
    return faults + found + rig_faults(list(frames.values()))


def _sample(log: Log, count: int) -> tuple[list[tuple[int, int]], _Frames, float, float]:
    """Return pairs spread over the log, their frames, and the usual period and step."""
    read, last = cache(partial(views_at, log)), len(log) - 1
    starts = sorted({round(x) for x in np.linspace(0, max(last - 1, 0), count)})
    middle = starts[len(starts) // 2]
    period_s, step = _pace([(read(middle), read(min(middle + 1, last)), 1)])
    gap = min(3 * stride_for(period_s, step), max(round(6 / max(step, 0.1)), 1), -(-last // 3))
    pairs = sorted({(min(i, last - gap), min(i, last - gap) + gap) for i in starts})
    frames = {index: read(index) for index in sorted({i for pair in pairs for i in pair})}
    return pairs, frames, *_pace([(frames[i], frames[j], j - i) for i, j in pairs])


def _pace(spans: Iterable[tuple[dict[str, View], dict[str, View], int]]) -> tuple[float, float]:
    """Return the usual seconds and distance for each frame, or zeros."""
    paces = [
        ((b.timestamp_ns - a.timestamp_ns) / 1e9 / n, np.linalg.norm(given_motion(a, b)[:3, 3]) / n)
        for first, second, n in spans
        for a, b in _scan_pairs(first, second)
        if n
    ]
    period_s, step = np.quantile(paces, 0.5, axis=0, method="lower") if paces else (0, 0)
    return float(period_s), float(step)


def _scan_pairs(first: dict[str, View], second: dict[str, View]) -> list[tuple[Scan, Scan]]:
    return [(view.scan, second[name].scan) for name, view in first.items() if name in second]


def _is_suspect(first: dict[str, View], second: dict[str, View]) -> bool:
    return any(is_overturned(a) or is_suspect(a, b) for a, b in _scan_pairs(first, second))


def _sharpest_turn(poses: dict[int, F64]) -> int:
    """Return the frame where mistakes in the mounting or the clock would show the most."""
    if len(poses) <= LENGTH:
        return next(iter(poses), 0)
    rotations = np.array(list(poses.values()))[:, :3, :3]
    turns = np.linalg.norm(rotations[LENGTH:] - rotations[:-LENGTH], axis=(1, 2))
    return list(poses)[int(turns.argmax()) + LENGTH // 2]


def _stretch_faults(log: Log, centres: list[int], limit: int) -> Iterator[Fault]:
    starts: list[int] = []
    for centre in centres:
        start = max(min(centre - LENGTH // 3, len(log) - LENGTH), 0)
        if len(starts) < limit and all(abs(start - other) > LENGTH // 2 for other in starts):
            starts.append(start)
            found = stretches(log, range(len(log))[start : start + LENGTH])
            for sensor, stretch in found.items():
                yield from _of(sensor, list(found), motion_faults(stretch))


def _of(sensor: str, sensors: list[str], faults: list[Fault]) -> list[Fault]:
    """Say which LiDAR gave the evidence, where there are several."""
    if len(sensors) == 1:
        return faults
    return [replace(fault, evidence=f"LiDAR {sensor}: {fault.evidence}") for fault in faults]
