"""Annotated boxes in a CSV."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from voxtide.core.arrays import F64, I64
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Box
from voxtide.readers.columns import Columns, read_columns
from voxtide.readers.folder.ego import EgoPath
from voxtide.readers.folder.matching import Timeline, key_of, rows_named
from voxtide.readers.sound import LARGEST_BOX_M
from voxtide.readers.stamps import times_in_names
from voxtide.readers.trajectory import poses_under, turned

_SIZE = ("length", "width", "height")
_EXAMPLE = "frame,track_id,category,x,y,z,length,width,height,yaw_rad"


class BoxFile:
    """Each frame's boxes. `ego_from_file` is None where they are given in the world frame."""

    def __init__(
        self, path: Path, ego_from_file: F64 | None, timeline: Timeline, ego: EgoPath
    ) -> None:
        self._ego_from_file, self._ego = ego_from_file, ego
        self._boxes: dict[int, list[tuple[Box, int]]] = {}
        columns = read_columns(path, {"x", "y", "z", *_SIZE}.__le__)
        if columns is None:
            raise VoxtideError(f"{path} has no header for boxes. Start it like {_EXAMPLE}.")
        if not columns.table.cells:
            return
        frames, times_ns = _place_rows(columns, timeline)
        boxes = _boxes_in(columns)
        late_ns = np.abs(times_ns - timeline.times_ns[frames])
        nearest: dict[tuple[int, str], int] = {}
        for row in np.argsort(late_ns, kind="stable").tolist():  # a fast track counts once a frame
            first = nearest.setdefault((int(frames[row]), boxes[row].track_id), row)
            if first != row and frames[row] >= 0 and times_ns[first] == times_ns[row]:
                raise VoxtideError(
                    f"{columns.table.where(row)} has the track and the frame of line "
                    f"{columns.table.lines[first]}. Give each object a track id of its own."
                )
        for row in sorted(nearest.values()):
            self._boxes.setdefault(int(frames[row]), []).append((boxes[row], int(times_ns[row])))

    def at(self, frame: int, frame_time_ns: int) -> tuple[Box, ...]:
        """Return a frame's boxes in the world frame."""
        boxes = []
        for box, time_ns in self._boxes.get(frame, ()):
            pose = box.world_from_box.copy()
            if self._ego_from_file is not None:
                when_ns = time_ns if self._ego.covers(time_ns) else frame_time_ns
                pose = self._ego.at(when_ns) @ self._ego_from_file @ pose
            boxes.append(Box(pose, box.size_m, box.category, box.track_id))
        return tuple(boxes)


def _boxes_in(columns: Columns) -> list[Box]:
    """Return a box for each row, in the file's own frame."""
    table, poses = columns.table, poses_under(columns)
    if poses is None and columns.has("heading"):
        poses = turned(columns, ["heading"])
        poses[:, :3, 3] = columns.lengths_m("x", "y", "z")
    if poses is None:
        raise VoxtideError(
            f"{table.path} does not say how its boxes are turned. Add a column yaw_rad or "
            "yaw_deg, or qx, qy, qz and qw."
        )
    sizes_m = columns.lengths_m(*_SIZE)
    for row in np.flatnonzero(((sizes_m <= 0) | (sizes_m > LARGEST_BOX_M)).any(axis=1)):
        raise VoxtideError(
            f"{table.where(row)}: a size is not above 0 and up to {LARGEST_BOX_M:g} m. Correct it."
        )
    blank = [""] * len(poses)
    categories = columns.text("category", "name") or blank
    tracks = columns.text("track", "id") or blank
    return [
        Box(poses[i], tuple(size_m), categories[i] or "others", tracks[i] or f"untracked {i}")
        for i, size_m in enumerate(sizes_m.tolist())
    ]


def _place_rows(columns: Columns, timeline: Timeline) -> tuple[I64, I64]:
    """Return each row's frame, or -1, and its time."""
    path, stamps = columns.table.path, columns.stamps()
    names = columns.text("frame")
    if names and (stamps is None or any(map(str.isdigit, names[0]))):  # not ROS's frame_id
        frames = _frames_named(names, timeline.scans)
    elif stamps:
        times_ns = stamps.times_ns()
        if (frames := timeline.nearest(times_ns)).max() < 0:
            raise timeline.other_clock(path, times_ns)
        return frames, times_ns
    elif names := columns.text("index"):
        frames = _frames_counted(names, len(timeline.scans))
    else:
        raise VoxtideError(f"{path} does not say when its boxes are. Add a column frame or time.")
    # A frame 0 with no scan of that name, and none past the count, shows that the column counts.
    may_count, is_none = str(len(timeline.scans)) not in map(key_of, names), frames.max() < 0
    for row in np.flatnonzero(frames < 0).tolist():
        is_count = may_count and key_of(names[row]) == "0"
        if is_none or is_count or not any(map(str.isdigit, names[row])):
            raise VoxtideError(
                f"{columns.table.where(row)}: {names[row][:60]!r} is none of the scans, such as "
                f"{timeline.scans[0].name}. Give scans' names under frame, or count from 0 under "
                "index."
            )
    return frames, timeline.times_ns[frames]


def _frames_named(names: list[str], scans: Sequence[Path]) -> I64:
    keys = list(map(key_of, names))
    distinct = list(dict.fromkeys(keys))
    rows = rows_named(scans, distinct)
    frames = {distinct[row]: frame for frame, row in enumerate(rows) if row is not None}
    if not frames and times_in_names(scans) is not None:
        return _frames_counted(names, len(scans))
    return np.array([frames.get(key, -1) for key in keys])


def _frames_counted(names: list[str], count: int) -> I64:
    frames = {str(frame): frame for frame in range(count)}
    return np.array([frames.get(key_of(name), -1) for name in names])
