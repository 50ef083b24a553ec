"""One scene as a log. Every sweep of the main LiDAR is a frame, and the world is the tables'."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.classes import OCC3D_CLASSES
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Body, Camera, Frame, Sweep
from voxtide.core.poses import invert
from voxtide.readers.images import read_image
from voxtide.readers.nearest import nearest
from voxtide.readers.nuscenes.boxes import Boxes
from voxtide.readers.nuscenes.lidarseg import PointLabels
from voxtide.readers.nuscenes.origins import Origins
from voxtide.readers.nuscenes.scan import read_scan
from voxtide.readers.nuscenes.tables import Capture, Channels, Tables, main_scans
from voxtide.readers.pictures import LogWithPictures
from voxtide.readers.returns import moved_returns, transform_nearby
from voxtide.readers.sound import as_intrinsics
from voxtide.readers.vehicles import RENAULT_ZOE, ford_fusion

_FLAT_M = 1e-6


class NuScenesLog(LogWithPictures):
    """A scene of nuScenes, Lyft or T4. Their scans are already free of the ego's motion."""

    def __init__(self, tables: Tables, scene_token: str) -> None:
        self._tables, self.name = tables, tables.scenes[scene_token].name
        lidars, cameras = tables.captures(scene_token, "lidar", "camera")
        self._scans, notes = self._downloaded(main_scans(lidars))
        first = self._scans[0]
        self.format, self.credit, self.ground_z_m, self._body = _dialect(tables, first)
        # A concatenated cloud already holds the other LiDARs' points.
        others = {name: scans for name, scans in lidars.items() if name != first.channel}
        self._more_scans = self._share_out({} if first.channel == "LIDAR_CONCAT" else others)
        self._pictures = _for_each(self._scans, cameras)
        every_scan = [scan for scans in lidars.values() for scan in scans]
        self._origins, self._labels = Origins(tables, every_scan), PointLabels(tables, every_scan)
        self._boxes = Boxes(tables, scene_token)
        self.class_names = OCC3D_CLASSES if self._labels.paths else ()
        self.notes = (*notes, *self._origins.notes(first), *self._labels.notes)
        if np.ptp([scan.world_from_ego[2, 3] for scan in self._scans]) < _FLAT_M:
            self.pose_source = "planar"

    def __len__(self) -> int:
        return len(self._scans)

    def ego_pose(self, index: int) -> F64:
        return self._scans[index].world_from_ego.copy()

    def _read(self, index: int) -> Frame:
        scan = self._scans[index]
        scans = (scan, *self._more_scans[index])
        sweeps = tuple(sweep for each in scans for sweep in self._sweeps(each))
        return replace(self.pictures(index), sweeps=sweeps, boxes=self._boxes.at(scan.row))

    def pictures(self, index: int) -> Frame:
        scan = self._scans[index]
        is_key = scan.row.is_key_frame
        return Frame(
            scan.timestamp_ns,
            scan.world_from_ego.copy(),
            (),
            tuple(filter(None, map(self._camera, self._pictures[index]))),
            (),
            is_key,
            (scan.row.sample_token or "") if is_key else "",
        )

    def _downloaded(self, scans: list[Capture]) -> tuple[list[Capture], list[str]]:
        """Return the scans, without the sweeps if the download has only key frames."""
        if not scans:
            raise VoxtideError(
                f"{self._tables.path('sample_data')} lists no LiDAR scan for {self.name}. "
                "Choose another scene, or restore the tables."
            )
        if not any(map(self._exists, scans)):
            raise VoxtideError(
                f"No scan of {self.name} is there, such as "
                f"{self._tables.file(scans[0].row.filename)}. Unpack the part of the download "
                "that holds this scene beside the tables' folder."
            )
        sweeps = [scan for scan in scans if not scan.row.is_key_frame]
        if not sweeps or any(map(self._exists, sweeps)):
            return scans, []
        note = f"Only key frames are read: the {len(sweeps):,} sweeps between them are absent."
        return [scan for scan in scans if scan.row.is_key_frame], [note]

    def _exists(self, capture: Capture) -> bool:
        return self._tables.file(capture.row.filename).exists()

    def _share_out(self, lidars: Channels) -> list[list[Capture]]:
        """Return the other LiDARs' scans for each frame. None is given to two frames."""
        shares, taken = _for_each(self._scans, lidars), set()
        for _, share in sorted(
            zip(self._scans, shares, strict=True), key=lambda pair: not pair[0].row.is_key_frame
        ):
            share[:] = [scan for scan in share if scan not in taken]
            taken.update(share)
        return shares

    def _sweeps(self, scan: Capture) -> Iterator[Sweep]:
        info = self._origins.info(scan)
        cloud = read_scan(self._tables.file(scan.row.filename), info.num_pts_feats)
        points_ego = transform_nearby(scan.ego_from_sensor, cloud.points)
        classes, on_body = None, self._body.contains(points_ego)
        if labels := self._labels.read(scan, len(points_ego)):
            classes, on_body = labels[0], on_body | labels[1]
        for part in self._origins.split(scan, info, len(points_ego)):
            points = cloud.points[part.rows]
            if part.ego_from_sensor is not scan.ego_from_sensor:
                points = moved_returns(invert(part.ego_from_sensor) @ scan.ego_from_sensor, points)
            yield Sweep(
                np.ascontiguousarray(points, np.float32),
                scan.world_from_ego @ part.ego_from_sensor,
                scan.timestamp_ns,
                part.sensor,
                None if cloud.intensity is None else cloud.intensity[part.rows],
                None if classes is None else classes[part.rows],
                on_body=on_body[part.rows],
            )

    def _camera(self, picture: Capture) -> Camera | None:
        path, lens = self._tables.file(picture.row.filename), picture.calibration
        if not path.exists():  # LiDAR-only downloads are common
            return None
        name = f"{self._tables.path('calibrated_sensor')}: camera_intrinsic of {picture.channel}"
        if [len(row) for row in lens.camera_intrinsic or ()] != [3, 3, 3]:
            raise VoxtideError(f"{name} is not a 3x3 matrix. Restore the table.")
        return Camera(
            picture.channel,
            picture.world_from_ego @ picture.ego_from_sensor,
            as_intrinsics(lens.camera_intrinsic or (), name),
            picture.timestamp_ns,
            partial(read_image, path),
            np.array(lens.camera_distortion) if any(lens.camera_distortion or ()) else None,
        )


def _dialect(tables: Tables, scan: Capture) -> tuple[str, str, float | None, Body]:
    """Return a data set's format, credit, road height and vehicle."""
    folder = scan.row.filename.partition("/")[0]
    if folder == "data" or tables.version == "annotation":
        return "T4", "", 0.0, RENAULT_ZOE  # a format for anyone's data, so there is none to name
    if folder.endswith("lidar"):
        return "Lyft", "Lyft Level 5 (CC BY-NC-SA 4.0): Kesten et al.", None, ford_fusion(0.0)
    return "nuScenes", "nuScenes (CC BY-NC-SA 4.0): Caesar et al., Motional", 0.0, RENAULT_ZOE


def _for_each(scans: list[Capture], channels: Channels) -> list[list[Capture]]:
    """Return each scan's capture from each channel: its sample's, or else the nearest in time."""
    chosen: list[list[Capture]] = [[] for _ in scans]
    for captures in channels.values():
        times_ns = [capture.timestamp_ns for capture in captures]
        keys = {c.row.sample_token: c for c in captures if c.row.is_key_frame}
        for scan, share in zip(scans, chosen, strict=True):
            if scan.row.is_key_frame and scan.row.sample_token in keys:
                share.append(keys[scan.row.sample_token])
            elif (index := nearest(times_ns, scan.timestamp_ns)) is not None:
                share.append(captures[index])
    return chosen
