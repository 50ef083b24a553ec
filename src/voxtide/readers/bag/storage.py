"""What the three containers have in common: an index of messages, and chunks to unpack.

rosbags reads a bag from end to end. Going straight to one message, or to its first few bytes,
needs each message's place in its file, which is what the containers here add.
"""

import bz2
import os
import sqlite3
import struct
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from threading import Lock
from typing import Any, BinaryIO, NamedTuple, Protocol

from lz4.frame import LZ4FrameDecompressor  # type: ignore[import-untyped]
from rosbags.rosbag1 import ReaderError

from voxtide.core.arrays import I64
from voxtide.core.errors import VoxtideError
from voxtide.readers.files import reading

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

MAX_BYTES = 2**30
"""Of one message or one unpacked chunk."""
_KEPT_CHUNKS = 8  # a frame's clouds and pictures, for a few frames read at once
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "bz2": bz2.BZ2Decompressor,
    "lz4": LZ4FrameDecompressor,
    "zstd": zstd.ZstdDecompressor,
}
# bz2 raises OSError, and lz4 RuntimeError.
_DAMAGE = (ReaderError, struct.error, sqlite3.Error, zstd.ZstdError, EOFError, RuntimeError)


@dataclass(frozen=True)
class Channel:
    """One publisher's messages in one file."""

    topic: str
    type: str
    ros1: bool
    """Whether they are serialised as in ROS 1 rather than as CDR."""
    index: I64
    """(N, 3): the time of receipt in ns, and two numbers that sort in the file's order."""


class Storage(Protocol):
    """One file of a bag. It holds nothing open, so any thread may read."""

    def channels(self) -> list[Channel]:
        """Read the file's index."""

    def read(self, requests: Iterable[Sequence[int]]) -> Iterator[bytes]:
        """Yield a message for each request: its two numbers, and the most bytes wanted."""


class Chunk(NamedTuple):
    """Where a run of records lies in a file."""

    start: int
    size: int
    compression: str


class ChunkCache:
    """The last few unpacked chunks of a bag. Threads that want the same one unpack it once."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._slot: Callable[[str, Chunk], tuple[Lock, list[bytes]]]
        self._slot = lru_cache(_KEPT_CHUNKS)(lambda _name, _chunk: (Lock(), []))

    def seek(self, file: BinaryIO, chunk: Chunk, offset: int) -> BinaryIO:
        """Return a stream at `offset` in a chunk's records."""
        if not chunk.compression:
            file.seek(chunk.start + offset)
            return file
        with self._lock:
            lock, unpacked = self._slot(file.name, chunk)
        with lock:
            if not unpacked:
                file.seek(chunk.start)
                unpacked.append(decompress(read_exactly(file, chunk.size), chunk.compression))
        stream = BytesIO(unpacked[0])
        stream.seek(offset)
        return stream


def decompress(data: bytes, compression: str) -> bytes:
    """Return a chunk's or a message's bytes."""
    decompressor = _DECOMPRESSORS[compression]()
    unpacked: bytes = decompressor.decompress(data, MAX_BYTES)
    if not decompressor.eof:
        raise EOFError("a compressed block is cut short, or unpacks to over 1 GiB")
    return unpacked


def read_exactly(stream: BinaryIO, size: int) -> bytes:
    """Read as many bytes as a header claims, if there are that many."""
    here = stream.tell()
    end = stream.seek(0, os.SEEK_END)
    if not 0 <= size <= min(end - here, MAX_BYTES):
        raise EOFError(f"a record claims {size} bytes, which is past the end or over 1 GiB")
    stream.seek(here)
    return stream.read(size)


@contextmanager
def repairable(path: Path, remedy: str) -> Iterator[None]:
    """Turn what a damaged file makes its parsers raise into a message."""
    with reading(path):
        try:
            yield
        except VoxtideError:
            raise
        except (*_DAMAGE, LookupError, ValueError, OverflowError, OSError) as error:
            if isinstance(error, OSError) and error.errno:
                raise
            cause = str(error).rstrip(".")
            raise VoxtideError(
                f"{path} is cut short, unindexed or damaged ({cause}). {remedy}"
            ) from None
