"""A ROS 2 .db3 file."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path

import numpy as np

from voxtide.core.errors import VoxtideError
from voxtide.readers.bag.storage import Channel, repairable

_REMEDY = "Copy it again, or repair it with `sqlite3 IN .recover | sqlite3 OUT`."


class Db3File:
    """Messages by row. `given` is the user's file, which `path` may have been unpacked from."""

    def __init__(self, path: Path, given: Path) -> None:
        self._path, self._given = path, given

    def channels(self) -> list[Channel]:
        """Read the file's index."""
        journal = Path(f"{self._path}-wal")
        if journal.is_file() and journal.stat().st_size:
            raise VoxtideError(
                f"{self._path} was not closed, and some messages are only in {journal.name}. Stop "
                "the recorder, then run `sqlite3 FILE 'PRAGMA wal_checkpoint(TRUNCATE)'`."
            )
        with self._connect() as database:
            topics = database.execute("SELECT id, name, type FROM topics").fetchall()
            cursor = database.execute("SELECT topic_id, timestamp, id, 0 FROM messages")
            rows = np.fromiter(chain.from_iterable(cursor), np.int64).reshape(-1, 4)
        return [Channel(str(n), str(t), False, rows[rows[:, 0] == i, 1:]) for i, n, t in topics]

    def read(self, requests: Iterable[Sequence[int]]) -> Iterator[bytes]:
        """Yield the start of each message."""
        with self._connect() as database:
            for row, _, limit in requests:
                with database.blobopen("messages", "data", row, readonly=True) as blob:
                    data = blob.read(limit)
                yield data

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        address = f"{self._path.resolve().as_uri()}?immutable=1&mode=ro"  # leaves no lock file
        with (
            repairable(self._given, _REMEDY),
            closing(sqlite3.connect(address, uri=True)) as opened,
        ):
            yield opened
