"""One version's tables, joined a scene at a time. Nothing here reads a scan or a picture."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.readers.files import require_name
from voxtide.readers.nuscenes import records
from voxtide.readers.nuscenes.records import Calibration, Record, SampleData, Sensor, poses_of
from voxtide.readers.nuscenes.rows import Row, read_rows, select_rows

Keyed = TypeVar("Keyed", bound=Record)


@dataclass(frozen=True, eq=False)
class Capture:
    """One sensor file, and where its sensor was."""

    row: SampleData
    calibration: Calibration
    channel: str
    timestamp_ns: int
    world_from_ego: F64
    ego_from_sensor: F64


Channels = dict[str, list[Capture]]
"""Each channel's captures, in time order."""


class Tables:
    """A table folder. Only the first scene asked for in a process pays for a pass over it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        absolute = Path(os.path.normpath(folder.absolute()))  # a linked folder keeps its root
        self.root, self.version = absolute.parent, absolute.name
        self.scenes = self._by_token("scene", records.Scene)

    @cached_property
    def sensors(self) -> dict[str, Sensor]:
        return self._by_token("sensor", Sensor)

    @cached_property
    def calibrations(self) -> dict[str, Calibration]:
        return self._by_token("calibrated_sensor", Calibration)

    @cached_property
    def categories(self) -> dict[str, records.Category]:
        return self._by_token("category", records.Category) if self.has("category") else {}

    def path(self, table: str) -> Path:
        return self.folder / f"{table}.json"

    def has(self, table: str) -> bool:
        return self.path(table).exists()

    def file(self, filename: str) -> Path:
        """Return where a record's file is. Lyft's `lidar/` is `train_lidar/` by `train_data/`."""
        require_name(filename, self.folder)
        prefix, is_lyft, rest = self.version.rpartition("_data")
        if is_lyft and not rest and (path := self.root / f"{prefix}_{filename}").parent.is_dir():
            return path
        return self.root / filename

    def select(self, table: str, row_type: type[Row], key: str, of: Collection[str]) -> list[Row]:
        """Return the rows of a table whose field `key` is among `of`."""
        return select_rows(self.path(table), row_type, key, of) if of else []

    def samples(self, scene_token: str) -> list[records.Sample]:
        """Return a scene's key frames in time order. Links are not followed, as they may dangle."""
        samples = self.select("sample", records.Sample, "scene_token", [scene_token])
        return sorted(samples, key=lambda sample: sample.timestamp)

    def captures(self, scene_token: str, *modalities: str) -> list[Channels]:
        """Return a scene's captures for each modality, such as "lidar" and "camera"."""
        return self._captures(self._sample_data(scene_token), modalities)

    def _captures(self, rows: list[SampleData], modalities: Collection[str]) -> list[Channels]:
        used = []
        for row in rows:
            mount = self._follow(
                "calibrated_sensor", self.calibrations, row.calibrated_sensor_token
            )
            sensor = self._follow("sensor", self.sensors, mount.sensor_token)
            if sensor.modality in modalities:
                used.append((row, mount, sensor))
        tokens = {row.ego_pose_token for row, _, _ in used}
        poses = poses_of(self.select("ego_pose", records.Placed, "token", tokens))
        mounts = poses_of(list({mount.token: mount for _, mount, _ in used}.values()))
        found: dict[str, Channels] = {modality: defaultdict(list) for modality in modalities}
        for row, mount, sensor in used:
            pose = self._follow("ego_pose", poses, row.ego_pose_token)
            found[sensor.modality][sensor.channel].append(
                Capture(row, mount, sensor.channel, row.timestamp_ns, pose, mounts[mount.token])
            )
        return [dict(sorted(channels.items())) for channels in found.values()]

    def key_scans(self, scene_token: str) -> list[Capture]:
        """Return the main LiDAR's key frames: each has a sample token, an ego pose and a mount."""
        (lidars,) = self.captures(scene_token, "lidar")
        return [scan for scan in main_scans(lidars) if scan.row.is_key_frame]

    def key_scans_of(self, sample_tokens: Collection[str]) -> list[Capture]:
        """Return `key_scans` for the samples of any scenes, in time order and in one pass."""
        rows = self.select("sample_data", SampleData, "sample_token", sample_tokens)
        keys = [row for row in rows if row.is_key_frame and row.is_valid]
        (lidars,) = self._captures(sorted(keys, key=lambda row: row.timestamp), ["lidar"])
        return main_scans(lidars)

    def _sample_data(self, scene_token: str) -> list[SampleData]:
        samples = self.samples(scene_token)
        tokens = ["", *(sample.token for sample in samples)] if samples else []
        rows = self.select("sample_data", SampleData, "sample_token", tokens)
        if len(self.scenes) > 1 and samples:  # T4's sweeps name no sample, so time tells theirs
            first, last = samples[0].timestamp, samples[-1].timestamp
            rows = [row for row in rows if row.sample_token or first <= row.timestamp <= last]
        return sorted((row for row in rows if row.is_valid), key=lambda row: row.timestamp)

    def _by_token(self, table: str, row_type: type[Keyed]) -> dict[str, Keyed]:
        return {row.token: row for row in read_rows(self.path(table), row_type)}

    def _follow(self, table: str, rows: Mapping[str, Row], token: str) -> Row:
        if token not in rows:
            raise VoxtideError(
                f"{self.path(table)} has no row {token[:80]!r}, which another table points to. "
                "Use tables from one version of the data set."
            )
        return rows[token]


def main_scans(lidars: Channels) -> list[Capture]:
    """Return the captures of the LiDAR whose sweeps set the frames."""
    named = [lidars[name] for name in ("LIDAR_CONCAT", "LIDAR_TOP") if name in lidars]
    return named[0] if named else max(lidars.values(), key=len, default=[])
