"""Returns in another frame than the one that they came in."""

import numpy as np

from voxtide.core.arrays import F32, F64, Array
from voxtide.core.frame import Frame
from voxtide.core.poses import invert, transform

_FARTHEST_M = 1e4


def moved_returns(target_from_source: F64, points: Array) -> F32:
    """Return (N, 3) points in another frame, where (0, 0, 0) still means no return."""
    with np.errstate(over="ignore", invalid="ignore"):  # huge and NaN values are legal
        if (target_from_source == np.eye(4)).all():
            return np.asarray(points, np.float32)
        moved = transform(target_from_source, points).astype(np.float32)
        rows = np.flatnonzero(points[:, 0] == 0)
        moved[rows[(points[rows, 1] == 0) & (points[rows, 2] == 0)]] = 0
    return moved


def transform_nearby(target_from_source: F64, points: Array) -> F32:
    """Return (N, 3) points in another frame of the same vehicle, where float32 is enough.

    The result is stored column by column, which makes tests on one axis fast.
    """
    pose = target_from_source.astype(np.float32)
    with np.errstate(invalid="ignore", over="ignore"):
        columns = pose[:3, :3] @ points.T
        columns += pose[:3, 3:]
        return np.asarray(columns.T, np.float32)


def lidar_mount_m(frame: Frame) -> list[float]:
    """Return the highest LiDAR's x, y, z in the ego frame, or nothing if there is no sweep."""
    origins = np.array([sweep.origin_world() for sweep in frame.sweeps]).reshape(-1, 3)
    mounts: list[list[float]] = transform(invert(frame.world_from_ego), origins).round(4).tolist()
    return max(mounts, key=lambda mount: mount[2], default=[])


def points_ego(frame: Frame, max_points: int | None = None) -> F64:
    """Return (N, 3) real returns in the ego frame, at most `max_points` from each sweep."""
    ego_from_world, parts = invert(frame.world_from_ego), [np.empty((0, 3))]
    for sweep in frame.sweeps:
        stride = 1 if max_points is None else len(sweep.points) // max_points + 1
        points = sweep.points[:: stride | 1]  # odd, so that interleaved rings all take part
        x, y, z = (np.abs(column) for column in points.T)
        size_m = np.maximum(np.maximum(x, y), z)
        real = (size_m > 0) & (size_m < _FARTHEST_M)
        if sweep.on_body is not None:
            real &= ~sweep.on_body[:: stride | 1]
        points = points.compress(real, axis=0)
        parts.append(transform(ego_from_world @ sweep.world_from_sensor, points))
    return np.concatenate(parts)
