"""An MCAP file of ROS 1 or ROS 2 messages, chunked or not (https://mcap.dev/spec)."""

import os
import struct
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from voxtide.readers.bag.chunks import Chunk, ChunkCache, read_exactly
from voxtide.readers.bag.storage import Channel, repairable

_REMEDY = "Copy it again, or repair it with `mcap recover IN -o OUT`."
_MAGIC = b"\x89MCAP0\r\n"
_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _MESSAGE_INDEX = 3, 4, 5, 6, 7
_RECORD = struct.Struct("<BQ")  # kind, size
_MESSAGE_HEAD = struct.Struct("<H4xQ8x")  # channel, time of receipt


class McapFile:
    """Messages by chunk and offset. Chunk 0 is the file itself. Errors name `given`."""

    def __init__(self, path: Path, given: Path, cache: ChunkCache) -> None:
        self._path, self._given, self._cache = path, given, cache
        self._chunks = [Chunk(0, 0, 0, "")]

    def channels(self) -> list[Channel]:
        """Read the file's index, and the inside of those chunks that it leaves out."""
        index = _Index(self._chunks)
        with repairable(self._given, _REMEDY), self._path.open("rb") as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise ValueError("it does not start as an MCAP file does")
            end = file.seek(-len(_MAGIC), os.SEEK_END)
            if file.read() != _MAGIC:
                raise EOFError("its end is missing")
            file.seek(len(_MAGIC))
            index.add_records(file, 0, 0, end)
            for number, chunk in enumerate(self._chunks[1:], 1):
                if number not in index.indexed or not index.is_described():
                    stream = self._cache.seek(file, chunk, 0)
                    index.add_records(stream, number, stream.tell(), stream.tell() + chunk.size)
            return index.channels()

    def read(self, requests: Iterable[Sequence[int]]) -> Iterator[bytes]:
        """Yield the start of each message."""
        with repairable(self._given, _REMEDY), self._path.open("rb") as file:
            for chunk, offset, limit in requests:
                stream = self._cache.seek(file, self._chunks[chunk], offset)
                kind, size = _RECORD.unpack_from(stream.read(_RECORD.size + _MESSAGE_HEAD.size))
                if kind != _MESSAGE:
                    raise ValueError("its index points at something other than a message")
                yield read_exactly(stream, min(size - _MESSAGE_HEAD.size, limit))


class _Index:
    """What the records seen so far say."""

    def __init__(self, chunks: list[Chunk]) -> None:
        self._chunks = chunks
        self._types = {0: "unknown"}
        self._channels: dict[int, tuple[int, str, str]] = {}
        self._rows: dict[int, array[int]] = defaultdict(lambda: array("q"))
        self.indexed: set[int] = set()

    def add_records(self, stream: BinaryIO, chunk: int, start: int, end: int) -> None:
        while (here := stream.tell()) < end:
            kind, size = _RECORD.unpack(stream.read(_RECORD.size))
            if (after := here + _RECORD.size + size) > end:
                raise EOFError("a record runs past the end")
            if kind == _MESSAGE and chunk not in self.indexed:
                channel, received_ns = _MESSAGE_HEAD.unpack(stream.read(_MESSAGE_HEAD.size))
                self._rows[channel].extend((received_ns, chunk, here - start))
            elif kind == _MESSAGE_INDEX:
                channel, length = struct.unpack("<HI", stream.read(6))
                for received_ns, offset in struct.iter_unpack("<QQ", read_exactly(stream, length)):
                    self._rows[channel].extend((received_ns, len(self._chunks) - 1, offset))
                self.indexed.add(len(self._chunks) - 1)
            elif kind == _CHUNK and chunk == 0:
                unpacked, checksum = struct.unpack("<16xQI", stream.read(28))
                compression, (length,) = _string(stream), struct.unpack("<Q", stream.read(8))
                self._chunks.append(Chunk(stream.tell(), length, unpacked, compression, checksum))
            elif kind == _SCHEMA:
                (schema,) = struct.unpack("<H", stream.read(2))
                self._types[schema] = _string(stream)
            elif kind == _CHANNEL:
                channel, schema = struct.unpack("<HH", stream.read(4))
                self._channels[channel] = (schema, _string(stream), _string(stream))
            stream.seek(after)

    def is_described(self) -> bool:
        """Return whether every message's topic and type are known: the summary is optional."""
        known = self._channels
        return all(key in known and known[key][0] in self._types for key in self._rows)

    def channels(self) -> list[Channel]:
        found = []
        for key, rows in self._rows.items():
            schema, topic, encoding = self._channels[key]
            kind = self._types[schema] + ("" if encoding in ("cdr", "ros1") else f" as {encoding}")
            found.append(Channel(topic, kind, encoding == "ros1", np.array(rows).reshape(-1, 3)))
        return found


def _string(stream: BinaryIO) -> str:
    return read_exactly(stream, struct.unpack("<I", stream.read(4))[0]).decode()
