"""How well a scan lies on the surfaces that other scans saw."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from voxtide.core.arrays import F64, I64
from voxtide.core.poses import make_pose, pad_poses, transform

_NEIGHBOURS = 8
_ROUNDS = 6


class Surfaces:
    """(N, 3) points, thinned to half of `voxel_m`, to hold other scans against."""

    def __init__(self, points: F64, voxel_m: float) -> None:
        self._points, self._voxel_m = points, voxel_m
        self._tree = KDTree(points, balanced_tree=False, compact_nodes=False)

    def share_near(self, points: F64) -> float:
        """Return the share of (N, 3) points that have a neighbour within half a voxel."""
        distances_m = self._tree.query(points, distance_upper_bound=self._voxel_m / 2)[0]
        return float(np.isfinite(distances_m).mean())

    def overlap(self, points: F64) -> float:
        """Return how closely (N, 3) points lie on the surfaces, from 0 to 1."""
        rows, anchors, normals = self._planes_at(points)
        gaps_m = np.einsum("ij,ij->i", points[rows] - anchors, normals)
        return float(self._weights(gaps_m).sum() / len(points))

    def settle(self, points: F64, pose: F64) -> F64:
        """Return `pose` after a point-to-plane fit of the (N, 3) points that it places.

        Matching points to points pulls a LiDAR's rings on the road onto the last scan's rings,
        which shortens the step and bends the path. A plane lets them slide.
        """
        rows, anchors, normals = self._planes_at(transform(pose, points))
        for _ in range(_ROUNDS):
            placed, origin_m = transform(pose, points[rows]), pose[:3, 3]
            gaps_m = np.einsum("ij,ij->i", placed - anchors, normals)
            terms = np.hstack([normals, np.cross(placed - origin_m, normals)])
            weighted = terms.T * self._weights(gaps_m)
            step = np.linalg.solve(weighted @ terms + 2 * np.eye(6), -weighted @ gaps_m)
            turn = pad_poses(Rotation.from_rotvec(step[3:]).as_matrix())
            pose = make_pose(origin_m + step[:3]) @ turn @ make_pose(-origin_m) @ pose
        return pose

    def _weights(self, gaps_m: F64) -> F64:
        return np.asarray(1 / (1 + (gaps_m / (0.15 * self._voxel_m)) ** 2) ** 2)

    def _planes_at(self, points: F64) -> tuple[I64, F64, F64]:
        """Return the rows of the points that are near a flat patch, its middle and its normal."""
        reach_m = 2 * self._voxel_m
        distances_m, found = self._tree.query(points, _NEIGHBOURS, distance_upper_bound=reach_m)
        rows = np.flatnonzero(np.isfinite(distances_m[:, -1]) & (distances_m[:, 0] < reach_m / 2))
        patches = self._points[found[rows]]
        middles = patches.mean(axis=1)
        patches -= middles[:, None]
        spreads, axes = np.linalg.eigh(patches.swapaxes(1, 2) @ patches)
        flat = (spreads[:, 0] < 0.1 * spreads[:, 1]) & (spreads[:, 1] > 0.03 * spreads[:, 2])
        return rows[flat], middles[flat], axes[flat, :, 0]
