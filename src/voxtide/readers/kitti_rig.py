"""The KITTI car, which the raw and odometry logs share: its calibration, cameras and body."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from voxtide.core.arrays import F32, F64, Bool
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Body, Camera
from voxtide.core.poses import as_pose, invert, make_pose, pad_poses
from voxtide.readers.files import numbered_files, read_lines
from voxtide.readers.images import IMAGE_SUFFIXES, read_image
from voxtide.readers.sound import as_intrinsics
from voxtide.readers.table import parse_numbers, split_cells

CREDIT = "KITTI (CC BY-NC-SA 3.0): Geiger, Lenz, Stiller and Urtasun"
LIDAR_HEIGHT_M = 1.73
PERIOD_S = 0.1036
CAMERA_ORDER = (2, 3, 0, 1)  # the left colour camera first

# In the LiDAR's frame. The floor is 0.5 m above the road, which the sensor cannot see this near.
_CAR = Body((-2.1, -1.0, -1.2), (2.85, 1.0, 0.1))
# Beams that graze the roof rack and the mirror come back as a few points in the air beside the
# car, always in these places.
_ECHOES = (
    Body((-1.4, 0.9, -0.85), (-0.7, 1.65, -0.4)),
    Body((-1.25, -1.7, -0.85), (-0.65, -0.9, -0.4)),
    Body((1.25, -1.35, -1.0), (1.75, -0.9, -0.55)),
    Body((0.3, -2.1, -1.0), (0.65, -1.25, -0.4)),
)
_ECHO_MARGIN_M = 0.2
_MAX_ECHO_POINTS = 60  # in and around its place; a real surface this near gives hundreds


class Calibration:
    """A file of `key: numbers` lines."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._entries: dict[str, tuple[int, list[str]]] = {}
        for line, text in enumerate(read_lines(path), 1):
            if cells := split_cells(text.replace(":", " ", 1)):
                self._entries[cells[0].lower()] = line, cells[1:]

    def matrix(self, key: str, columns: int) -> F64:
        """Return the (3, columns) matrix of a key."""
        if key.lower() not in self._entries:
            raise VoxtideError(
                f"{self._path} has no '{key}:' line, so the sensors cannot be placed on the car. "
                "Use the file from KITTI's separate calibration download, which has it."
            )
        line, cells = self._entries[key.lower()]
        if len(cells) != 3 * columns:
            raise VoxtideError(
                f"{self._path}, line {line}: {key} has {len(cells)} numbers. Give {3 * columns}."
            )
        return np.reshape(parse_numbers(cells, f"{self._path}, line {line}"), (3, columns))

    def pose(self, **columns: int) -> F64:
        """Return the transform whose columns are under these keys, as in `pose(R=3, T=1)`."""
        matrix = np.hstack([self.matrix(key, count) for key, count in columns.items()])
        return as_pose(pad_poses(matrix), f"{' and '.join(columns)} in {self._path}")

    def projection(self, key: str) -> F64:
        """Return a camera's (3, 4) projection."""
        projection = self.matrix(key, 4)
        as_intrinsics(projection[:, :3], f"{key} in {self._path}")
        return projection


@dataclass(frozen=True)
class CameraTrack:
    """One rectified camera and the pictures that it has, by frame number."""

    name: str
    lidar_from_camera: F64
    intrinsics: F64
    images: dict[int, Path]

    @classmethod
    def of(
        cls, name: str, images: dict[int, Path], projection: F64, cam0_from_lidar: F64
    ) -> "CameraTrack":
        """Split a projection from rectified camera 0 into intrinsics and a pose."""
        intrinsics = projection[:, :3]
        camera_from_cam0 = make_pose(np.linalg.solve(intrinsics, projection[:, 3]))
        return cls(name, invert(camera_from_cam0 @ cam0_from_lidar), intrinsics, images)

    def at(self, number: int, world_from_lidar: F64, timestamp_ns: int) -> Camera:
        """Return the camera of a frame that has a picture."""
        world_from_camera = world_from_lidar @ self.lidar_from_camera
        image = partial(read_image, self.images[number])
        return Camera(self.name, world_from_camera, self.intrinsics.copy(), timestamp_ns, image)


def find_images(folder: Path) -> dict[int, Path]:
    """Return a camera's pictures by frame number."""
    return numbered_files(folder, IMAGE_SUFFIXES)


def find_frames(folder: Path, cameras: Iterable[Path]) -> tuple[dict[int, Path], bool]:
    """Return the scans by frame number and True, or else the first camera's pictures and False."""
    if scans := numbered_files(folder, [".bin"]):
        return scans, True
    if pictures := next(filter(None, map(find_images, cameras)), None):
        return pictures, False
    raise VoxtideError(
        f"{folder} has no numbered .bin scans. Unpack KITTI's Velodyne data there (for a raw "
        "drive, the synced and rectified download)."
    )


def on_car(points: F32, compensated_mps: float = 0.0) -> Bool:
    """Return which (N, 3) points, in the LiDAR's frame, came from the car itself.

    Motion compensation takes the car for part of the world, and shifts each return along x by
    the distance driven since it fired. `compensated_mps` is the speed that was taken out.
    """
    rows = np.flatnonzero(np.abs(points[:, 1]) < 2.1 + _ECHO_MARGIN_M)
    rows = rows[(points[rows, 2] >= _CAR.lower_m[2]) & (np.abs(points[rows, 0]) < 4)]
    rows = rows[points[rows].any(axis=1)]  # (0, 0, 0) is no return at all
    near = points[rows]
    found = _CAR.contains(near)
    for echo in _ECHOES:
        x, y, _ = np.add(echo.lower_m, echo.upper_m)
        fired_s = -PERIOD_S * math.atan2(y, x) / math.tau
        fired = near - (compensated_mps * fired_s, 0, 0)
        beyond_m = np.maximum(echo.lower_m - fired, fired - echo.upper_m).max(axis=1)
        if (beyond_m <= _ECHO_MARGIN_M).sum() <= _MAX_ECHO_POINTS:
            found |= beyond_m <= 0
    on_body = np.zeros(len(points), np.bool_)
    on_body[rows[found]] = True
    return on_body
