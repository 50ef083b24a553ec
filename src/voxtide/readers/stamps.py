"""Times as people write them: in any unit, as dates, or in the names of files."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np

from voxtide.core.arrays import F64, I64
from voxtide.core.errors import VoxtideError
from voxtide.readers.table import DATE_TIME, is_number, parse_numbers

NS_PER_UNIT = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
SHORTEST_SCAN_S, SHORTEST_POSE_S = 0.02, 0.002
_LATEST_S = 9e9  # int64 nanoseconds end in the year 2262
_EPOCH_S = (3e8, 4.2e9)  # 1979 to 2103, which takes in GPS time
_LONGEST_STEP_S, _LONGEST_FINE_STEP_S = 90.0, 2.0
_LONGEST_EPOCH_STEP_S = 3600.0


@dataclass(frozen=True)
class Stamps:
    """A column of times as written."""

    cells: Sequence[str]
    where: Callable[[int], str]
    """Names a row's file and line."""
    unit: str | None = None
    """A key of `NS_PER_UNIT`, if a header gives one."""

    def look_like_times(self) -> bool:
        """Return whether the column starts with a number or a date, and not with a name."""
        return is_number(self.cells[0]) or DATE_TIME.fullmatch(self.cells[0]) is not None

    def times_ns(self, shortest_s: float = SHORTEST_SCAN_S) -> I64:
        """Return exact nanoseconds. `shortest_s` is the least plausible step between them."""
        if (dates_ns := _dates_ns(self.cells)) is not None:
            return dates_ns
        values = self._values()
        scale = NS_PER_UNIT[self.unit or self._only_unit(values, shortest_s)]
        for row in np.flatnonzero(np.abs(values) > _LATEST_S * 1e9 / scale).tolist():
            raise VoxtideError(
                f"{self.where(row)}: {self.cells[row]} is too large for a time in this column's "
                "unit. Correct it, or name the unit in a header such as time_ns."
            )
        return np.array([round(Decimal(cell) * scale) for cell in self.cells], np.int64)

    def rising_ns(self) -> I64:
        """Return the times of a sensor's files, which must rise."""
        times_ns = self.times_ns()
        for row in (np.flatnonzero(times_ns[1:] <= times_ns[:-1]) + 1).tolist():
            raise VoxtideError(
                f"{self.where(row)}: the time {self.cells[row]} is not after "
                f"{self.cells[row - 1]}. Give rising times with all their digits, in the order "
                "of the scans."
            )
        return times_ns

    def _values(self) -> F64:
        with suppress(ValueError):
            if np.isfinite(values := np.array(self.cells, np.float64)).all():
                return values
        dated = DATE_TIME.fullmatch(self.cells[0])
        for row, cell in enumerate(self.cells):
            if not dated:
                parse_numbers([cell], self.where(row), np.inf)
            elif _dates_ns([cell]) is None:
                break
        raise VoxtideError(
            f"{self.where(row)}: {cell[:40]!r} is not a date and time. Write them all like "
            "2024-05-01 12:00:00.100."
        )

    def _only_unit(self, values: F64, shortest_s: float) -> str:
        units = _plausible_units(values, shortest_s)
        if len(units) == 1:
            return units[0]
        raise VoxtideError(
            f"{self.where(0)}: times from {self.cells[0]} to {self.cells[-1]} could be in "
            f"{' or '.join(units or NS_PER_UNIT)}. Name the unit in a header: time_s, time_ms, "
            "time_us or time_ns."
        )


def times_in_names(paths: Sequence[Path]) -> I64 | None:
    """Return the rising times that files' names give, or None if they are only numbered."""
    stems = [path.stem for path in paths]
    times_ns = _dates_ns([match[0] if (match := DATE_TIME.search(s)) else "" for s in stems])
    if times_ns is None or (np.diff(times_ns) <= 0).any():
        times_ns = _numbers_in_names_ns(stems)
    return times_ns if times_ns is not None and (np.diff(times_ns) > 0).all() else None


def _numbers_in_names_ns(stems: Sequence[str]) -> I64 | None:
    stems = [re.sub(r"(?<!\d)(\d{10})[-_](\d{9}|\d{6}|\d{3})(?!\d)", r"\1.\2", s) for s in stems]
    cells = [max(reversed(re.findall(r"\d+(?:\.\d+)?", s)), key=len, default="") for s in stems]
    if not all(cells):
        return None
    values = np.array(cells, np.float64)
    units = _plausible_units(values, SHORTEST_SCAN_S)
    if len(units) != 1:
        return None
    # Whole numbers a few hundred apart may be every hundredth scan, or a counter's.
    is_epoch = _EPOCH_S[0] <= values[0] * NS_PER_UNIT[units[0]] / 1e9 <= _EPOCH_S[1]
    if not (is_epoch or units[0] in ("us", "ns") or (values % 1).any()):
        return None
    if values.max() * NS_PER_UNIT[units[0]] > _LATEST_S * 1e9:
        return None
    return Stamps(cells, str, units[0]).times_ns()


def _plausible_units(values: F64, shortest_s: float) -> list[str]:
    """Return the units in which the times are a date of our era, or step as a sensor's do."""
    distinct = np.unique(values.clip(-1e30, 1e30))  # too large in any unit, with room to scale
    step = float(np.median(np.diff(distinct))) if len(distinct) > 1 else 0.0
    size = abs(float(distinct[len(distinct) // 2]))
    could_be_ticks = step > _LONGEST_STEP_S or not (distinct % 1).any()
    units = []
    for unit, scale in NS_PER_UNIT.items():
        size_s, step_s = size * scale / 1e9, step * scale / 1e9
        is_date = _EPOCH_S[0] <= size_s <= _EPOCH_S[1] and step_s <= _LONGEST_EPOCH_STEP_S
        if unit == "s":
            is_rate = step_s <= _LONGEST_STEP_S
        else:
            is_rate = could_be_ticks and shortest_s <= step_s < _LONGEST_FINE_STEP_S
        if size_s <= _LATEST_S and (is_date or is_rate):
            units.append(unit)
    return units


def _dates_ns(cells: Sequence[str]) -> I64 | None:
    """Return the times of cells that are all dates, taken as UTC unless they give a zone."""
    if not DATE_TIME.fullmatch(cells[0]):
        return None
    parts = [match.groups("") for match in map(DATE_TIME.fullmatch, cells) if match]
    if len(parts) < len(cells):
        return None
    digits = max(len(part[6]) for part in parts)
    times_ns = []
    for cell, (*fields, apart, joined, zone) in zip(cells, parts, strict=True):
        # After a dash it is a count of milliseconds or finer, which some do not pad.
        fraction = joined or (apart if f".{apart}" in cell else apart.zfill(digits))
        text = "{}-{}-{}T{}:{}:{}".format(*fields) + (zone.upper() or "Z")
        try:
            whole_s = int(datetime.fromisoformat(text).timestamp())
        except ValueError:
            return None
        times_ns.append(whole_s * 10**9 + int(fraction.ljust(9, "0")))
    return np.array(times_ns, np.int64)
