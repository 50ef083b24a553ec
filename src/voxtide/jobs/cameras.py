"""Find the camera picture that goes with a stored frame."""

from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Camera, Frame
from voxtide.core.log import Log
from voxtide.core.occupancy import Occupancy
from voxtide.core.poses import invert
from voxtide.jobs.options import from_record
from voxtide.readers import open_log
from voxtide.readers.search import find_logs
from voxtide.store.layout import POSES
from voxtide.store.meta import Meta

CameraFinder = Callable[[int, Occupancy], Camera | None]
"""Takes a stored frame's number, and the frame."""


def camera_finder(meta: Meta, log_path: Path | None, name: str | None) -> CameraFinder:
    """Return a finder that fails aloud if a log or camera was asked for, and else does without."""
    if log_path is not None or name is not None:
        if log_path is None and not (meta.log_path and Path(meta.log_path).exists()):
            raise VoxtideError(
                f"Camera {name} needs the source log, which is not at hand. Give it with --log."
            )
        return partial(_camera, _reopen(log_path or Path(meta.log_path), meta), meta, name)
    if meta.log_path:
        with suppress(VoxtideError, OSError):
            return partial(_camera_if_any, _reopen(Path(meta.log_path), meta), meta)
    return lambda number, occupancy: None


def _reopen(path: Path, meta: Meta) -> Log:
    """Return the log as the run read it, but with the reader's own poses, which cost nothing."""
    path, read = path.expanduser(), from_record(meta.read_options)
    sources = [source for source in find_logs(path, read) if read.scene in (None, source.name)]
    return sources[0].open() if len(sources) == 1 else open_log(path, read)


def _camera_if_any(log: Log, meta: Meta, number: int, occupancy: Occupancy) -> Camera | None:
    with suppress(VoxtideError, OSError):
        return _camera(log, meta, None, number, occupancy)
    return None


def _camera(log: Log, meta: Meta, name: str | None, number: int, occupancy: Occupancy) -> Camera:
    frame = frame_at(log, number, occupancy.timestamp_ns)
    for camera in frame.cameras:
        if name in (None, camera.name):
            if POSES not in meta.files:
                return camera
            # The run replaced the reader's poses, and its grid sits on the ego.
            ego_from_camera = invert(frame.world_from_ego) @ camera.world_from_camera
            return replace(camera, world_from_camera=occupancy.world_from_grid @ ego_from_camera)
    names = ", ".join(camera.name for camera in frame.cameras)
    raise VoxtideError(
        f"{log.name} has no camera {name} at frame {number}. Choose one of: {names}."
        if frame.cameras
        else f"{log.name} has no camera picture at frame {number}. Leave out --camera and --log."
    )


def frame_at(log: Log, number: int, timestamp_ns: int) -> Frame:
    if number < len(log) and (frame := log[number]).timestamp_ns == timestamp_ns:
        return frame
    index = bisect_left(log, timestamp_ns, key=lambda frame: frame.timestamp_ns)
    if index < len(log) and (frame := log[index]).timestamp_ns == timestamp_ns:
        return frame
    raise VoxtideError(
        f"{log.name} has no frame at timestamp_ns {timestamp_ns}. "
        "Give --log the log that this result was made from."
    )
