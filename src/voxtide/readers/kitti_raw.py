"""KITTI raw drives. The ego is the IMU, and the world is east, north, up from its first place."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Frame, Sweep
from voxtide.core.options import ReadOptions
from voxtide.core.poses import invert
from voxtide.readers import files
from voxtide.readers import kitti_rig as rig
from voxtide.readers.clouds.bin_scan import read_bin, split_rows
from voxtide.readers.kitti_oxts import Oxts
from voxtide.readers.kitti_tracklets import read_tracklets
from voxtide.readers.pictures import LogWithPictures
from voxtide.readers.source import Source

LOOKS_FOR = "a KITTI raw drive: oxts/, with velodyne_points/ or image_02/"
_STAMP = re.compile(r"(19|2[01])\d\d-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d{1,9})?")
_MAX_OFFSET_NS = 70_000_000  # more, and the lines belong to different frames


def find(path: Path, options: ReadOptions) -> list[Source]:
    """Return the drive at `path`, if it is one."""
    is_plain = files.find(path, "poses.txt") and not files.find(path, "oxts")
    has_pictures = files.find(path, "oxts") and any(
        files.find(path, f"image_0{i}") for i in rig.CAMERA_ORDER
    )
    if (files.find(path, "velodyne_points") or has_pictures) and not is_plain:
        return [Source(str(path), partial(KittiRawLog, path, options.deskew))]
    return []


class KittiRawLog(LogWithPictures):
    """One synced drive. A frame's time and pose are those of its OXTS record."""

    format = "KITTI raw"
    ground_z_m = -0.93
    credit = rig.CREDIT

    def __init__(self, drive: Path, deskew: bool) -> None:
        self.name, self._deskew = drive.resolve().name, deskew
        self._scans, self.has_lidar = rig.find_frames(
            files.locate(drive, "velodyne_points", "data"),
            (files.locate(drive, f"image_0{i}", "data") for i in rig.CAMERA_ORDER),
        )
        self._numbers = list(self._scans)
        self._records = _find_records(files.locate(drive, "oxts", "data"), self._scans)
        self._origin = Oxts.read(self._records[min(self._records)])
        self._times_ns, self._scan_times_ns = _frame_times_ns(drive, self._numbers, self.has_lidar)
        self._imu_from_lidar = invert(_calibration(drive, "imu_to_velo").pose(R=3, T=1))
        self._cameras = _find_cameras(drive)
        tracklets = files.find(drive, "tracklet_labels.xml")
        self._sightings = read_tracklets(tracklets) if tracklets else {}

    def __len__(self) -> int:
        return len(self._numbers)

    def ego_pose(self, index: int) -> F64:
        return Oxts.read(self._records[self._numbers[index]]).world_from_imu(self._origin)

    def pictures(self, index: int) -> Frame:
        return self._pictures(index, self.ego_pose(index))

    def _read(self, index: int) -> Frame:
        number = self._numbers[index]
        record = Oxts.read(self._records[number])
        frame = self._pictures(index, record.world_from_imu(self._origin))
        world_from_lidar = frame.world_from_ego @ self._imu_from_lidar
        boxes = tuple(seen.box(world_from_lidar) for seen in self._sightings.get(number, ()))
        sweeps = (self._sweep(index, record, world_from_lidar),) if self.has_lidar else ()
        return replace(frame, sweeps=sweeps, boxes=boxes)

    def _pictures(self, index: int, world_from_ego: F64) -> Frame:
        number, timestamp_ns = self._numbers[index], self._times_ns[index]
        world_from_lidar = world_from_ego @ self._imu_from_lidar
        cameras = tuple(
            track.at(number, world_from_lidar, times_ns.get(number, timestamp_ns))
            for track, times_ns in self._cameras
            if number in track.images
        )
        return Frame(timestamp_ns, world_from_ego, (), cameras, token=f"{number:06d}")

    def _sweep(self, index: int, record: Oxts, world_from_lidar: F64) -> Sweep:
        points, intensity = split_rows(read_bin(self._scans[self._numbers[index]]))
        on_body, timestamp_ns = rig.on_car(points), self._times_ns[index]
        if self._deskew:
            from voxtide.kernels.deskew import deskew  # Numba is slow to import

            forward_s = (self._scan_times_ns[index] - timestamp_ns) / 1e9
            deskew(points, *record.motion_of(self._imu_from_lidar), forward_s, rig.PERIOD_S)
        return Sweep(points, world_from_lidar, timestamp_ns, "velodyne", intensity, on_body=on_body)


def _find_records(folder: Path, scans: dict[int, Path]) -> dict[int, Path]:
    records = files.numbered_files(folder, [".txt"])
    for number in sorted(scans.keys() - records.keys()):
        raise VoxtideError(
            f"{folder / f'{number:010d}.txt'} is missing, so {scans[number].name} has no pose. "
            "Restore it, or remove the scan."
        )
    return records


def _calibration(drive: Path, name: str) -> rig.Calibration:
    name = f"calib_{name}.txt"
    for folder in (drive, drive.absolute().parent, drive.resolve().parent):
        if path := files.find(folder, name):
            return rig.Calibration(path)
    raise VoxtideError(
        f"{name} is not in {drive} or the folder above. Unpack that day's calibration there."
    )


def _find_cameras(drive: Path) -> list[tuple[rig.CameraTrack, dict[int, int]]]:
    """Return each camera that has pictures, with their times."""
    folders = {i: files.locate(drive, f"image_0{i}") for i in rig.CAMERA_ORDER}
    images = {i: rig.find_images(files.locate(folder, "data")) for i, folder in folders.items()}
    if not any(images.values()):
        return []
    lenses = _calibration(drive, "cam_to_cam")
    cam0_from_lidar = lenses.pose(R_rect_00=3) @ _calibration(drive, "velo_to_cam").pose(R=3, T=1)
    cameras = []
    for i in filter(images.get, folders):
        projection = lenses.projection(f"P_rect_0{i}")
        track = rig.CameraTrack.of(f"image_0{i}", images[i], projection, cam0_from_lidar)
        stamps = files.find(folders[i], "timestamps.txt")
        cameras.append((track, _read_stamps_ns(stamps) if stamps else {}))
    return cameras


def _frame_times_ns(
    drive: Path, numbers: list[int], has_lidar: bool
) -> tuple[list[int], list[int]]:
    """Return the time of each frame, and when its scan faced forward. Either fills the other."""
    paths = [files.locate(drive, name, "timestamps.txt") for name in ("oxts", "velodyne_points")]
    oxts = _read_stamps_ns(paths[0])
    scans = _read_stamps_ns(paths[1]) if has_lidar else {}
    oxts, scans = scans | oxts, oxts | scans
    for number in sorted(set(numbers) - oxts.keys()):
        raise VoxtideError(
            f"{paths[0]}, line {number + 1} has no time for scan {number}. Restore the file."
        )
    frames_ns, scans_ns = [oxts[n] for n in numbers], [scans[n] for n in numbers]
    if np.median(np.abs(np.subtract(frames_ns, scans_ns))) > _MAX_OFFSET_NS:
        raise VoxtideError(
            f"{paths[0]} and {paths[1]} disagree by a frame or more. Line n of each must be "
            "frame n: use the synced drive, and add or remove no lines."
        )
    for index in np.flatnonzero(np.diff(frames_ns) <= 0) + 1:
        raise VoxtideError(
            f"{paths[0]}, line {numbers[index] + 1}: the time is not after the last frame's. "
            "Restore the file."
        )
    return frames_ns, scans_ns


def _read_stamps_ns(path: Path) -> dict[int, int]:
    """Return the times, taken as UTC, by frame number. A blank line is a frame that was lost."""
    stamps_ns = {}
    for number, text in enumerate(map(str.strip, files.read_lines(path))):
        if not text:
            continue
        try:
            if not _STAMP.fullmatch(text):
                raise ValueError(text)
            stamps_ns[number] = int(np.datetime64(text, "ns").astype(np.int64))
        except ValueError:
            raise VoxtideError(
                f"{path}, line {number + 1}: {text[:40]!r} is not a time. Write it as "
                "2011-09-26 13:04:32.335337762."
            ) from None
    return stamps_ns
