"""One found mover: where it was in each recent scan, and its shape."""

import math
from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from voxtide.core.arrays import F64, I64, Bool
from voxtide.core.flow import STANDING_MPS
from voxtide.core.poses import make_pose
from voxtide.tracking.motion import Sighting
from voxtide.tracking.sight import Sight

WIDEST_M = 3.2
"""A box wider than a lorry holds something else too, so it is trusted less."""
_SMOOTHING_S, _SHAPE_S = 0.35, 0.55
_MODEL_FIXES = 3


def to_object(pose: F64, places: F64) -> F64:
    """Return (K, 3) places in the frame of a pose, which is x, y and yaw."""
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    return np.asarray((places - (pose[0], pose[1], 0.0)) @ turn)


def within(places: F64, half_m: F64, top_m: float) -> Bool:
    """Return which of (K, 3) places are in a box around the origin."""
    x, y, height = np.abs(places.T)
    return np.asarray((x <= half_m[0]) & (y <= half_m[1]) & (height <= top_m))


def moved(pose: F64, step_m: F64) -> F64:
    """Return a pose after a step along its own axes."""
    cos, sin, (x, y) = math.cos(pose[2]), math.sin(pose[2]), step_m[:2]
    return np.array([pose[0] + cos * x - sin * y, pose[1] + sin * x + cos * y, pose[2]])


def is_fence(places: F64, way: F64 | None = None) -> bool:
    """Return whether (K, 3) places are a low sheet, and lie along a (2,) way if one is given.

    Beams slip through a fence's gaps as the ego moves, so pieces of it seem to slide along it.
    """
    spread = places[:, :2] - places[:, :2].mean(axis=0)
    (across, along), axes = np.linalg.eigh(spread.T @ spread / len(places))
    lengthwise = way is None or abs(axes[:, 1] @ way) > abs(axes[:, 0] @ way)
    return bool(lengthwise and across < 0.04**2 and along > 0.28**2 and np.ptp(places[:, 2]) < 2.2)


@dataclass(frozen=True, eq=False)
class Fix:
    """A track's cells in one scan."""

    time_s: float
    pose: F64
    """x, y and yaw in the world."""
    ground_z_m: float
    cells: I64
    shape: F64
    """(K, 3) the cells in the object's frame."""
    bounds_m: F64
    """(2, 3) of the shape."""
    exposed: bool
    """Whether free space showed that they move."""

    @property
    def is_sheet(self) -> bool:
        """Whether it may be a patch of wall seen through a gap, which slides as the ego moves."""
        length_m = self.bounds_m[1, 0] - self.bounds_m[0, 0]
        return bool(len(self.cells) >= 12 and 0.6 < length_m < 3 and self.shape[:, 1].std() < 0.05)

    @classmethod
    def of(cls, sight: Sight, pose: F64, cells: I64, exposed: bool) -> "Fix":
        """Return the fix of some cells at a pose."""
        points, shape = sight.cells.points[cells], to_object(pose, sight.places(cells))
        ground_z_m = float((points[:, 2] - points[:, 3]).mean()) + sight.centre_m[2]
        bounds_m = np.array([shape.min(axis=0), shape.max(axis=0)])
        return cls(sight.time_s, pose, ground_z_m, cells, shape, bounds_m, exposed)


class Track:
    """Fixes by time, and a guess at the velocity for as long as there is only one."""

    def __init__(self, number: int, fix: Fix, velocity_mps: F64) -> None:
        self.number, self.fixes = number, {fix.time_s: fix}
        self.confirmed = self.shown = False
        self.exposed_s = fix.time_s
        """When it was last shown to move."""
        self._first_rates = np.append(velocity_mps, (0.0, 0.0))
        self._states: dict[float, tuple[F64, F64]] = {}
        self._bounds_m: dict[float, F64] = {}
        """Answers by time, for as long as the fixes stay as they are."""

    @property
    def latest(self) -> Fix:
        """Its last fix."""
        return self.fixes[max(self.fixes)]

    def hold(self, sight: Sight, pose: F64, cells: I64, exposed: bool) -> None:
        """Take some cells of a scan, at a pose."""
        self.fixes[sight.time_s] = Fix.of(sight, pose, cells, exposed)
        self._states, self._bounds_m = {}, {}
        sight.owners[cells] = self.number
        if exposed:
            self.exposed_s = max(self.exposed_s, sight.time_s)

    def forget(self, before_s: float) -> None:
        """Drop the fixes up to a time."""
        self.fixes = {time_s: fix for time_s, fix in self.fixes.items() if time_s > before_s}
        self._states, self._bounds_m = {}, {}

    def nearest(self, time_s: float, span_s: float, least: int = 1) -> list[Fix]:
        """Return the fixes within a span of a time, and `least` at least, nearest first."""
        apart = sorted([(abs(other_s - time_s), other_s) for other_s in self.fixes])
        count = max(least, bisect_right(apart, (span_s, math.inf)))
        return [self.fixes[other_s] for _, other_s in apart[:count]]

    def model(self, time_s: float) -> F64:
        """Return its (K, 3) shape, from the scans nearest to a time."""
        return np.concatenate([fix.shape for fix in self.nearest(time_s, 0.0, _MODEL_FIXES)])

    def bounds_m(self, time_s: float) -> F64:
        """Return the (2, 3) box that it filled around a time."""
        if time_s not in self._bounds_m:
            corners = np.concatenate([fix.bounds_m for fix in self.nearest(time_s, _SHAPE_S, 2)])
            self._bounds_m[time_s] = np.array([corners.min(axis=0), corners.max(axis=0)])
        return self._bounds_m[time_s]

    def state(self, time_s: float) -> tuple[F64, F64]:
        """Return x, y, yaw and the ground's z at a time, and their rates, from a straight line."""
        if time_s not in self._states:
            self._states[time_s] = self._fitted(time_s)
        return self._states[time_s]

    def _fitted(self, time_s: float) -> tuple[F64, F64]:
        near = self.fixes.get(time_s) or self.nearest(time_s, 0.0)[0]
        fixes = self.nearest(near.time_s, _SMOOTHING_S, 3)
        mean_s = sum(fix.time_s for fix in fixes) / len(fixes)
        spread_s, rates = np.array([fix.time_s - mean_s for fix in fixes]), self._first_rates
        states = np.array([[*fix.pose.tolist(), fix.ground_z_m] for fix in fixes])
        if len(fixes) > 1:
            rates = spread_s @ (states - states[0]) / (spread_s @ spread_s)
        ground_z_m = sum(fix.ground_z_m for fix in fixes) / len(fixes)
        states[0, 3] = ground_z_m + rates[3] * (near.time_s - mean_s)
        return states[0] + rates * (time_s - near.time_s), rates

    def has_proved_itself(self, least_fixes: int) -> bool:
        """Return whether it was exposed often enough, and got somewhere instead of jittering."""
        fixes = [self.fixes[time_s] for time_s in sorted(self.fixes)]
        if sum(fix.exposed and not fix.is_sheet for fix in fixes) < least_fixes or len(fixes) < 2:
            return False
        path = np.array([fix.pose[:2] for fix in (*fixes[: -1 : 1 + len(fixes) // 5], fixes[-1])])
        net_m, whole_m = math.dist(path[0], path[-1]), np.hypot(*np.diff(path, axis=0).T).sum()
        if net_m <= max(0.75 * whole_m, min(0.35, 0.1 * len(fixes))):
            return False
        way, guess = path[-1] - path[0], self._first_rates[:2]
        traces = np.concatenate([to_object(np.array([0, 0, -f.pose[2]]), f.shape) for f in fixes])
        return bool(way @ guess > 0.5 * net_m * math.hypot(*guess)) and not is_fence(traces, way)

    def creeps_along_fence(self, time_s: float) -> bool:
        """Return whether it has turned out to be a low sheet that is hardly moving."""
        lower_m, upper_m = self.bounds_m(time_s)
        if upper_m[1] - lower_m[1] > 0.3 or math.hypot(*self.state(time_s)[1][:2]) > 2.5:
            return False
        return is_fence(self.model(time_s))

    def sighting(self, time_s: float) -> Sighting:
        """Return it as it is at a time."""
        (x, y, yaw_rad, z), rates = self.state(time_s)
        if math.hypot(*rates[:2]) < STANDING_MPS:
            rates = np.zeros(4)
        (x0, y0, _), (x1, y1, z1) = self.bounds_m(time_s).tolist()
        pose = make_pose((x, y, z), yaw_rad=yaw_rad)
        lower, upper = (x0 - 0.1, y0 - 0.1, 0.0), (x1 + 0.1, y1 + 0.1, z1 + 0.15)  # half a cell
        return Sighting(self.number, pose, lower, upper, rates[[0, 1, 3]], float(rates[2]))
