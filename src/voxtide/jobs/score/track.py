"""The ego's way through one scene, and what a frame's scores need from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F64, I64
from voxtide.core.poses import invert, transform

_REACH = 400  # poses to each side: more than a benchmark's scene, and a bound for an hour's log
_PATH_STEP_M = 0.25


@dataclass(frozen=True, eq=False)
class Track:
    """Every frame of a scene in time order, scored or not."""

    world_from_grid: F64
    """(N, 4, 4)."""
    times_ns: I64 | None
    mounts_m: F64 | None = None
    """(N, 3) the LiDAR in each frame's grid, where the source of the poses tells it."""
    scene: str = ""
    """Its name, for labels whose own layout has no scenes."""

    @property
    def positions_m(self) -> F64:
        return self.world_from_grid[:, :3, 3]

    @cached_property
    def travelled_m(self) -> F64:
        """(N,) the distance driven since the first frame."""
        steps_m = np.linalg.norm(np.diff(self.positions_m, axis=0), axis=1)
        return np.concatenate([[0.0], np.cumsum(steps_m)])


class Place(NamedTuple):
    """One frame of a track."""

    track: Track
    step: int

    @property
    def world_from_grid(self) -> F64:
        return np.asarray(self.track.world_from_grid[self.step])

    @property
    def timestamp_ns(self) -> int:
        return 0 if self.track.times_ns is None else int(self.track.times_ns[self.step])

    def lidar_positions_m(self, mount_m: F64) -> F64:
        """Return the LiDAR at each frame of the scene, in this grid. The track's mount wins."""
        near = slice(max(self.step - _REACH, 0), self.step + _REACH)
        poses = self.track.world_from_grid[near]
        mounts_m = mount_m if self.track.mounts_m is None else self.track.mounts_m[near]
        world_m = (poses[:, :3, :3] @ mounts_m[..., None])[..., 0] + poses[:, :3, 3]
        return transform(invert(self.world_from_grid), world_m)

    def speed_mps(self) -> float | None:
        """Return the mean speed from the frame before to the frame after."""
        times_ns, positions_m = self.track.times_ns, self.track.positions_m
        before, after = max(self.step - 1, 0), min(self.step + 1, len(positions_m) - 1)
        if times_ns is None or times_ns[after] <= times_ns[before]:
            return None
        distance_m = np.linalg.norm(positions_m[after] - positions_m[before])
        return float(distance_m * 1e9 / (times_ns[after] - times_ns[before]))

    def path_xy(self) -> F64:
        """Return (N, 2) where the ego goes from here, without the repeats of a standstill."""
        coming = slice(self.step, self.step + _REACH)
        _, moved = np.unique(self.track.travelled_m[coming] // _PATH_STEP_M, return_index=True)
        return transform(invert(self.world_from_grid), self.track.positions_m[coming][moved])[:, :2]
