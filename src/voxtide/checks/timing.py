"""Faults in the frames' times."""

from collections.abc import Iterator

import numpy as np

from voxtide.checks.fault import Fault, Mistake, frames_named

_GAP_PERIODS = 2.5
_USUAL_RATES_HZ = (2, 5, 10, 20)
_UNITS = (("milliseconds", 1e3), ("microseconds", 1e6), ("nanoseconds", 1e9))


def unit_faults(period_s: float, is_drive: bool) -> Iterator[Fault]:
    """Yield a period that no LiDAR has. Only in a drive is that sure to be a mistake."""
    evidence = f"Frames are {period_s:.3g} s apart, and free space ages by these times."
    for unit, per_second in _UNITS:
        if 0.02 <= period_s / per_second <= 2:
            cause = f"the times are in the wrong unit: {unit}, not seconds"
            remedy = f"Divide them by {per_second:,.0f}."
            # Scans from a tripod can be minutes apart, though hardly at a LiDAR's own rate.
            is_usual = any(abs(period_s / per_second * hz - 1) < 0.05 for hz in _USUAL_RATES_HZ)
            yield Mistake("time-units", cause, remedy).fault(evidence, is_drive and is_usual)
    if 0 < period_s < 2e-3:
        cause = "the times are in the wrong unit: they run far too slowly"
        yield Mistake("time-units", cause, "Give them in seconds.").fault(evidence, is_drive)


def order_faults(times_ns: dict[int, int]) -> Iterator[Fault]:
    """Yield gaps and steps back in the times of the frames that could be read, by number."""
    numbers = np.array(list(times_ns))
    if len(numbers) < 2:
        return
    steps_s = np.diff(list(times_ns.values())) / np.diff(numbers) / 1e9
    period_s = np.quantile(steps_s, 0.5, method="lower")
    if period_s > 0 and (gaps := steps_s > _GAP_PERIODS * period_s).any():
        cause = f"there is a gap in time before {frames_named(numbers[1:][gaps].tolist())}"
        evidence = (
            f"It lasts up to {steps_s.max():.3g} s, and the usual period is {period_s:.3g} s."
        )
        remedy = "Look for dropped or missing scans; what the map knew ages across a gap."
        yield Mistake("time-gap", cause, remedy).fault(evidence, False)
    if (back := steps_s <= 0).any():
        cause = f"time stands still or runs backwards at {frames_named(numbers[1:][back].tolist())}"
        evidence = f"It steps by {steps_s.min():.3g} s."
        remedy = "Put the scans in order, and write times with all their digits."
        yield Mistake("time-order", cause, remedy).fault(evidence, False)
