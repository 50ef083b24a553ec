"""Given poses, improved against the scans."""

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.poses import invert, make_pose, transform
from voxtide.odometry.kiss import MIN_POINTS, Tracker
from voxtide.odometry.overlap import Surfaces


class Refiner:
    """Takes scans in order with their given poses, and gives poses that fit them no worse."""

    def __init__(self) -> None:
        self._tracker: Tracker | None = None
        self._world_from_map = np.eye(4)  # the map lies near the origin, whatever the world does
        self._map_from_given = np.eye(4)
        self._previous: Surfaces

    def step(self, points_ego: F64, given: F64, timestamp_ns: int) -> F64:
        """Return the `world_from_ego` of the next scan's (N, 3) finite points."""
        is_first = self._tracker is None
        if is_first:
            self._world_from_map = make_pose(given[:3, 3])
            self._map_from_given = invert(self._world_from_map)
        pose = self._map_from_given @ given
        if len(points_ego) >= MIN_POINTS:
            tracker = self._tracker or Tracker(points_ego)
            dense, sparse = tracker.thin(points_ego)
            if len(sparse) >= MIN_POINTS:
                if not is_first:
                    pose = self._better(tracker, sparse, pose)
                    self._map_from_given = pose @ invert(given)
                tracker.remember(dense, pose)
                self._tracker = tracker
                self._previous = Surfaces(transform(pose, dense), tracker.voxel_m)
        return given if is_first else self._world_from_map @ pose

    def _better(self, tracker: Tracker, sparse: F64, guess: F64) -> F64:
        """Return the aligned pose, unless the given motion lays the scan better on the last."""
        aligned = tracker.align(sparse, guess, tracker.voxel_m)
        return max(guess, aligned, key=lambda pose: self._previous.overlap(transform(pose, sparse)))
