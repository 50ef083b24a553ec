"""KISS-ICP, set up from the scans themselves. Importing this needs the extra `poses`."""

from collections import deque

import numpy as np
from kiss_icp.mapping import VoxelHashMap
from kiss_icp.registration import Registration
from kiss_icp.voxelization import voxel_down_sample
from scipy.spatial.transform import Rotation

from voxtide.core.arrays import F64
from voxtide.core.poses import make_pose, pad_poses, transform
from voxtide.odometry.overlap import Surfaces

MIN_POINTS = 30
_RANGE_VOXELS = 100
_MAX_SOURCE = 2500
_KEYS = 4


class Tracker:
    """What estimating and refining share: KISS-ICP's map, and the latest scans' surfaces."""

    def __init__(self, first_scan: F64) -> None:
        self.voxel_m = _voxel_size_m(first_scan)
        # With more threads, sums are taken in another order on each run.
        self._icp = Registration(100, 1e-3 * self.voxel_m, max_num_threads=1)
        self._map = VoxelHashMap(self.voxel_m, _RANGE_VOXELS * self.voxel_m, 20)
        self._keys: deque[F64] = deque(maxlen=_KEYS)
        self._key_pose = np.eye(4)
        self.surfaces: Surfaces

    def thin(self, points: F64) -> tuple[F64, F64]:
        """Return the points of a scan to remember, and the fewer to align."""
        dense = voxel_down_sample(points, self.voxel_m / 2)
        range_m = np.linalg.norm(dense, axis=1)
        # The nearest returns may be the body's, which cannot be learned before there are poses.
        dense = dense[(range_m > 3 * self.voxel_m) & (range_m < _RANGE_VOXELS * self.voxel_m)]
        sparse = voxel_down_sample(dense, self.voxel_m)
        return dense, sparse[:: 1 + len(sparse) // _MAX_SOURCE].copy()

    def align(self, sparse: F64, guess: F64, doubt_m: float) -> F64:
        """Return the pose near `guess` that lays a scan on the map."""
        # KISS-ICP ends the process over a rotation that was read from text to a few decimals.
        guess = make_pose(guess[:3, 3]) @ pad_poses(Rotation.from_matrix(guess[:3, :3]).as_matrix())
        pose = self._icp.align_points_to_map(sparse, self._map, guess, 3 * doubt_m, doubt_m / 3)
        return self.surfaces.settle(sparse, self.surfaces.settle(sparse, pose))

    def remember(self, dense: F64, pose: F64) -> None:
        """Add a scan to the map, unless the sensor has hardly moved, so that standing is exact."""
        moved = transform(pose, dense)
        change_m = np.linalg.norm(moved[::50] - transform(self._key_pose, dense[::50]), axis=1)
        is_near = self._keys and change_m.mean() < self.voxel_m
        if is_near and self.surfaces.share_near(moved[::20]) > 0.7:
            return
        self._map.add_points(moved)
        self._map.remove_far_away_points(pose[:3, 3])
        self._keys.append(moved)
        self._key_pose = pose
        points = voxel_down_sample(np.concatenate(list(reversed(self._keys))), self.voxel_m / 2)
        self.surfaces = Surfaces(points, self.voxel_m)


def _voxel_size_m(points: F64) -> float:
    """Return a size that suits the scene: about 1 m for a street and 5 cm for a depth camera."""
    return float(np.clip(np.percentile(np.linalg.norm(points, axis=1), 95) / 45, 0.03, 1.0))
