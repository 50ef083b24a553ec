"""Clips on disk: a folder with one .npz for each frame, and an index that is written last."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from voxtide.core.arrays import F64, I64
from voxtide.core.errors import VoxtideError
from voxtide.learn.data.examples import Example
from voxtide.store.files import remove_scratch, write_whole
from voxtide.store.npz import encode_npz, read_npz

_INDEX = "clip.npz"
_FORMAT = 2


class Source(Protocol):
    """How to make one clip. It is sent to another process."""

    @property
    def name(self) -> str:
        """Return the name of its folder in the cache, from `keyed`."""

    def examples(self) -> Iterator[Example]:
        """Yield the examples in time order."""


def keyed(title: str, *causes: object) -> str:
    """Return a folder's name, which changes with anything that its examples depend on."""
    return f"{title}-{hashlib.sha256(repr((_FORMAT, causes)).encode()).hexdigest()[:12]}"


@dataclass(frozen=True, eq=False)
class Clip:
    """A cached run of frames."""

    folder: Path
    world_from_grid: F64
    """(frames, 4, 4)"""
    timestamps_ns: I64
    counts: I64
    """(256,) how many voxels have each target."""
    first: int = 0
    """The number in the folder of its first frame."""

    def __len__(self) -> int:
        return len(self.timestamps_ns)

    def read(self, frame: int, names: Collection[str]) -> Example:
        """Return those of a frame's arrays that are named, and that it has."""
        return read_npz(_frame_path(self.folder, self.first + frame), names)

    def part(self, start: int, stop: int) -> "Clip":
        """Return some of the frames, with their share of the counts."""
        poses, times_ns = self.world_from_grid[start:stop], self.timestamps_ns[start:stop]
        counts = self.counts * len(poses) // len(self)
        return Clip(self.folder, poses, times_ns, counts, self.first + start)


def is_cached(folder: Path) -> bool:
    """Return whether the folder holds a whole clip."""
    return (folder / _INDEX).is_file()


def open_clip(folder: Path) -> Clip:
    """Read a clip's index."""
    index = read_npz(folder / _INDEX, ("world_from_grid", "timestamps_ns", "counts"))
    return Clip(folder, index["world_from_grid"], index["timestamps_ns"], index["counts"])


def write_clip(folder: Path, examples: Iterable[Example]) -> Clip:
    """Store examples. Until the last is written, the folder does not count as a clip."""
    folder.mkdir(parents=True, exist_ok=True)
    remove_scratch(folder)
    poses, times_ns, counts = [], [], np.zeros(256, np.int64)
    for frame, example in enumerate(examples):
        write_whole(_frame_path(folder, frame), encode_npz(example))
        poses.append(example["world_from_grid"])
        times_ns.append(example["timestamp_ns"])
        if "target" in example:
            counts += np.bincount(example["target"].ravel(), minlength=256)
    if not poses:
        raise VoxtideError(f"The clip {folder.name} has no frames. Leave it out.")
    index = {"world_from_grid": np.array(poses), "timestamps_ns": np.array(times_ns)}
    write_whole(folder / _INDEX, encode_npz(index | {"counts": counts}))
    return open_clip(folder)


def _frame_path(folder: Path, frame: int) -> Path:
    return folder / f"{frame:06d}.npz"
