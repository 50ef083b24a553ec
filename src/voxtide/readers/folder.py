"""The plain folder log: scans, poses.txt and perhaps times.txt. The ego is the sensor."""

from functools import partial
from pathlib import Path
from threading import Lock

import numpy as np

from voxtide.core.arrays import F32, I64
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Frame, Sweep
from voxtide.core.log import Log
from voxtide.core.options import ReadOptions
from voxtide.readers import files
from voxtide.readers.clouds.bin_scan import read_bin, split_rows
from voxtide.readers.body import LearnedBody, learn_body
from voxtide.readers.source import Source
from voxtide.readers.table import Table, read_table
from voxtide.readers.trajectory import DEFAULT_PERIOD_NS, pose_times_ns, poses_in, read_times

LOOKS_FOR = "a plain folder: poses.txt, with .bin scans beside it or in one subfolder"
_SUFFIXES = (".bin",)


def find(path: Path, options: ReadOptions) -> list[Source]:
    """Return the log at `path`, if it has poses or scans."""
    has_poses = files.find(path, "poses.txt") is not None
    if has_poses or files.files_of_type(path, _SUFFIXES):
        return [Source(str(path), partial(FolderLog, path), doubtful=not has_poses)]
    return []


class FolderLog(Log):
    """Scans in natural order, each with its `world_from_sensor`."""

    format = "plain folder"

    def __init__(self, folder: Path) -> None:
        self.name = folder.resolve().name
        poses_path = _find_poses(folder)
        self._scans = _find_scans(folder)
        poses = read_table(poses_path)
        self._world_from_sensor = poses_in(poses)
        self._require_row_for_each_scan(poses, "pose")
        self._times_ns = self._read_times_ns(folder, poses)
        self._lock = Lock()
        self._usual_width = 4
        self._body: LearnedBody | None = None

    def __len__(self) -> int:
        return len(self._scans)

    def _read(self, index: int) -> Frame:
        body = self._learn_once()
        points, intensity = split_rows(read_bin(self._scans[index], self._usual_width))
        pose, timestamp_ns = self._world_from_sensor[index], int(self._times_ns[index])
        sweep = Sweep(
            points, pose.copy(), timestamp_ns, intensity=intensity, on_body=body.contains(points)
        )
        return Frame(timestamp_ns, pose.copy(), (sweep,))

    def _learn_once(self) -> LearnedBody:
        """Learn from a few scans what no file says: the usual row width and the ego's body."""
        with self._lock:
            if self._body is None:
                few = range(0, len(self), 1 + len(self) // 4)
                self._usual_width = max(map(self._rows_if_sound, few), key=len).shape[1]
                self._body = learn_body(
                    self._world_from_sensor, lambda i: split_rows(self._rows_if_sound(i))[0]
                )
            return self._body

    def _rows_if_sound(self, index: int) -> F32:
        try:
            return read_bin(self._scans[index], self._usual_width)
        except VoxtideError:  # reported when its own frame is read
            return np.empty((0, self._usual_width), np.float32)

    def _read_times_ns(self, folder: Path, poses: Table) -> I64:
        if path := files.find(folder, "times.txt"):
            times = read_times(path)
            self._require_row_for_each_scan(times, "time")
            return times.times_ns(0)
        times_ns = pose_times_ns(poses)
        if times_ns is None:
            return np.arange(len(self), dtype=np.int64) * DEFAULT_PERIOD_NS
        return times_ns

    def _require_row_for_each_scan(self, table: Table, what: str) -> None:
        if len(table.lines) != len(self):
            raise VoxtideError(
                f"{table.path} has {len(table.lines)} {what}s (lines {table.lines[0]} to "
                f"{table.lines[-1]}) but {self._scans[0].parent} has {len(self)} scans. "
                f"Give one {what} for each scan, in the order of their names."
            )


def _find_poses(folder: Path) -> Path:
    if path := files.find(folder, "poses.txt"):
        return path
    raise VoxtideError(
        f"{folder} has scans but no poses.txt. Give the folder that holds poses.txt, or write "
        "one there or in the folder above, with the sensor's pose for each scan."
    )


def _find_scans(folder: Path) -> list[Path]:
    places = [folder, *files.subfolders(folder)]
    found = [scans for place in places if (scans := files.files_of_type(place, _SUFFIXES))]
    if not found:
        raise VoxtideError(
            f"{folder} has poses.txt but no .bin scans. Put them beside it or in one subfolder."
        )
    if len(found) > 1:
        choices = files.listed([str(scans[0].parent) for scans in found])
        raise VoxtideError(f"{folder} has scans in several places. Keep only one of:{choices}")
    return found[0]
