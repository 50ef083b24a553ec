"""Pair files and rows with frames, by name or by time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voxtide.core.arrays import I64
from voxtide.core.errors import VoxtideError
from voxtide.readers.nearest import nearest_each
from voxtide.readers.stamps import times_in_names
from voxtide.readers.trajectory import DEFAULT_PERIOD_NS, read_times

_REACH_PERIODS = 0.6  # a little over half, for jitter
_MOST = 0.9


def key_of(name: str) -> str:
    """Return what identifies a scan in a name: `Scans/0012.PCD`, `12` and `12.0` are the same."""
    name = re.sub(r"^.*[/\\]|\.[a-z][a-z0-9]{1,4}$", "", name.strip().lower())
    if whole := re.fullmatch(r"0*(\d+?)(?:\.0*)?", name):
        return whole[1]
    if re.fullmatch(r"\d\.\d+e\+0\d", name) and float(name).is_integer():  # numpy.savetxt's
        return str(int(float(name)))
    return name


def rows_named(scans: Sequence[Path], names: Sequence[str]) -> list[int | None]:
    """Return the row of `names` for each file, by its whole name or else by its last number."""
    wanted, offered = [key_of(path.name) for path in scans], list(map(key_of, names))
    if not set(wanted) & set(offered):
        wanted, offered = _numbers_in(wanted), _numbers_in(offered)
    rows = {key: row for row, key in enumerate(offered)}
    return [rows.get(key) for key in wanted]


def _numbers_in(keys: list[str]) -> list[str]:
    """Return each key's only or last number, if that tells them apart."""
    numbers = [key_of(["", *re.findall(r"\d+(?:\.\d+)?", key)][-1]) for key in keys]
    return numbers if all(numbers) and len(set(numbers)) == len(set(keys)) else keys


def file_times_ns(paths: Sequence[Path], times_path: Path | None) -> I64 | None:
    """Return the times of a sensor's files, from its file of times or else from their names."""
    if times_path is None:
        return times_in_names(paths)
    stamps, names = read_times(times_path)
    times_ns = stamps.rising_ns()
    rows = rows_named(paths, names) if names else [None]
    if None not in rows:
        if (np.diff(times_ns[np.array(rows)]) > 0).all():
            return np.asarray(times_ns[np.array(rows)])
        raise VoxtideError(f"{times_path} has the files out of name order. Number them by time.")
    if len(times_ns) != len(paths):
        raise VoxtideError(
            f"{times_path} has {len(times_ns)} times but {paths[0].parent} has {len(paths)} "
            "files. Give one time for each, in the order of their names."
        )
    return times_ns


@dataclass(frozen=True)
class Timeline:
    """The first LiDAR's scans and their times: what everything else is matched to."""

    scans: Sequence[Path]
    times_ns: I64

    def nearest(self, times_ns: I64) -> I64:
        """Return the frame that each time belongs to, or -1."""
        steps_ns = np.diff(self.times_ns)
        period_ns = float(np.median(steps_ns)) if len(steps_ns) else DEFAULT_PERIOD_NS
        return nearest_each(self.times_ns, times_ns, _REACH_PERIODS * period_ns)

    def match(self, paths: Sequence[Path], times_path: Path | None) -> dict[int, tuple[Path, int]]:
        """Return another sensor's file and time for each frame that has one."""
        rows = rows_named(self.scans, [path.name for path in paths])
        named = {frame: row for frame, row in enumerate(rows) if row is not None}
        if times_path is None and len(named) == len(paths) and not self._is_slower(named):
            return {frame: (paths[row], int(self.times_ns[frame])) for frame, row in named.items()}
        if (times_ns := file_times_ns(paths, times_path)) is not None:
            return self._by_time(paths, times_ns)
        if len(paths) != len(self.scans):
            raise VoxtideError(
                f"{paths[0].parent} has {len(paths)} files for {len(self.scans)} frames, and "
                "nothing says which belongs to which. Put a times.txt there."
            )
        return dict(enumerate(zip(paths, self.times_ns.tolist(), strict=True)))

    def _is_slower(self, named: dict[int, int]) -> bool:
        """Return whether files may only be counted from 0, at a rate of their own."""
        return 1 < len(named) < _MOST * len(self.scans) and max(named) == len(named) - 1

    def _by_time(self, paths: Sequence[Path], times_ns: I64) -> dict[int, tuple[Path, int]]:
        frames = self.nearest(times_ns)
        furthest_first = np.argsort(-np.abs(times_ns - self.times_ns[frames]), kind="stable")
        chosen = {int(frames[i]): (paths[i], int(times_ns[i])) for i in furthest_first}
        chosen.pop(-1, None)
        if not chosen:
            raise self.other_clock(paths[0].parent, times_ns)
        return chosen

    def other_clock(self, place: Path, times_ns: I64) -> VoxtideError:
        """Return the error for times of which none is near a frame."""
        return VoxtideError(
            f"{place} has times from {times_ns.min() / 1e9:.3f} to {times_ns.max() / 1e9:.3f} s, "
            f"but the scans in {self.scans[0].parent} run from {self.times_ns[0] / 1e9:.3f} to "
            f"{self.times_ns[-1] / 1e9:.3f} s. Give both their times on one clock."
        )


def companions(paths: Sequence[Path], others: Sequence[Path]) -> dict[Path, Path]:
    """Return the label, mask or depth file of each file that has one."""
    rows = rows_named(paths, [other.name for other in others])
    pairs = {path: others[row] for path, row in zip(paths, rows, strict=True) if row is not None}
    if not pairs:
        raise VoxtideError(
            f"No file in {others[0].parent} is named like one in {paths[0].parent}. Name each "
            f"after the file it belongs to, such as {paths[0].stem}{others[0].suffix}."
        )
    return pairs
