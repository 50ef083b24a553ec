"""One Argoverse 2 log. Its sweeps are in the ego frame and already free of the ego's motion."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Box, Camera, Frame, Sweep
from voxtide.core.poses import invert
from voxtide.core.trajectory import Trajectory
from voxtide.readers import files
from voxtide.readers.argoverse2.feather import POSE, poses_in, read_columns
from voxtide.readers.images import IMAGE_SUFFIXES, read_image
from voxtide.readers.nearest import nearest
from voxtide.readers.pictures import LogWithPictures
from voxtide.readers.returns import transform_nearby
from voxtide.readers.sound import as_intrinsics, require_box
from voxtide.readers.vehicles import ford_fusion

_GROUND_Z_M = -0.37
_BODY = ford_fusion(_GROUND_Z_M)
_UP_LASERS = 32
_POINT = {"x": float, "y": float, "z": float, "intensity": float, "laser_number": int}
_SIZE = dict.fromkeys(("length_m", "width_m", "height_m"), float)
_LENS = dict.fromkeys(("fx_px", "fy_px", "cx_px", "cy_px"), float)


@dataclass(frozen=True)
class _Film:
    """A camera and its pictures, in time order."""

    name: str
    ego_from_camera: F64
    intrinsics: F64
    times_ns: list[int]
    paths: list[Path]


class Argoverse2Log(LogWithPictures):
    """A frame for each file of `sensors/lidar`, with a sweep for each of the two LiDARs."""

    format = "Argoverse 2"
    ground_z_m = _GROUND_Z_M
    credit = "Argoverse 2 (CC BY-NC-SA 4.0): Wilson et al., Argo AI"

    def __init__(self, folder: Path) -> None:
        self.name = folder.resolve().name
        scans = folder / "sensors" / "lidar"
        self._scans = list(files.numbered_files(scans, [".feather"]).items())
        if not self._scans:
            raise VoxtideError(f"{scans} has no <timestamp>.feather. Download the LiDAR sweeps.")
        self._mounts = _Mounts(folder / "calibration" / "egovehicle_SE3_sensor.feather")
        self._lidars = {name: self._mounts.of(name) for name in ("up_lidar", "down_lidar")}
        self._films = _find_films(folder, self._mounts)
        self._boxes = _Boxes(path) if (path := folder / "annotations.feather").exists() else None
        poses = files.find(folder, "city_se3_egovehicle.feather")
        self._trajectory = _read_trajectory(poses) if poses else None
        self.pose_source = "given" if poses else "missing"

    def __len__(self) -> int:
        return len(self._scans)

    def ego_pose(self, index: int) -> F64:
        return self._pose(self._scans[index][0])

    def _read(self, index: int) -> Frame:
        time_ns, path = self._scans[index]
        world_from_ego = self._pose(time_ns)
        sweeps = tuple(self._sweeps(path, time_ns, world_from_ego))
        boxes = self._boxes.at(time_ns, world_from_ego) if self._boxes else ()
        return Frame(time_ns, world_from_ego, sweeps, tuple(self._cameras(time_ns)), boxes)

    def pictures(self, index: int) -> Frame:
        time_ns, _ = self._scans[index]
        return Frame(time_ns, self._pose(time_ns), (), tuple(self._cameras(time_ns)))

    def _pose(self, time_ns: int) -> F64:
        return np.eye(4) if self._trajectory is None else self._trajectory.at(time_ns)

    def _sweeps(self, path: Path, time_ns: int, world_from_ego: F64) -> Iterator[Sweep]:
        columns = read_columns(path, _POINT)
        with np.errstate(over="ignore", invalid="ignore"):  # huge and NaN values are legal
            *xyz, intensity = (columns[name].astype(np.float32) for name in (*"xyz", "intensity"))
        is_up = columns["laser_number"] < _UP_LASERS
        for (name, ego_from_lidar), own in zip(self._lidars.items(), (is_up, ~is_up), strict=True):
            rows = np.flatnonzero(own)
            points_ego = np.array([axis.take(rows) for axis in xyz]).T
            yield Sweep(
                np.stack(list(transform_nearby(invert(ego_from_lidar), points_ego).T), axis=1),
                world_from_ego @ ego_from_lidar,
                time_ns,
                name,
                intensity.take(rows),
                on_body=_BODY.contains(points_ego),
            )

    def _cameras(self, time_ns: int) -> Iterator[Camera]:
        for film in self._films:
            if (index := nearest(film.times_ns, time_ns)) is None:
                continue
            taken_ns, image = film.times_ns[index], partial(read_image, film.paths[index])
            if self._trajectory is None or self._trajectory.covers(taken_ns):
                world_from_camera = self._pose(taken_ns) @ film.ego_from_camera
                yield Camera(film.name, world_from_camera, film.intrinsics, taken_ns, image)


class _Mounts:
    def __init__(self, path: Path) -> None:
        columns = read_columns(path, {"sensor_name": str, **POSE})
        self._path = path
        self._poses = dict(zip(columns["sensor_name"], poses_in(path, columns), strict=True))

    def of(self, sensor: str) -> F64:
        """Return `ego_from_sensor`."""
        if sensor not in self._poses:
            raise VoxtideError(f"{self._path} has no row for {sensor}. Download it again.")
        return np.asarray(self._poses[sensor])


class _Boxes:
    def __init__(self, path: Path) -> None:
        names = {"timestamp_ns": int, "category": str, "track_uuid": str}
        self._columns = read_columns(path, names | _SIZE | POSE)
        self._ego_from_box = poses_in(path, self._columns)
        for size_m in set(zip(*(self._columns[name].tolist() for name in _SIZE), strict=True)):
            require_box(size_m, str(path))

    def at(self, time_ns: int, world_from_ego: F64) -> tuple[Box, ...]:
        rows = np.flatnonzero(self._columns["timestamp_ns"] == time_ns)
        *sizes_m, categories, tracks = (
            self._columns[name][rows].tolist() for name in (*_SIZE, "category", "track_uuid")
        )
        poses = world_from_ego @ self._ego_from_box[rows]
        return tuple(map(Box, poses, zip(*sizes_m, strict=True), categories, tracks))


def _read_trajectory(path: Path) -> Trajectory:
    columns = read_columns(path, {"timestamp_ns": int, **POSE})
    return Trajectory(columns["timestamp_ns"], poses_in(path, columns), str(path))


def _find_films(folder: Path, mounts: _Mounts) -> list[_Film]:
    """Return the cameras that have pictures. Those are undistorted, whatever k1 to k3 say."""
    pictures = {
        camera.name: found
        for camera in files.subfolders(folder / "sensors" / "cameras")
        if (found := files.numbered_files(camera, IMAGE_SUFFIXES))
    }
    if not pictures:
        return []
    path = folder / "calibration" / "intrinsics.feather"
    lenses = read_columns(path, {"sensor_name": str, **_LENS})
    films = []
    for name, fx, fy, cx, cy in zip(*(column.tolist() for column in lenses.values()), strict=True):
        if found := pictures.get(name, {}):
            intrinsics = as_intrinsics([fx, 0, cx, 0, fy, cy, 0, 0, 1], f"{path}: {name}")
            films.append(_Film(name, mounts.of(name), intrinsics, [*found], [*found.values()]))
    return films
