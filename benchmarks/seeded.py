"""Faults to seed in a sound drive, and the plain folder that a user would then have."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from voxtide.core.poses import make_pose

CAMERA_FROM_LIDAR = np.array(
    [[0, -1, 0, 0], [0, 0, -1, -0.08], [1, 0, 0, -0.27], [0, 0, 0, 1]], float
)


@dataclass(frozen=True)
class Drive:
    scans: list
    poses: np.ndarray
    times_s: np.ndarray
    quaternion_shift: int | None = None
    """Write TUM lines, with x y z w rolled by this much."""
    w_first_header: bool = False
    cut_bytes: int = 0

    def write(self, folder):
        (folder / "scans").mkdir(parents=True)
        for index, points in enumerate(self.scans):
            content = np.pad(points, ((0, 0), (0, 1))).astype("<f4").tobytes()
            cut = self.cut_bytes if index == len(self.scans) // 2 else 0
            (folder / f"scans/{index}.bin").write_bytes(content[: len(content) - cut])
        np.savetxt(folder / "times.txt", self.times_s, "%.9f")
        rows = self.poses[:, :3].reshape(-1, 12)
        if self.quaternion_shift is not None:
            xyzw = Rotation.from_matrix(self.poses[:, :3, :3]).as_quat()
            rolled = np.roll(xyzw, self.quaternion_shift, axis=1)
            rows = np.column_stack([self.times_s, self.poses[:, :3, 3], rolled])
        np.savetxt(folder / "poses.txt", rows, header="t x y z qw qx qy qz" * self.w_first_header)
        return folder


def scaled(drive, scans=1, poses=1):
    moved = drive.poses.copy()
    moved[:, :3, 3] *= poses
    return replace(drive, scans=[points * scans for points in drive.scans], poses=moved)


def reposed(drive, left=np.eye(4), right=np.eye(4)):  # noqa: B008
    return replace(drive, poses=left @ drive.poses @ right)


def rescanned(drive, matrix):
    return replace(drive, scans=[points @ matrix[:3, :3].T for points in drive.scans])


def rotated(drive, rotations):
    poses = drive.poses.copy()
    poses[:, :3, :3] = rotations(poses[:, :3, :3])
    return replace(drive, poses=poses)


def degrees_for_radians(rotations):
    angles = Rotation.from_matrix(rotations).as_euler("xyz", degrees=True)
    return Rotation.from_euler("xyz", angles).as_matrix()


def shifted(drive, frames):
    """Pair each scan with the pose of a later frame, or an earlier one."""
    n = abs(frames)
    scans, poses = (slice(-n), slice(n, None)) if frames > 0 else (slice(n, None), slice(-n))
    return Drive(drive.scans[scans], drive.poses[poses], drive.times_s[scans])


def jumped(drive, by_m, frames=None):
    poses = drive.poses.copy()
    poses[len(poses) // 2 :][:frames, :2, 3] += np.array([0.6, 0.8]) * by_m
    return replace(drive, poses=poses)


def frozen(drive, share):
    poses, start = drive.poses.copy(), int(len(drive.poses) * (1 - share))
    poses[start:] = poses[start]
    return replace(drive, poses=poses)


def in_world(drive):
    pairs = zip(drive.scans, drive.poses, strict=True)
    return replace(drive, scans=[points @ pose[:3, :3].T + pose[:3, 3] for points, pose in pairs])


def with_middle_scan(drive, change):
    scans, middle = list(drive.scans), len(drive.scans) // 2
    scans[middle] = change(scans[middle - 1])
    return replace(drive, scans=scans)


def with_gap(drive, frames):
    kept = np.delete(np.arange(len(drive.scans)), np.arange(frames) + 3)
    return Drive([drive.scans[i] for i in kept], drive.poses[kept], drive.times_s[kept])


def noisy(drive, sigma_m):
    poses = drive.poses.copy()
    poses[:, :2, 3] += np.random.default_rng(0).normal(0, sigma_m, (len(poses), 2))
    return replace(drive, poses=poses)


def _yaw(angle_deg):
    return make_pose(yaw_rad=np.radians(angle_deg))


_LIDAR_FROM_CAMERA = np.linalg.inv(CAMERA_FROM_LIDAR)


FAULTS = {
    "scan-units": {
        "mm": partial(scaled, scans=1000),
        "cm": partial(scaled, scans=100),
        "mm, poses too": partial(scaled, scans=1000, poses=1000),
        "cm, poses too": partial(scaled, scans=100, poses=100),
    },
    "pose-units": {
        "mm": partial(scaled, poses=1000),
        "cm": partial(scaled, poses=100),
        "feet": partial(scaled, poses=3.281),
    },
    "inverted-poses": {"all": lambda d: replace(d, poses=np.linalg.inv(d.poses))},
    "camera-frame": {
        "as in KITTI": partial(reposed, left=CAMERA_FROM_LIDAR, right=_LIDAR_FROM_CAMERA),
        "in a level world": partial(reposed, right=_LIDAR_FROM_CAMERA),
    },
    "quaternion-order": {
        "w first": partial(replace, quaternion_shift=1),
        "w last": partial(replace, quaternion_shift=0, w_first_header=True),
    },
    "transposed-rotations": {"all": partial(rotated, rotations=lambda r: r.swapaxes(1, 2))},
    "angle-units": {"degrees": partial(rotated, rotations=degrees_for_radians)},
    "world-frame-scans": {
        "near": in_world,
        "far": lambda d: in_world(reposed(d, left=make_pose((500, -400, 20)))),
    },
    "upside-down": {
        "roll": partial(rescanned, matrix=make_pose(roll_rad=np.pi)),
        "pitch": partial(rescanned, matrix=make_pose(pitch_rad=np.pi)),
    },
    "turned-extrinsic": {f"{a} degrees": partial(rescanned, matrix=_yaw(a)) for a in (180, 90, 20)},
    "mirrored": {
        "x": partial(rescanned, matrix=np.diag([-1, 1, 1])),
        "y": partial(rescanned, matrix=np.diag([1, -1, 1])),
    },
    "misplaced-extrinsic": {
        f"{m} m": partial(reposed, right=make_pose((0.8 * m, 0.6 * m, 0))) for m in (2, 4)
    },
    "z-not-up": {"y up": partial(reposed, left=make_pose(roll_rad=-np.pi / 2))},
    "clock-offset": {f"{n} frames": partial(shifted, frames=n) for n in (2, -4, 8)},
    "pose-jump": {
        "1.5 m": partial(jumped, by_m=1.5),
        "20 m": partial(jumped, by_m=20),
        "5 m for one frame": partial(jumped, by_m=5, frames=1),
    },
    "frozen-poses": {"all": partial(frozen, share=1), "last third": partial(frozen, share=0.35)},
    "misaligned": {"noise of 1.5 m": partial(noisy, sigma_m=1.5)},
    "time-units": {"divided twice": lambda d: replace(d, times_s=d.times_s / 1e3)},
    "time-gap": {"3 frames": partial(with_gap, frames=3)},
    "unreadable": {"cut in a point": partial(replace, cut_bytes=100_006)},
    "short-scans": {"a third": partial(with_middle_scan, change=lambda p: p[: len(p) // 3])},
    "empty-scans": {"one": partial(with_middle_scan, change=lambda p: p[:0])},
    "repeated-scans": {"one": partial(with_middle_scan, change=lambda p: p)},
}
"""By the kind that `check` should give, and then by magnitude."""
