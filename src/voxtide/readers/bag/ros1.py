"""A ROS 1 .bag file."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag1.reader import Header, Reader, RecordType, read_uint32

from voxtide.readers.bag.chunks import Chunk, ChunkCache, read_exactly
from voxtide.readers.bag.storage import Channel, repairable

_REMEDY = "Copy it again, or repair a copy with `rosbag reindex`."
_ENTRY = np.dtype([("sec", "<u4"), ("nsec", "<u4"), ("offset", "<u4")])


class _Index(Reader):
    """rosbags' reader, keeping the index packed rather than as an object for each message."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.places: list[Chunk] = []
        self.entries: dict[int, bytearray] = defaultdict(bytearray)
        self.runs: dict[int, list[tuple[int, int]]] = defaultdict(list)

    def read_chunk(self) -> Any:
        assert self.bio
        header, size = Header.read(self.bio, RecordType.CHUNK), read_uint32(self.bio)
        compression = header.get_string("compression").replace("none", "")
        self.places.append(Chunk(self.bio.tell(), size, header.get_uint32("size"), compression))
        self.bio.seek(size, 1)

    def read_index_data(self, pos: int, indexes: Any) -> None:
        assert self.bio
        connection = Header.read(self.bio, RecordType.IDXDATA).get_uint32("conn")
        entries = read_exactly(self.bio, read_uint32(self.bio))
        self.entries[connection] += entries
        self.runs[connection].append((len(self.places) - 1, len(entries) // _ENTRY.itemsize))


class Ros1File:
    """Messages by chunk and offset."""

    def __init__(self, path: Path, cache: ChunkCache) -> None:
        self._path, self._cache = path, cache
        self._chunks: list[Chunk] = []

    def channels(self) -> list[Channel]:
        """Read the file's index."""
        found = []
        with repairable(self._path, _REMEDY), _Index(self._path) as reader:
            self._chunks = reader.places
            for connection in reader.connections:
                entries = np.frombuffer(reader.entries[connection.id], _ENTRY)
                chunks, counts = np.array(reader.runs[connection.id], np.int64).reshape(-1, 2).T
                received_ns = entries["sec"].astype(np.int64) * 10**9 + entries["nsec"]
                index = np.column_stack([received_ns, chunks.repeat(counts), entries["offset"]])
                found.append(Channel(connection.topic, connection.msgtype, True, index))
        return found

    def read(self, requests: Iterable[Sequence[int]]) -> Iterator[bytes]:
        """Yield the start of each message."""
        with repairable(self._path, _REMEDY), self._path.open("rb") as file:
            for chunk, offset, limit in requests:
                stream = self._cache.seek(file, self._chunks[chunk], offset)
                while (kind := Header.read(stream).get_uint8("op")) == RecordType.CONNECTION:
                    stream.seek(read_uint32(stream), 1)
                if kind != RecordType.MSGDATA:
                    raise ValueError("its index points at something other than a message")
                yield read_exactly(stream, min(read_uint32(stream), limit))
