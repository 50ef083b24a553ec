"""Tell a per-point time field's unit and clock from its values."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from voxtide.core.arrays import F32, F64, I64, Array
from voxtide.readers.clouds.cloud import Cloud

_UNITS_NS = (10**9, 10**6, 10**3, 1)
_SWEEP_NS = (4_000_000, 600_000_000)  # under a factor of 1000, so at most one unit fits
_NEAR_NS = 210_000_000  # a cropped scan may start this long after its stamp
_ZONE_NS, _FURTHEST_ZONE = 900 * 10**9, 56  # time zones are quarter hours, up to 14 hours
_LEAPS_NS = tuple(seconds * 10**9 for seconds in (0, 18, -18, 37, -37))  # GPS and TAI against UTC
_FEWEST_TIMES = 4
_SAMPLE = 1024


@dataclass(frozen=True, eq=False)
class Timing:
    """When a scan's points were fired."""

    first_ns: int
    """On the field's own clock."""
    span_ns: int
    shares: F32
    """(N,) from 0 at the first point to 1 at the last, and NaN where the time is senseless."""
    sample: I64
    """About a thousand rows that have both a return and a time."""

    def start_ns(self, stamp_ns: int) -> int:
        """Return the first point's time on the clock of the scan's stamp.

        The field counts from the stamp if it lies around 0, and shares its clock if it lies
        around the stamp, give or take a time zone or leap seconds. Otherwise the stamp is taken
        as the first point's, as most drivers do.
        """
        for slack_ns in (self.span_ns // 10, _NEAR_NS - self.span_ns):
            if -self.span_ns - slack_ns <= self.first_ns <= slack_ns:
                return stamp_ns + self.first_ns
            if -self.span_ns - slack_ns <= self.first_ns - stamp_ns <= slack_ns:
                return self.first_ns
        zones = round((stamp_ns - self.first_ns) / _ZONE_NS)
        for leap_ns in _LEAPS_NS if abs(zones) <= _FURTHEST_ZONE else ():
            start_ns = self.first_ns + zones * _ZONE_NS + leap_ns
            if -0.1 <= (stamp_ns - start_ns) / self.span_ns <= 1.1:
                return start_ns
        return stamp_ns


def timing_of(cloud: Cloud) -> Timing | None:
    """Return the timing, or None if the cloud has no field that can be the times of one sweep."""
    if cloud.times is None:
        return None
    sample = _valid_sample(cloud.points, cloud.times)
    ordered = np.sort(cloud.times[sample])
    if np.count_nonzero(ordered[1:] != ordered[:-1]) + 1 < _FEWEST_TIMES:
        return None
    middle, stray = ordered[len(ordered) // 2].item(), len(ordered) // 50
    reach = 1.5 * (ordered[-1 - stray].item() - ordered[stray].item())
    offsets = _offsets(cloud.times, middle)
    if not (offsets.min() >= -reach and offsets.max() <= reach):  # such as 0 for "no return"
        offsets[~(np.abs(offsets) <= reach)] = np.nan
        sample = sample[np.isfinite(offsets[sample])]
    first, last = float(np.fmin.reduce(offsets)), float(np.fmax.reduce(offsets))
    for unit_ns in [cloud.time_unit_ns] if cloud.time_unit_ns else _possible_units_ns(middle):
        if _SWEEP_NS[0] <= (span_ns := (last - first) * unit_ns) <= _SWEEP_NS[1]:
            offsets -= first
            offsets /= last - first
            if _follows_the_scan(cloud.points[sample], offsets, sample):
                first_ns = round(middle * unit_ns) + round(first * unit_ns)
                return Timing(first_ns, round(span_ns), offsets, sample)
    return None


def _possible_units_ns(time: float) -> list[int]:
    """Return the units of a time, so that many seconds of epoch time do not pass for one sweep."""
    is_epoch = isinstance(time, float) and 1e9 < time < 2.5e9
    return [unit_ns for unit_ns in _UNITS_NS if not (is_epoch and unit_ns == 10**6)]


@cache
def _spread() -> F64:
    """Return the shares of a scan to sample, since a stride could keep to one ring."""
    return np.sort(np.random.default_rng(0).random(_SAMPLE))  # NumPy's random is slow to import


def _valid_sample(points: Array, times: Array) -> I64:
    def valid(rows: I64) -> I64:
        with np.errstate(invalid="ignore", over="ignore"):
            size = np.abs(points[rows]) @ np.ones(3)
            return rows[(size > 0) & (size < 1e9) & (np.abs(times[rows]) < 2.0**63)]

    rows = (_spread() * len(points)).astype(np.int64)
    if len(points) > len(rows) and 2 * len(rows := valid(rows)) > _SAMPLE:
        return rows[np.diff(rows, prepend=-1) > 0]
    rows = valid(np.arange(len(points)))
    return rows if len(rows) <= _SAMPLE else np.unique(rows[(_spread() * len(rows)).astype(int)])


def _offsets(times: Array, origin: float) -> F32:
    """Return `times - origin`, subtracted before rounding, as epoch times need."""
    offsets = np.empty(len(times), np.float32)
    exact = np.float64 if times.dtype.kind == "f" else np.int64
    with np.errstate(over="ignore", invalid="ignore"):
        np.subtract(times, origin, out=offsets, dtype=exact, casting="unsafe")
    return offsets


def _follows_the_scan(points: Array, shares: F32, sample: I64) -> bool:
    """Return whether the field behaves like firing times, and not like noise or a row number."""
    x, y, z = points.T
    azimuths, elevations = np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))
    # Nothing that sees all round sweeps from top to bottom: that is a count through the rings.
    sees_all_round = np.hypot(np.cos(azimuths).mean(), np.sin(azimuths).mean()) < 0.4
    with np.errstate(invalid="ignore", divide="ignore"):
        if sees_all_round and abs(np.corrcoef(elevations, shares[sample])[0, 1]) > 0.85:
            return False
    if np.cos(np.diff(azimuths[np.argsort(shares[sample])])).mean() > 0.9:  # a spinning head
        return True
    # Merged sensors and solid-state patterns point anywhere, but are written as they are fired.
    return bool(np.mean(np.abs(shares[sample] - shares[sample - 1]) < 0.02) > 0.6)
