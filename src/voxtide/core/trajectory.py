"""Poses at any time between their samples."""

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F64, I64
from voxtide.core.errors import VoxtideError
from voxtide.core.poses import as_pose, interpolate, is_rigid

_GAP_PERIODS = 2.5  # one lost sample is bridged at any rate
_GAP_LIMITS_NS = (350_000_000, 5_000_000_000)  # hard braking errs by 8 cm over the shorter
_ROUNDING_NS = 1_000_000  # two files may print the same instant to different digits
_STANDING_M, _STANDING_RAD = 0.03, 0.003
_SAME_PLACE_M = 0.5


class Trajectory:
    """(N, 4, 4) poses at (N,) times, in any order. `name` says in messages where they are from.

    Samples further apart than 2.5 usual periods (at least 0.35 s, at most 5 s) leave a gap,
    unless the vehicle stood still between them.
    """

    def __init__(self, times_ns: ArrayLike, poses: ArrayLike, name: str) -> None:
        self.name = name
        self.times_ns, self.poses = _in_order(*_checked(times_ns, poses, name), name)
        steps_ns = np.diff(self.times_ns)
        self.period_ns = int(np.median(steps_ns)) if len(steps_ns) else 0
        self._longest_ns = int(np.clip(_GAP_PERIODS * self.period_ns, *_GAP_LIMITS_NS))

    def covers(self, time_ns: int) -> bool:
        """Return whether `at` has a pose for this time."""
        return self._samples_for(int(time_ns)) is not None

    def at(self, time_ns: int) -> F64:
        """Return the 4x4 pose: a sample's own, or linear and slerp between two."""
        samples = self._samples_for(int(time_ns))
        if samples is None:
            raise VoxtideError(self._why_uncovered(int(time_ns)))
        before, after = samples
        if before == after:
            return np.array(self.poses[before])
        start_ns, end_ns = int(self.times_ns[before]), int(self.times_ns[after])
        share = (int(time_ns) - start_ns) / (end_ns - start_ns)
        return interpolate(self.poses[before], self.poses[after], share)

    def _samples_for(self, time_ns: int) -> tuple[int, int] | None:
        after = int(self.times_ns.searchsorted(time_ns))
        if after < len(self.times_ns) and self.times_ns[after] == time_ns:
            return after, after
        if 0 < after < len(self.times_ns) and self._bridges(after - 1):
            return after - 1, after
        for index in (max(after - 1, 0), min(after, len(self.times_ns) - 1)):
            if abs(int(self.times_ns[index]) - time_ns) <= _ROUNDING_NS:
                return index, index
        return None

    def _bridges(self, index: int) -> bool:
        if self.times_ns[index + 1] - self.times_ns[index] <= self._longest_ns:
            return True
        change = np.abs(self.poses[index + 1] - self.poses[index])
        return bool(change[:3, 3].max() <= _STANDING_M and change[:3, :3].max() <= _STANDING_RAD)

    def _why_uncovered(self, time_ns: int) -> str:
        first_ns, last_ns = int(self.times_ns[0]), int(self.times_ns[-1])
        if first_ns < time_ns < last_ns:
            after = int(self.times_ns.searchsorted(time_ns))
            start_s, end_s = self.times_ns[after - 1 : after + 1] / 1e9
            return (
                f"{self.name} has a gap of {end_s - start_s:.3f} s, from {start_s:.3f} to "
                f"{end_s:.3f} s (its usual period is {self.period_ns / 1e9:.3g} s), so there is "
                f"no pose at {time_ns / 1e9:.3f} s. Fill the gap, or leave out the scans in it."
            )
        side = "before the first" if time_ns < first_ns else "after the last"
        return (
            f"{self.name} covers {first_ns / 1e9:.3f} to {last_ns / 1e9:.3f} s, so there is no "
            f"pose at {time_ns / 1e9:.3f} s, {max(first_ns - time_ns, time_ns - last_ns) / 1e9:.3f}"
            f" s {side}. Check that poses and scans share a clock, or leave out those scans."
        )


def _checked(times_ns: ArrayLike, poses: ArrayLike, name: str) -> tuple[I64, F64]:
    times, matrices = np.asarray(times_ns, np.int64), np.asarray(poses, np.float64)
    if times.size == 0 or times.ndim != 1 or matrices.shape != (len(times), 4, 4):
        raise VoxtideError(
            f"{name} has {times.size} times and poses of shape {matrices.shape}. Give at least "
            "one 4x4 pose, and one time for each."
        )
    with np.errstate(invalid="ignore"):
        sound = is_rigid(matrices) & np.isfinite(matrices).all(axis=(1, 2))
    for index in np.flatnonzero(~sound):
        as_pose(matrices[index], f"The pose at {times[index] / 1e9:.3f} s in {name}")
    return times, matrices


def _in_order(times_ns: I64, poses: F64, name: str) -> tuple[I64, F64]:
    """Return the samples by time, with the last of any that were sent twice."""
    order = np.argsort(times_ns, kind="stable")
    repeated = np.diff(times_ns[order]) == 0
    apart_m = np.linalg.norm(np.diff(poses[order, :3, 3], axis=0), axis=1)
    for index in np.flatnonzero(repeated & (apart_m > _SAME_PLACE_M)):
        raise VoxtideError(
            f"{name} has two poses {apart_m[index]:.2f} m apart at "
            f"{times_ns[order[index]] / 1e9:.3f} s. Keep one source of poses, and write times "
            "with all their digits."
        )
    kept = order[np.append(~repeated, True)]
    return times_ns[kept], poses[kept]
