"""A road along x with a given height profile, scanned by rays from known poses."""

import numpy as np

from voxtide.core.frame import Frame, Sweep
from voxtide.core.log import Log
from voxtide.core.poses import make_pose

EGO_FROM_LIDAR = make_pose((0.9, 0.0, 1.8))


def flat(x):
    return 0 * x


def ramp(x):
    """Level, then rising at 8% from about x = 20."""
    return 0.4 * np.logaddexp(0, (x - 20) / 5)


def crest(x):
    return 2.0 * np.exp(-(((x - 45) / 22) ** 2))


def pose_on(height, x):
    slope = (height(x + 0.01) - height(x - 0.01)) / 0.02
    return make_pose((x, 0, height(x)), pitch_rad=-np.arctan(slope))


def flattened(pose, keep_tilt):
    planar = pose.copy() if keep_tilt else make_pose(pose[:3, 3])
    planar[2, 3] = 0
    return planar


def ground_scan(height, world_from_ego, seed, beam_error_rad=0.0):
    """Return the ego-frame returns of 16 downward beams, with 1 cm of noise."""
    azimuth, elevation = np.meshgrid(np.arange(300) / 300 * 2 * np.pi, np.linspace(-0.5, -0.09, 16))

    def beams(e):
        rays = np.cos(e) * np.cos(azimuth), np.cos(e) * np.sin(azimuth), np.sin(e)
        return np.stack(rays, -1).reshape(-1, 3)

    lidar = world_from_ego @ EGO_FROM_LIDAR
    (x, _, z), (dx, _, dz) = lidar[:3, 3], lidar[:3, :3] @ beams(elevation).T
    near, far = np.zeros(len(dx)), np.full(len(dx), 30.0)
    for _ in range(16):
        middle = (near + far) / 2
        above = z + middle * dz > height(x + middle * dx)
        near, far = np.where(above, middle, near), np.where(above, far, middle)
    range_m = near + np.random.default_rng(seed).normal(0, 0.01, len(near))
    points = beams(elevation + beam_error_rad) * range_m[:, None]
    return points[far < 30] + EGO_FROM_LIDAR[:3, 3]


class Listed(Log):
    """Frames from a list. It counts how often each is read, and raises those that are errors."""

    name, format = "listed", "test"

    def __init__(self, frames, pose_source="given"):
        self.frames, self.pose_source, self.reads = frames, pose_source, [0] * len(frames)

    def __len__(self):
        return len(self.frames)

    def _read(self, index):
        self.reads[index] += 1
        if isinstance(self.frames[index], Exception):
            raise self.frames[index]
        return self.frames[index]


def frames_of(scans, poses):
    return [
        Frame(i * 10**8, pose, (Sweep(np.asarray(scan, np.float32), pose, i * 10**8),))
        for i, (scan, pose) in enumerate(zip(scans, poses, strict=True))
    ]
