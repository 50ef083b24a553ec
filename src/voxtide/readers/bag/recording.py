"""A bag's files as one set of topics, with any message a lookup away."""

import shutil
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.serde import SerdeError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from voxtide.core.arrays import I64
from voxtide.core.errors import VoxtideError
from voxtide.readers import files
from voxtide.readers.bag import messages
from voxtide.readers.bag.chunks import MAX_BYTES, ChunkCache, zstd
from voxtide.readers.bag.db3 import Db3File
from voxtide.readers.bag.mcap import McapFile
from voxtide.readers.bag.ros1 import Ros1File
from voxtide.readers.bag.storage import Storage, repairable

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_BATCH = 10_000
_MAX_METADATA_MB = 4
_SPARE_BYTES = 16_000_000


@dataclass(frozen=True, eq=False)
class Topic:
    """A topic's messages, in order of receipt."""

    name: str
    type: str
    ros1: bool
    received_ns: I64
    places: I64
    """(N, 3): the file, and the two numbers that find the message in it."""

    def __len__(self) -> int:
        return len(self.received_ns)

    def __str__(self) -> str:
        return f"{self.name} ({self.type}, {len(self)} message{'s' * (len(self) != 1)})"


class Recording:
    """The topics that have messages. Safe to read from several threads."""

    def __init__(self, path: Path, parts: list[Path]) -> None:
        self.path = path
        metadata = files.find(path, "metadata.yaml")
        if metadata and metadata.stat().st_size:  # a full disk leaves it empty
            parts = _listed_parts(metadata, parts)
        cache = ChunkCache()
        self._files = [_storage(self._unpacked(part), part, cache) for part in parts]
        pieces: dict[tuple[str, str, bool], list[I64]] = defaultdict(list)
        for number, storage in enumerate(self._files):
            for channel in storage.channels():
                key = "/" + channel.topic.lstrip("/"), messages.type_name(channel.type)
                pieces[*key, channel.ros1].append(np.insert(channel.index, 1, number, axis=1))
        self.topics: list[Topic] = []
        for description in sorted(pieces):
            rows = np.concatenate(pieces.pop(description))
            if len(rows := rows[np.argsort(rows[:, 0], kind="stable")]):
                self.topics.append(Topic(*description, rows[:, 0], rows[:, 1:]))

    def of_type(self, *types: str) -> list[Topic]:
        """Return the topics that carry any of these types."""
        return [topic for topic in self.topics if topic.type in types]

    def message(self, topic: Topic, row: int) -> Any:
        """Return one deserialised message."""
        number, *place = topic.places[row].tolist()
        (data,) = self._files[number].read([(*place, MAX_BYTES)])
        return self._decode(topic, row, data, whole=True)

    def scan(self, whole: Mapping[Topic, bool]) -> Iterator[tuple[Topic, int, Any]]:
        """Yield (topic, row, message), or only the `Header` where `whole[topic]` is false.

        They come in the files' order, so each chunk is unpacked once.
        """
        topics = list(whole)
        rows = np.concatenate([_requests(topic, i, whole[topic]) for i, topic in enumerate(topics)])
        rows = rows[np.lexsort(rows[:, 2::-1].T)]
        cuts = np.union1d(np.flatnonzero(np.diff(rows[:, 0])) + 1, np.arange(0, len(rows), _BATCH))
        for batch in np.split(rows, cuts[1:]):
            storage, requests = self._files[batch[0, 0]], batch[:, 1:4].tolist()
            found = zip(requests, batch[:, 4:].tolist(), storage.read(requests), strict=True)
            for (*place, limit), (number, row), data in found:
                if len(data) == limit and data.startswith(_ZSTD_MAGIC):
                    (data,) = storage.read([(*place, MAX_BYTES)])
                topic = topics[number]
                yield topic, row, self._decode(topic, row, data, whole=whole[topic])

    def name_of(self, topic: Topic, row: int) -> str:
        """Return what an error calls a message."""
        return f"{self.path}, message {row} of {topic.name},"

    def _decode(self, topic: Topic, row: int, data: bytes, *, whole: bool) -> Any:
        try:
            if not topic.ros1 and data.startswith(_ZSTD_MAGIC):  # CDR starts with a zero
                data = zstd.ZstdDecompressor().decompress(data, MAX_BYTES)
            if whole:
                return messages.deserialise(data, topic.type, ros1=topic.ros1)
            return messages.peek_header(data, ros1=topic.ros1)
        except (SerdeError, zstd.ZstdError, *messages.MALFORMED):
            raise VoxtideError(
                f"{self.name_of(topic, row)} is not a sound {topic.type}. Copy the bag again, or "
                "filter that message out."
            ) from None

    def _unpacked(self, part: Path) -> Path:
        """Return a file that can be read at any place, which one packed whole cannot."""
        if part.suffix.lower() != ".zstd":
            return part
        folder = Path(tempfile.mkdtemp(prefix="voxtide-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        with (
            repairable(part, "Copy it again."),
            zstd.open(part) as packed,
            (folder / part.stem).open("wb") as unpacked,
        ):
            while piece := packed.read(2**20):
                if shutil.disk_usage(folder).free < _SPARE_BYTES:
                    raise VoxtideError(
                        f"{part} is packed whole, and {folder.parent} has no room to unpack it. "
                        "Set TMPDIR to a folder on a larger disk, or unpack it with `zstd -d`."
                    )
                unpacked.write(piece)
        return folder / part.stem


def _requests(topic: Topic, number: int, whole: bool) -> I64:
    """Return (N, 6) rows: a place, the most bytes wanted, `number` and the message's row."""
    limit, rows = MAX_BYTES if whole else messages.HEADER_BYTES, np.arange(len(topic))
    return np.column_stack([topic.places, np.tile((limit, number), (len(topic), 1)), rows])


def _storage(path: Path, given: Path, cache: ChunkCache) -> Storage:
    if path.suffix.lower() == ".db3":
        return Db3File(path, given)
    if path.suffix.lower() == ".mcap":
        return McapFile(path, given, cache)
    return Ros1File(path, cache)


def _listed_parts(metadata: Path, present: list[Path]) -> list[Path]:
    """Return the files that metadata.yaml lists, whether or not they were unpacked by hand."""
    remedy = "Restore it, or delete metadata.yaml and run `ros2 bag reindex`."
    text = files.read_text(metadata, _MAX_METADATA_MB)
    try:
        described = YAML(typ="safe").load(text)["rosbag2_bagfile_information"]
        names = [Path(name).name.removesuffix(".zstd") for name in described["relative_file_paths"]]
    except (YAMLError, KeyError, TypeError, ValueError, RecursionError):
        raise VoxtideError(f"{metadata} does not list the bag's files. {remedy}") from None
    by_name = {part.name.removesuffix(".zstd"): part for part in reversed(present)}
    if missing := [name for name in names if name not in by_name]:
        raise VoxtideError(f"{metadata} lists {missing[0]}, which is missing. {remedy}")
    return [by_name[name] for name in names]
