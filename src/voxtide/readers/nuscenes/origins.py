"""Where the rays of a cloud start. T4 stores the points of all its LiDARs in the ego frame."""

from dataclasses import dataclass

import msgspec

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.core.poses import make_pose
from voxtide.readers.files import read_text
from voxtide.readers.nuscenes.records import Calibration, CloudInfo, poses_of
from voxtide.readers.nuscenes.tables import Capture, Tables

_MIN_OFFSET_M = 0.1  # a mount nearer the ego's origin names a frame, not a sensor
_USUAL_ROOF_M = (1.0, 0.0, 2.0)


@dataclass(frozen=True, eq=False)
class Part:
    """The rows of a cloud that one LiDAR measured."""

    rows: slice
    sensor: str
    ego_from_sensor: F64


class Origins:
    """The mounts of a scene's LiDARs."""

    def __init__(self, tables: Tables, captures: list[Capture]) -> None:
        self._tables = tables
        known = [*tables.calibrations.values(), *(capture.calibration for capture in captures)]
        self._mounts = {c.sensor_token: c for c in known if _is_mount(c)}  # the scene's come last

    def info(self, scan: Capture) -> CloudInfo:
        """Return what a scan's info file says, which is nothing if it has none."""
        if not scan.row.info_filename:
            return CloudInfo()
        path = self._tables.file(scan.row.info_filename)
        try:
            return msgspec.json.decode(read_text(path), type=CloudInfo)
        except (msgspec.DecodeError, RecursionError) as error:
            raise VoxtideError(f"{path} cannot be read: {error}. Restore the file.") from None

    def split(self, scan: Capture, info: CloudInfo, points: int) -> list[Part]:
        """Return the parts of a cloud, in the order of its rows."""
        sources = sorted((s for s in info.sources if s.length), key=lambda s: s.idx_begin)
        if not sources:
            mount = scan.ego_from_sensor if _is_mount(scan.calibration) else self._guess()[0]
            return [Part(slice(0, points), scan.channel, mount)]
        ends = [source.idx_begin + source.length for source in sources]
        if [*(source.idx_begin for source in sources), points] != [0, *ends]:
            raise VoxtideError(
                f"The sources in {self._tables.file(scan.row.info_filename or '')} do not cover "
                f"the {points:,} points of {scan.row.filename} once each. Copy both again."
            )
        return [
            self._part(slice(source.idx_begin, end), source.sensor_token)
            for source, end in zip(sources, ends, strict=True)
        ]

    def notes(self, first: Capture) -> list[str]:
        """Return a note if the origins of a scene, judged by its first scan, are a guess."""
        sources = [source for source in self.info(first).sources if source.length]
        known = [source.sensor_token in self._mounts for source in sources]
        if all(known or [_is_mount(first.calibration)]):
            return []
        return [
            f"The tables do not place the LiDAR behind every point of {first.channel}, "
            f"so those rays start {self._guess()[1]}."
        ]

    def _part(self, rows: slice, sensor_token: str) -> Part:
        sensor, mount = self._tables.sensors.get(sensor_token), self._mounts.get(sensor_token)
        pose = poses_of([mount])[mount.token] if mount else self._guess()[0]
        return Part(rows, sensor.channel if sensor else sensor_token, pose)

    def _guess(self) -> tuple[F64, str]:
        """Return the likeliest mount of an unplaced LiDAR, and words for it."""
        mounts = [
            (self._mounts[sensor.token].translation, sensor.channel)
            for sensor in self._tables.sensors.values()
            if sensor.modality == "lidar" and sensor.token in self._mounts
        ]
        if not mounts:
            return make_pose(_USUAL_ROOF_M), f"on a usual roof, at {_USUAL_ROOF_M} m"
        position_m, channel = max(mounts, key=lambda mount: mount[0][2])
        return make_pose(position_m), f"at the highest LiDAR, {channel}"


def _is_mount(calibration: Calibration) -> bool:
    return max(map(abs, calibration.translation)) >= _MIN_OFFSET_M
