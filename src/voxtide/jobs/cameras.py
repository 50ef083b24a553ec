"""Find the camera picture that goes with a stored frame."""

from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Camera, Frame
from voxtide.core.log import Log
from voxtide.jobs.options import from_record
from voxtide.readers import open_log
from voxtide.store.meta import Meta

CameraFinder = Callable[[int, int], Camera | None]
"""Takes a stored frame's number and `timestamp_ns`."""


def camera_finder(meta: Meta, log_path: Path | None, name: str | None) -> CameraFinder:
    """Return a finder that fails aloud if a log or camera was asked for, and else does without."""
    if log_path is not None or name is not None:
        if log_path is None and not (meta.log_path and Path(meta.log_path).exists()):
            raise VoxtideError(
                f"Camera {name} needs the source log, which is not at hand. Give it with --log."
            )
        log = open_log(log_path or Path(meta.log_path), from_record(meta.read_options))
        return lambda number, timestamp_ns: _camera(log, number, timestamp_ns, name)
    if meta.log_path:
        with suppress(VoxtideError, OSError):
            log = open_log(Path(meta.log_path), from_record(meta.read_options))
            return lambda number, timestamp_ns: _camera_if_any(log, number, timestamp_ns)
    return lambda number, timestamp_ns: None


def _camera_if_any(log: Log, number: int, timestamp_ns: int) -> Camera | None:
    with suppress(VoxtideError, OSError):
        return _camera(log, number, timestamp_ns, None)
    return None


def _camera(log: Log, number: int, timestamp_ns: int, name: str | None) -> Camera:
    cameras = _frame_at(log, number, timestamp_ns).cameras
    for camera in cameras:
        if name in (None, camera.name):
            return camera
    names = ", ".join(camera.name for camera in cameras)
    raise VoxtideError(
        f"{log.name} has no camera {name} at frame {number}. Choose one of: {names}."
        if cameras
        else f"{log.name} has no camera picture at frame {number}. Leave out --camera and --log."
    )


def _frame_at(log: Log, number: int, timestamp_ns: int) -> Frame:
    if number < len(log) and (frame := log[number]).timestamp_ns == timestamp_ns:
        return frame
    index = bisect_left(log, timestamp_ns, key=lambda frame: frame.timestamp_ns)
    if index < len(log) and (frame := log[index]).timestamp_ns == timestamp_ns:
        return frame
    raise VoxtideError(
        f"{log.name} has no frame at timestamp_ns {timestamp_ns}. "
        "Give --log the log that this result was made from."
    )
