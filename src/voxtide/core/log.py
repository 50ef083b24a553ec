"""A lazy sequence of frames."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Literal, overload

from voxtide.core.arrays import F64
from voxtide.core.frame import Frame


class Log(Sequence[Frame]):
    """Frames in time order, each read when it is asked for. Safe to read from several threads."""

    name: str
    format: str
    class_names: tuple[str, ...] = ()
    """What `Sweep.classes` indexes."""
    ground_z_m: float | None = None
    """The road's height in the ego frame, where the format tells it."""
    credit: str = ""
    """Whom to name on a picture made from this log."""
    pose_source: Literal["given", "planar", "missing", "levelled", "refined", "estimated"] = "given"
    """Planar poses have no true height. Where they are missing, each ego pose is the identity."""
    notes: tuple[str, ...] = ()
    """What the user should know about how the log was read, one sentence each."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _read(self, index: int) -> Frame:
        """Return the frame at 0 <= index < len(self)."""

    def ego_pose(self, index: int) -> F64:
        """Return a frame's `world_from_ego`. Overridden where it needs no scan read."""
        return self[index].world_from_ego

    @overload
    def __getitem__(self, index: int) -> Frame: ...

    @overload
    def __getitem__(self, index: slice) -> "Log": ...

    def __getitem__(self, index: int | slice) -> "Frame | Log":
        if isinstance(index, slice):
            return _Slice(self, range(len(self))[index])
        if not -len(self) <= index < len(self):
            raise IndexError(f"{self.name} has {len(self)} frames, so there is no frame {index}")
        return self._read(int(index) % len(self))

    def __iter__(self) -> Iterator[Frame]:
        return map(self._read, range(len(self)))

    def _describe_as(self, log: "Log") -> None:
        """Take on the description of a log that this one wraps."""
        self.name, self.format, self.credit = log.name, log.format, log.credit
        self.class_names, self.ground_z_m = log.class_names, log.ground_z_m
        self.pose_source, self.notes = log.pose_source, log.notes

    def __repr__(self) -> str:
        return f"<{self.format} log {self.name!r}, {len(self)} frames>"


class _Slice(Log):
    def __init__(self, log: Log, indices: range) -> None:
        self._log, self._indices = log, indices
        self._describe_as(log)

    def __len__(self) -> int:
        return len(self._indices)

    def _read(self, index: int) -> Frame:
        return self._log[self._indices[index]]

    def ego_pose(self, index: int) -> F64:
        return self._log.ego_pose(self._indices[index])
