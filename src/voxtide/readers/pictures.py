"""A log as its cameras alone tell it."""

from abc import abstractmethod
from dataclasses import replace

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Frame
from voxtide.core.log import Log


class LogWithPictures(Log):
    """A log that can give a frame's cameras without opening a scan."""

    has_lidar = True
    """If not, the frames are the first camera's, and have no sweeps."""

    @abstractmethod
    def pictures(self, index: int) -> Frame:
        """Return the frame at 0 <= index < len(self), with no sweeps and no boxes."""


class PicturesOnly(Log):
    """Another log's pictures, masks and poses, without its scans, boxes and depth images."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._describe_as(log)

    def __len__(self) -> int:
        return len(self._log)

    def ego_pose(self, index: int) -> F64:
        return self._log.ego_pose(index)

    def _read(self, index: int) -> Frame:
        log = self._log
        frame = log.pictures(index) if isinstance(log, LogWithPictures) else log[index]
        cameras = tuple(replace(camera, depth=None) for camera in frame.cameras)
        return replace(frame, sweeps=(), cameras=cameras, boxes=())


def has_lidar(log: Log) -> bool:
    """Return False for a log that has only cameras."""
    return not isinstance(log, LogWithPictures) or log.has_lidar


def require_lidar(log: Log, what: str) -> None:
    """Raise if the log has only cameras. `what` is the subject of the message."""
    if not has_lidar(log):
        raise VoxtideError(
            f"{what} needs LiDAR scans, and {log.name} has only pictures. Add the scans, or run "
            "`voxtide fit`, which labels a log from its pictures and poses."
        )


def no_poses(log: Log) -> VoxtideError:
    """Return the error for pictures that nothing places."""
    return VoxtideError(
        f"{log.name} has no poses, and pictures alone do not give them in metres. Add the poses "
        "from the vehicle's odometry, as docs/logs.md describes."
    )
