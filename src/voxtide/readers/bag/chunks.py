"""Runs of records that were compressed together, unpacked no further than they are read.

A recorder closes a chunk once a cloud has overfilled it, so the poses and the cloud's header
usually lie in its first few kilobytes.
"""

import bz2
import os
import sys
from collections.abc import Callable
from functools import lru_cache
from threading import Lock
from typing import Any, BinaryIO, NamedTuple, cast

from isal.isal_zlib import crc32
from lz4.frame import LZ4FrameDecompressor  # type: ignore[import-untyped]

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

MAX_BYTES = 2**30
"""Of one message or one unpacked chunk."""
_FIRST_BYTES = 2**16
_KEPT_CHUNKS = 8  # a frame's clouds and pictures, for a few frames read at once
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "bz2": bz2.BZ2Decompressor,
    "lz4": LZ4FrameDecompressor,
    "zstd": zstd.ZstdDecompressor,
}


class Chunk(NamedTuple):
    """Where a run of records lies in a file."""

    start: int
    packed_size: int
    size: int
    compression: str
    checksum: int = 0
    """The CRC-32 of the records, if the recorder stored one."""


class ChunkCache:
    """The last few unpacked chunks of a bag. Threads that want the same one unpack it once."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._unpacked: Callable[[str, Chunk], _Unpacked]
        self._unpacked = lru_cache(_KEPT_CHUNKS)(lambda _name, chunk: _Unpacked(chunk))

    def seek(self, file: BinaryIO, chunk: Chunk, offset: int) -> BinaryIO:
        """Return a stream at `offset` in a chunk's records."""
        if not (chunk.compression or chunk.checksum):
            file.seek(chunk.start + offset)
            return file
        with self._lock:
            return cast(BinaryIO, _Stream(file, self._unpacked(file.name, chunk), offset))


def read_exactly(stream: BinaryIO, size: int) -> bytes:
    """Read as many bytes as a header claims, if there are that many."""
    here = stream.tell()
    end = stream.seek(0, os.SEEK_END)
    if not 0 <= size <= min(end - here, MAX_BYTES):
        raise EOFError(f"a record claims {size} bytes, which is past the end or over 1 GiB")
    stream.seek(here)
    return stream.read(size)


class _Unpacked:
    def __init__(self, chunk: Chunk) -> None:
        if chunk.size > MAX_BYTES:
            raise EOFError("a chunk claims to unpack to over 1 GiB")
        self.chunk, self._lock, self._data = chunk, Lock(), b""

    def up_to(self, file: BinaryIO, end: int) -> bytes:
        """Return at least the first `end` bytes: the chunk's start, or else all of it."""
        with self._lock:
            if len(self._data) < min(end, self.chunk.size):
                wanted = self.chunk.size if end > _FIRST_BYTES else _FIRST_BYTES
                self._data = _unpack(file, self.chunk, min(wanted, self.chunk.size))
            return self._data


def _unpack(file: BinaryIO, chunk: Chunk, size: int) -> bytes:
    # The start needs one whole block: 128 kB in zstd, and usually the whole chunk in bz2.
    is_whole = size == chunk.size
    is_start = not is_whole and chunk.packed_size > 3 * _FIRST_BYTES
    for packed_size in [3 * _FIRST_BYTES] * is_start + [chunk.packed_size]:
        file.seek(chunk.start)
        data = read_exactly(file, packed_size)
        if chunk.compression:  # asked for more, a decompressor goes on to its own checksum
            data = _DECOMPRESSORS[chunk.compression]().decompress(data, size + is_whole)
        if len(data) >= size:
            if len(data) >= chunk.size and chunk.checksum and chunk.checksum != crc32(data):
                raise EOFError("a chunk fails its checksum")
            return data
    raise EOFError("a chunk is shorter than it claims")


class _Stream:
    """As much of a file as the parsers use."""

    def __init__(self, file: BinaryIO, unpacked: _Unpacked, offset: int) -> None:
        self._file, self._unpacked, self._offset = file, unpacked, offset

    def tell(self) -> int:
        return self._offset

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._offset = (0, self._offset, self._unpacked.chunk.size)[whence] + offset
        return self._offset

    def read(self, size: int) -> bytes:
        start, self._offset = self._offset, self._offset + size
        return self._unpacked.up_to(self._file, self._offset)[start : self._offset]
