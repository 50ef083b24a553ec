"""One LiDAR of a plain folder: its scans as sweeps in its own frame."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from voxtide.core.arrays import F32, F64, U8, Array, Bool
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Body, Sweep
from voxtide.core.poses import invert, pad_poses
from voxtide.readers.body import LazyBody
from voxtide.readers.clouds import Cloud, read_cloud
from voxtide.readers.clouds.bin_scan import read_bin
from voxtide.readers.folder.ego import EgoPath
from voxtide.readers.folder.labels import as_classes, read_labels
from voxtide.readers.folder.rig import LidarEntry, Rig
from voxtide.readers.motion import deskewed
from voxtide.readers.returns import moved_returns

_FAR_M, _NEAR_M = 1000.0, 300.0  # the middle of a scan is never the one, and always the other
_ONLY_WORLD_M = 1e5  # further than even a scan in millimetres


class Lidar:
    """`scans` holds the file and time for each frame that has one, all covered by `ego`."""

    def __init__(
        self,
        entry: LidarEntry,
        rig: Rig,
        scans: dict[int, tuple[Path, int]],
        labels: dict[Path, Path],
        ego: EgoPath,
    ) -> None:
        self.scans, self._in_order = scans, [scans[frame] for frame in sorted(scans)]
        self._entry, self._labels, self._ego = entry, labels, ego
        self._class_count = len(rig.class_names)
        self._outline = Body(rig.body.lower_m, rig.body.upper_m) if rig.body else None
        self._ego_from_sensor = entry.mount()
        # The body is learned around the sensor but along the ego's axes, where the road is below.
        self._level_from_sensor = pad_poses(self._ego_from_sensor[:3, :3])
        self._learned = LazyBody(self._world_from_level, self._points_level)

    def sweep(self, frame: int) -> Sweep:
        """Return this LiDAR's sweep in a frame."""
        path, time_ns = self.scans[frame]
        cloud, was_in_world = self._read(path, time_ns)
        points = np.asarray(cloud.points, np.float32)
        on_body = self._on_body(points)  # before deskewing: the body moves with the sensor
        if not (self._entry.deskewed or was_in_world or self._ego.trajectory is None):
            points = deskewed(cloud, time_ns, self._world_from_sensor)
        pose, classes = self._world_from_sensor(time_ns), self._classes(cloud, path)
        name = self._entry.name
        return Sweep(points, pose, time_ns, name, cloud.intensity, classes, on_body=on_body)

    def _world_from_sensor(self, time_ns: int) -> F64:
        return self._ego.at(time_ns) @ self._ego_from_sensor

    def _read(self, path: Path, time_ns: int) -> tuple[Cloud, bool]:
        """Return a scan in the sensor's frame, and whether its file has it in the world's."""
        cloud = read_cloud(path, self._usual_width)
        frame = self._entry.points_in or self._tell_frame(cloud.points, path, time_ns)
        if frame == "sensor":
            return cloud, False
        pose = self._world_from_sensor(time_ns) if frame == "world" else self._ego_from_sensor
        return replace(cloud, points=moved_returns(invert(pose), cloud.points)), frame == "world"

    def _tell_frame(self, points: Array, path: Path, time_ns: int) -> str:
        sample = points[:: 1 + len(points) // 200]
        sample = sample[np.isfinite(sample).all(axis=1)].astype(np.float64)
        sample = sample[sample.any(axis=1)]
        if len(sample) < 3 or np.abs(middle := np.median(sample, axis=0)).max() < _FAR_M:
            return "sensor"
        if np.abs(middle - self._world_from_sensor(time_ns)[:3, 3]).max() < _NEAR_M:
            return "world"
        if np.abs(middle).max() < _ONLY_WORLD_M:
            return "sensor"
        raise VoxtideError(
            f"{path} has points around ({middle[0]:.0f}, {middle[1]:.0f}, {middle[2]:.0f}), so "
            "they are in a world frame, but no pose puts the sensor there and rays need a start. "
            "Give the sensor's pose for each scan, in that frame, in poses.txt."
        )

    @cached_property
    def _usual_width(self) -> int:
        """The row width of the longest of a few .bin scans, for those too short to show theirs."""
        shapes = [(0, 4)]
        for path, _ in self._in_order[:: 1 + len(self._in_order) // 4]:
            with suppress(VoxtideError):  # reported when its own frame is read
                shapes += [read_bin(path).shape] if path.suffix.lower() == ".bin" else []
        return max(shapes)[1]

    def _on_body(self, points: F32) -> Bool:
        if self._outline:
            return self._outline.contains(moved_returns(self._ego_from_sensor, points))
        return self._learned.contains(moved_returns(self._level_from_sensor, points))

    def _world_from_level(self) -> F64:
        poses = np.array([self._world_from_sensor(time_ns) for _, time_ns in self._in_order])
        return poses @ invert(self._level_from_sensor)

    def _points_level(self, index: int) -> F32:
        return moved_returns(self._level_from_sensor, self._read(*self._in_order[index])[0].points)

    def _classes(self, cloud: Cloud, path: Path) -> U8 | None:
        if labels := self._labels.get(path):
            return as_classes(read_labels(labels, len(cloud.points)), self._class_count, labels)
        if self._class_count and not self._labels and cloud.classes is not None:
            return as_classes(cloud.classes, self._class_count, path)
        return None
