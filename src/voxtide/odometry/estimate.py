"""Poses from the scans alone."""

import numpy as np
from scipy.spatial.transform import Rotation

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.core.poses import invert, make_pose, pad_poses, transform
from voxtide.ground import level_from_sensor
from voxtide.odometry.kiss import MIN_POINTS, Tracker
from voxtide.odometry.search import best_shift
from voxtide.odometry.standing import standing

_LOST_BELOW = 0.25  # the share of a scan's standing points that meet the map
_DOUBT_BELOW = 0.85  # that share, as a part of the last scan's
_MAX_BARE_S = 3.0


class Estimator:
    """Takes scans in order and gives their poses, in a world whose z is up from the ground.

    An empty scan, or one of bare ground, coasts on from the last that was located.
    """

    def __init__(self) -> None:
        self._tracker: Tracker | None = None
        self._pose, self._time_ns, self._scan = np.eye(4), 0, np.empty((0, 3))
        self._velocity: F64 | None = None  # a rotation vector and a translation, each second
        self._share = 1.0

    def step(self, points_ego: F64, given: F64, timestamp_ns: int) -> F64:
        """Return the `world_from_ego` of the next scan's (N, 3) finite points."""
        elapsed_s = max(timestamp_ns - self._time_ns, 1_000_000) / 1e9
        guess = self._coasted(elapsed_s)
        if len(points_ego) < MIN_POINTS:
            return guess
        tracker = self._tracker or Tracker(points_ego)
        dense, sparse = tracker.thin(points_ego)
        if len(sparse) < MIN_POINTS:
            return guess
        if self._tracker is None:
            pose, self._tracker = level_from_sensor(dense), tracker
        elif len(upright := standing(sparse, guess, tracker.voxel_m)) >= MIN_POINTS / 3:
            pose = self._locate(tracker, dense, sparse, upright, guess)
            motion = invert(self._pose) @ pose
            turn = Rotation.from_matrix(motion[:3, :3]).as_rotvec()
            self._velocity = np.array([turn, motion[:3, 3]]) / elapsed_s
        elif self._velocity is None or elapsed_s > _MAX_BARE_S:
            raise VoxtideError("the scans show nothing but flat ground")
        else:
            return tracker.surfaces.settle(sparse, guess)
        tracker.remember(dense, pose)
        self._pose, self._time_ns, self._scan = pose, timestamp_ns, dense
        return pose

    def _coasted(self, elapsed_s: float) -> F64:
        if self._velocity is None:
            return self._pose
        turn, shift_m = self._velocity * elapsed_s
        return self._pose @ make_pose(shift_m) @ pad_poses(Rotation.from_rotvec(turn).as_matrix())

    def _locate(self, tracker: Tracker, dense: F64, sparse: F64, upright: F64, guess: F64) -> F64:
        """Align from the steady-motion guess and, if that is in doubt, from a search."""

        def tried(start: F64) -> tuple[float, F64]:
            pose = tracker.align(sparse, start, tracker.voxel_m / 2)
            return tracker.surfaces.share_near(transform(pose, upright)), pose

        share, pose = tried(guess)
        if self._velocity is None or share < max(_DOUBT_BELOW * self._share, _LOST_BELOW):
            start = self._searched(dense, tracker.voxel_m)
            share, pose = max((share, pose), tried(start), key=lambda result: result[0])
        if share < _LOST_BELOW:
            raise VoxtideError(f"only {share:.0%} of what it shows fits the scans before it")
        self._share = share
        return pose

    def _searched(self, dense: F64, voxel_m: float) -> F64:
        level = pad_poses(self._pose[:3, :3])
        old, new = (transform(level, standing(p, level, voxel_m)) for p in (self._scan, dense))
        return make_pose(self._pose[:3, 3]) @ best_shift(old, new, voxel_m / 2) @ level
