"""One frame's file, on disk or inside a zip."""

import os
import zipfile
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from voxtide.core.arrays import Array
from voxtide.core.errors import VoxtideError
from voxtide.core.memory import require_memory
from voxtide.store.npz import DAMAGE, read_npy, read_npz

_TOKEN_LENGTH = 32
_UNREADABLE: tuple[type[Exception], ...] = (*DAMAGE, OSError)  # a damaged offset fails to seek
UNNAMED = "arr_0"
"""NumPy's key for an array saved with no name. An `.npy` is read under it too."""


@dataclass(frozen=True, slots=True)
class Entry:
    """Where one frame is, and what its data set calls it."""

    scene: str
    """Empty where the layout does not say."""
    name: str
    """The sample token, the frame's number as it is written, or the LiDAR file's stem."""
    path: Path
    """Inside a zip, the zip's path followed by the member's."""
    archive: Path | None = None

    @property
    def number(self) -> int | None:
        """The frame's number, if that is its name."""
        return int(self.name) if is_number(self.name) else None

    def arrays(self, names: Collection[str]) -> dict[str, Array]:
        """Read those of `names` that the file holds."""
        content = self.content() if self.archive else None
        if self.path.suffix.lower() == ".npy":
            return {UNNAMED: read_npy(self.path, content)}
        return read_npz(self.path, names, content)

    def beside(self, suffix: str) -> "Entry":
        """Return the file of the same stem with another suffix."""
        return Entry(self.scene, self.name, self.path.with_suffix(suffix), self.archive)

    def size_bytes(self) -> int | None:
        """Return the file's size, or None if there is no such file."""
        if self.archive is None:
            return self.path.stat().st_size if self.path.is_file() else None
        member = open_zip(self.archive).NameToInfo.get(self._member(self.archive))
        return member.file_size if member else None

    def content(self) -> bytes:
        """Read the whole file."""
        size_bytes = self.size_bytes() or 0
        require_memory(size_bytes, f"Reading {self.path}", "Write it again on a smaller grid.")
        if self.archive is None:
            return self.path.read_bytes()
        try:
            with open_zip(self.archive).open(self._member(self.archive)) as file:
                content = file.read(size_bytes)
            if not content:
                raise EOFError("it is empty")
        except _UNREADABLE as error:
            raise VoxtideError(f"{self.path} is damaged ({error}). Zip it again.") from error
        return content

    def _member(self, archive: Path) -> str:
        return self.path.relative_to(archive).as_posix()


def is_number(name: str) -> bool:
    """Whether a scene's or frame's name is a number. A token may be all digits too."""
    return name.isdecimal() and len(name) < _TOKEN_LENGTH


def open_zip(path: Path) -> zipfile.ZipFile:
    """Return a zip that stays open, since listing it takes longer than reading a frame."""
    status = path.stat()
    try:
        return _open_zip(path, (os.getpid(), status.st_mtime_ns, status.st_size))
    except DAMAGE as error:
        raise VoxtideError(f"{path} is damaged or is no zip ({error}). Zip it again.") from error


@lru_cache(maxsize=4)
def _open_zip(path: Path, version: tuple[int, ...]) -> zipfile.ZipFile:
    """`version` keeps a forked process off its parent's file position, and notices a new file."""
    return zipfile.ZipFile(path)
