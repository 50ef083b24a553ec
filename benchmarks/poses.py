"""Estimated, refined and levelled poses on the real logs, beside plain KISS-ICP.

Errors are of each step between frames, against the log's own poses, which have errors too. Voxels
are those that hold a return, against the log's own poses: fewer is sharper. Scans are in memory.
"""

from time import perf_counter

import numpy as np

import voxtide as vt
from benchmarks.data import DATA, KITTI_DRIVE
from benchmarks.measure import alone
from voxtide.core.poses import invert, transform
from voxtide.odometry.level import ENOUGH_POINTS, Leveller
from voxtide.readers.returns import points_ego

LOGS = {
    "KITTI raw 0005": (KITTI_DRIVE, 0.2),
    "KITTI raw 0001": (KITTI_DRIVE.with_name("2011_09_26_drive_0001_sync"), 0.2),
    "SemanticKITTI 00": (DATA / "semantickitti/sequences/00", 0.2),
    "SemanticKITTI 08": (DATA / "semantickitti/sequences/08", 0.2),
    "nuScenes 0061": (DATA / "nuscenes", 0.2),
    "indoor": (DATA / "indoor", 0.05),
}


class PlainKiss:
    """KISS-ICP with its defaults, on all cores."""

    def __init__(self):
        from kiss_icp.config import load_config
        from kiss_icp.kiss_icp import KissICP

        self._icp = KissICP(load_config(None))

    def step(self, points, given, timestamp_ns):
        self._icp.register_frame(points, np.empty(0))
        return self._icp.last_pose


def make(method):
    from voxtide.odometry.estimate import Estimator
    from voxtide.odometry.refine import Refiner

    kinds = {"plain KISS-ICP": PlainKiss, "estimate": Estimator, "refine": Refiner}
    return kinds.get(method, Leveller)()


def voxel_count(scans, poses, size_m):
    points = np.concatenate(list(map(transform, poses, scans)))
    return len(np.unique(np.floor(points / size_m).astype(np.int64) @ (1 << 40, 1 << 20, 1)))


def measure(name, method):
    """Return a row. KISS-ICP's threads are set once a process."""
    path, size_m = LOGS[name]
    frames = list(vt.open_log(path, poses="given"))
    scans, given = list(map(points_ego, frames)), np.array([f.world_from_ego for f in frames])
    used, inputs, odometry = scans, given.copy(), make(method)
    if method == "level":
        used = [points_ego(frame, ENOUGH_POINTS) for frame in frames]
        inputs[:, 2, 3] = 0
    start = perf_counter()
    times_ns = [frame.timestamp_ns for frame in frames]
    poses = np.array(list(map(odometry.step, used, inputs, times_ns)))
    elapsed_s = perf_counter() - start
    ours, theirs = (np.linalg.inv(p[:-1]) @ p[1:] for p in (poses, given))
    errors_m = np.linalg.norm((ours - theirs)[:, :3, 3], axis=1)
    poses = given[0] @ invert(poses[0]) @ poses
    return {
        "Log": name,
        "Poses": method,
        "First step (cm)": f"{100 * errors_m[0]:.1f}",
        "Mean step (cm)": f"{100 * errors_m.mean():.1f}",
        "Voxels": f"{voxel_count(scans, poses, size_m) / voxel_count(scans, given, size_m):.0%}",
        "ms a frame": f"{1000 * elapsed_s / len(scans):.1f}",
    }


def rows():
    for name in LOGS:
        for method in ("plain KISS-ICP", "estimate", "refine", "level"):
            if (name, method) != ("indoor", "level"):
                yield alone(measure, name, method)
