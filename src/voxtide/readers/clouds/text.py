"""The text in PCD and PLY files: a header, and perhaps rows of numbers."""

import io
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.readers.clouds.sizes import damaged
from voxtide.readers.table import is_number

_MAX_HEADER_BYTES = 1 << 20


def split_header(path: Path, last_word: str) -> tuple[list[list[str]], memoryview]:
    """Return the words of each line up to the one that starts with `last_word`, and the rest."""
    data = path.read_bytes()
    last_line = rb"(?i)[\r\n][ \t]*%b\b[^\r\n]*" % last_word.encode()
    found = re.compile(last_line).search(data, 0, _MAX_HEADER_BYTES)
    if not found:
        if data.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise VoxtideError(f"{path} is UTF-16 text. Save it as ASCII or UTF-8.")
        raise damaged(path, f"its header has no {last_word} line" if data else "it is empty")
    # A binary body may start with a line feed, so a lone CR is told from CRLF by the line above.
    is_crlf = data.startswith(b"\r\n", found.end()) and found[0].startswith(b"\n")
    lines = data[: found.end()].decode("utf-8-sig", "replace").splitlines()
    words = [words for line in lines if (words := line.split())]
    return words, memoryview(data)[found.end() + 1 + is_crlf :]


def whole_number(path: Path, word: str, name: str) -> int:
    """Return a count from a header."""
    if not re.fullmatch(r"[0-9]{1,20}", word):
        raise damaged(path, f"{name} is {word[:40]!r}, which is not a count")
    return int(word)


def lines_of(body: memoryview) -> list[str]:
    """Return the lines that are not blank."""
    return list(filter(str.strip, str(body, "latin-1").splitlines()))


def all_numbers_in(path: Path, body: memoryview, widths: tuple[int, ...]) -> F64:
    """Return `numbers_in` every line. A sound body is streamed, which is faster."""
    with suppress(ValueError):
        if re.match(rb"\s*[!-~]", body):  # NumPy warns about an empty one
            rows = np.loadtxt(io.BytesIO(body), ndmin=2, comments=None, encoding="latin-1")
            if rows.shape[1] in widths:
                return rows
    return numbers_in(path, lines_of(body), widths)


def numbers_in(path: Path, lines: list[str], widths: tuple[int, ...]) -> F64:
    """Return a row for each line, of one of `widths`.

    They are float64 whatever the header says, since text often has more digits than its type.
    """
    if not lines:
        return np.empty((0, widths[0]))
    try:
        rows = np.loadtxt(lines, ndmin=2, comments=None)
    except ValueError:
        rows = np.empty((0, 0))
    if rows.shape[1] in widths:
        return rows
    width = len(lines[0].split()) if len(lines[0].split()) in widths else widths[0]
    index = next((i for i, line in enumerate(lines) if not _is_row(line, width)), 0)
    raise VoxtideError(
        f"{path}, point {index + 1}: {lines[index][:80]!r} is not the {width} numbers that the "
        "header lists. Write them with decimal points and spaces between, or export it again."
    )


def _is_row(line: str, width: int) -> bool:
    words = line.split()
    return len(words) == width and all(map(is_number, words))
