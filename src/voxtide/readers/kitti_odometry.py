"""KITTI odometry and SemanticKITTI sequences. The ego is the LiDAR."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from voxtide.core.arrays import F64, I64
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Frame, Sweep
from voxtide.core.options import ReadOptions
from voxtide.core.poses import invert
from voxtide.readers import files, semantic_kitti
from voxtide.readers import kitti_rig as rig
from voxtide.readers.clouds.bin_scan import read_bin, split_rows
from voxtide.readers.folder import layout
from voxtide.readers.pictures import LogWithPictures
from voxtide.readers.source import Source
from voxtide.readers.stamps import Stamps
from voxtide.readers.table import Table, read_table
from voxtide.readers.trajectory import DEFAULT_PERIOD_NS, poses_in, require_one_time

LOOKS_FOR = "a KITTI odometry or SemanticKITTI sequence: calib.txt, with velodyne/ or image_2/"


def find(path: Path, options: ReadOptions) -> list[Source]:
    """Return the sequence at `path`, if it is one.

    One that has lost its calib.txt still is: as a plain folder, the camera's poses would be
    taken for the LiDAR's.
    """
    has_calibration = files.find(path, "calib.txt")
    has_scans = files.find(path, "velodyne") and (
        has_calibration or path.resolve().parent.name.lower() == "sequences"
    )
    has_pictures = has_calibration and any(files.find(path, f"image_{i}") for i in rig.CAMERA_ORDER)
    if has_scans or (has_pictures and not (layout.find_rig(path) or layout.scan_groups(path))):
        return [Source(str(path), partial(KittiOdometryLog, path))]
    return []


class KittiOdometryLog(LogWithPictures):
    """One sequence. Its scans are already motion compensated."""

    format = "KITTI odometry"
    ground_z_m = -rig.LIDAR_HEIGHT_M
    credit = rig.CREDIT

    def __init__(self, sequence: Path) -> None:
        self.name = sequence.resolve().name
        self._scans, self.has_lidar = rig.find_frames(
            files.locate(sequence, "velodyne"),
            (files.locate(sequence, f"image_{i}") for i in rig.CAMERA_ORDER),
        )
        self._numbers = list(self._scans)
        calibration = rig.Calibration(files.locate(sequence, "calib.txt"))
        cam0_from_lidar = calibration.pose(Tr=4)
        first_from_cam0 = poses_in(self._covering(read_table(_find_poses(sequence))))
        self._world_from_lidar = invert(cam0_from_lidar) @ first_from_cam0 @ cam0_from_lidar
        self._times_ns = self._read_times_ns(sequence)
        self._cameras = _find_cameras(sequence, calibration, cam0_from_lidar)
        self._labels = files.numbered_files(files.locate(sequence, "labels"), [".label"])
        if self._labels:
            self.format, self.class_names = "SemanticKITTI", semantic_kitti.CLASS_NAMES
            self.credit = f"{semantic_kitti.CREDIT}; {rig.CREDIT}"

    def __len__(self) -> int:
        return len(self._numbers)

    def ego_pose(self, index: int) -> F64:
        return np.array(self._world_from_lidar[self._numbers[index]])

    def pictures(self, index: int) -> Frame:
        number = self._numbers[index]
        pose, timestamp_ns = self.ego_pose(index), int(self._times_ns[number])
        cameras = [c.at(number, pose, timestamp_ns) for c in self._cameras if number in c.images]
        return Frame(timestamp_ns, pose, (), tuple(cameras), token=f"{number:06d}")

    def _read(self, index: int) -> Frame:
        number, frame = self._numbers[index], self.pictures(index)
        if not self.has_lidar:
            return frame
        pose, timestamp_ns = self.ego_pose(index), frame.timestamp_ns
        points, intensity = split_rows(read_bin(self._scans[number]))
        classes = moving = None
        if number in self._labels:
            classes, moving = semantic_kitti.read_labels(self._labels[number], len(points))
        on_body = rig.on_car(points, self._speed_mps(number))
        sweep = Sweep(points, pose, timestamp_ns, "velodyne", intensity, classes, moving, on_body)
        return replace(frame, sweeps=(sweep,))

    def _speed_mps(self, number: int) -> float:
        last = min(len(self._world_from_lidar), len(self._times_ns)) - 1
        before, after = max(number - 1, 0), min(number + 1, last)
        step_m = self._world_from_lidar[after, :3, 3] - self._world_from_lidar[before, :3, 3]
        step_s = max(self._times_ns[after] - self._times_ns[before], 1) / 1e9
        return float(step_m @ self._world_from_lidar[number, :3, 0] / step_s)

    def _read_times_ns(self, sequence: Path) -> I64:
        if path := files.find(sequence, "times.txt"):
            times = self._covering(require_one_time(read_table(path)))
            return Stamps(times.column(0), times.where, "s").rising_ns()
        return np.arange(len(self._world_from_lidar), dtype=np.int64) * DEFAULT_PERIOD_NS

    def _covering(self, table: Table) -> Table:
        """Return a table, after checking that it has a row for every scan's number."""
        last = self._numbers[-1]
        if len(table.lines) <= last:
            raise VoxtideError(
                f"{table.path} ends at line {table.lines[-1]} after {len(table.lines)} rows, but "
                f"{self._scans[last].name} needs row {last + 1}. Restore the whole file."
            )
        return table


def _find_poses(sequence: Path) -> Path:
    if path := files.find(sequence, "poses.txt"):
        return path
    whole = sequence.resolve()
    path = files.locate(whole.parent.parent, "poses", f"{whole.name.lower()}.txt")
    if not path.exists():
        raise VoxtideError(
            f"{sequence} has no poses: neither poses.txt nor {path} exists. KITTI gives them for "
            "sequences 00 to 10, and SemanticKITTI for all."
        )
    return path


def _find_cameras(
    sequence: Path, calibration: rig.Calibration, cam0_from_lidar: F64
) -> list[rig.CameraTrack]:
    return [
        rig.CameraTrack.of(f"image_{i}", images, calibration.projection(f"P{i}"), cam0_from_lidar)
        for i in rig.CAMERA_ORDER
        if (images := rig.find_images(files.locate(sequence, f"image_{i}")))
    ]
