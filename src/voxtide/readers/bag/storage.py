"""What the three containers have in common: an index of their messages.

rosbags reads a bag from end to end. Going straight to one message, or to its first few bytes,
needs each message's place in its file, which is what the containers here add.
"""

import sqlite3
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from rosbags.rosbag1 import ReaderError

from voxtide.core.arrays import I64
from voxtide.core.errors import VoxtideError
from voxtide.readers.bag.chunks import zstd
from voxtide.readers.files import reading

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


@contextmanager
def repairable(path: Path, remedy: str) -> Iterator[None]:
    """Turn what a damaged file makes its parsers raise into a message."""
    with reading(path):
        try:
            yield
        except VoxtideError:
            raise
        except (*_DAMAGE, LookupError, TypeError, ValueError, OverflowError, OSError) as error:
            if isinstance(error, OSError) and error.errno:
                raise
            cause = str(error).rstrip(".")
            raise VoxtideError(
                f"{path} is cut short, unindexed or damaged ({cause}). {remedy}"
            ) from None
