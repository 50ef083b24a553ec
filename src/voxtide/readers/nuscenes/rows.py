"""Pick rows out of a JSON table of gigabytes, without holding it in memory.

A table is read in chunks that end between two rows. The first look at it keeps only a hash of
each row's key, so every later look, such as for another scene, decodes only the rows it wants.
"""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import msgspec
import numpy as np

from voxtide.core.arrays import Array
from voxtide.core.errors import VoxtideError
from voxtide.core.memory import require_memory
from voxtide.readers.files import reading

Row = TypeVar("Row")

_CHUNK_BYTES = 1 << 18  # small enough to stay in the processor's cache
_SEAM = re.compile(rb"\}\s*(,)\s*\{")
_SIEVE = 1 << 18
_BOM = b"\xef\xbb\xbf"
_REMEDY = "Restore the table from the download."
_RAW_ROWS = msgspec.json.Decoder(list[msgspec.Raw])


@dataclass(frozen=True)
class _Span:
    """Whole rows of a table, with the bracket or comma at each end."""

    start: int
    size: int
    comma_before: bool
    comma_after: bool

    def as_list(self, file: BinaryIO) -> bytearray:
        """Return the rows as a JSON list of their own."""
        text = _read(file, self.start, self.size)
        if self.comma_before:
            text[0] = ord("[")
        if self.comma_after:
            text[-1] = ord("]")
        return text


def read_rows(path: Path, row_type: type[Row]) -> list[Row]:
    """Return every row of a table."""
    decoder = msgspec.json.Decoder(list[row_type])  # type: ignore[valid-type]
    with _opened(path) as file:
        return [row for _, rows in _chunks(file, decoder) for row in rows]


def select_rows(path: Path, row_type: type[Row], key: str, values: Collection[str]) -> list[Row]:
    """Return the rows whose field `key` is one of `values`, in the table's order."""
    decode, values = msgspec.json.Decoder(row_type).decode, set(values)
    with _opened(path) as file:
        status = path.stat()
        chunks = _index(path.resolve(), key, status.st_size, status.st_mtime_ns)
        wanted, rows = np.sort(_hashes(values)), []
        # A sieve on the hashes' low bits spares nearly every row the search.
        sieve = np.zeros(_SIEVE, np.bool_)
        sieve[wanted % _SIEVE] = True
        for span, hashes in chunks:
            places = sieve.take(hashes % _SIEVE).nonzero()[0]
            found = wanted.take(wanted.searchsorted(hashes[places]), mode="clip")
            if len(places := places[found == hashes[places]]):
                raw = _RAW_ROWS.decode(span.as_list(file))
                rows += [decode(raw[place]) for place in places]
    return [row for row in rows if (getattr(row, key) or "") in values]


@lru_cache(maxsize=8)
def _index(path: Path, key: str, size: int, modified_ns: int) -> list[tuple[_Span, Array]]:
    """Return each chunk with its keys' hashes. The size and time make the cache see a change."""
    keyed = msgspec.defstruct("Keyed", [(key, str | None)], gc=False)
    decoder, get = msgspec.json.Decoder(list[keyed]), attrgetter(key)  # type: ignore[valid-type]
    with path.open("rb") as file:
        return [
            (span, _hashes([get(row) or "" for row in rows]))
            for span, rows in _chunks(file, decoder)
        ]


def _hashes(keys: Collection[str]) -> Array:
    return np.fromiter(map(hash, keys), np.int64, len(keys)).astype(np.uint32)


def _chunks(file: BinaryIO, decoder: msgspec.json.Decoder[Any]) -> Iterator[tuple[_Span, Any]]:
    """Yield each chunk with its rows.

    What looks like the seam between two rows may lie in a string or a nested list. The text
    before it is then not a whole list, so decoding fails and a longer chunk is tried.
    """
    first = start = len(_BOM) if file.read(len(_BOM)) == _BOM else 0
    end, reach = file.seek(0, os.SEEK_END), _CHUNK_BYTES
    while start + 2 * reach < end:
        if seam := _SEAM.search(_read(file, start + reach, reach // 16)):
            chunk = _Span(start, reach + seam.end(1), start > first, True)
            try:
                rows = decoder.decode(chunk.as_list(file))
            except msgspec.ValidationError:
                raise
            except msgspec.DecodeError:
                pass
            else:
                yield chunk, rows
                start, reach = start + reach + seam.start(1), _CHUNK_BYTES
                continue
        reach *= 2
        require_memory(reach * 4, f"A broken or oversized row of {file.name}", _REMEDY)
    chunk = _Span(start, end - start, start > first, False)
    yield chunk, decoder.decode(chunk.as_list(file))


def _read(file: BinaryIO, start: int, size: int) -> bytearray:
    text = bytearray(size)
    file.seek(start)
    file.readinto(text)  # type: ignore[attr-defined]
    return text


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    with reading(path), path.open("rb") as file:
        try:
            yield file
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            cause = re.sub(r" \(byte \d+\)|(?<=\$)\[\d+\]", "", str(error))  # counted in a chunk
            if cause.endswith("invalid character"):
                cause += ", as in NaN, Infinity or a comment"
            raise VoxtideError(
                f"{path} is not a whole table in UTF-8 JSON: {cause.rstrip('.')}. {_REMEDY}"
            ) from None
