"""Text files of numbers, however they were saved or typed."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import numpy as np

from voxtide.core.arrays import F64, I64
from voxtide.core.errors import VoxtideError
from voxtide.readers.files import read_text

_SEPARATORS = str.maketrans(",;|\"'[]\N{MINUS SIGN}", "       -")
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])|%|//")  # #N/A and #REF! are spreadsheet errors
_LATEST_S = 9e9  # int64 nanoseconds end in the year 2262


@dataclass(frozen=True)
class Table:
    """Rows of finite numbers, all of one length, that remember their lines."""

    path: Path
    values: F64
    """(rows, columns)"""
    cells: list[list[str]]
    """The same numbers as written, for those that a float64 would round."""
    lines: list[int]
    header: list[str]
    """The columns' names in lower case, or nothing."""

    def where(self, row: int | np.integer) -> str:
        """Return the file and line of a row, for a message."""
        return f"{self.path}, line {self.lines[row]}"

    def times_ns(self, column: int) -> I64:
        """Return a column of seconds as exact nanoseconds, which must rise."""
        for row in np.flatnonzero(np.abs(self.values[:, column]) > _LATEST_S):
            raise VoxtideError(
                f"{self.where(row)}: {self.cells[row][column]} is too large for a time in "
                "seconds. Convert the times to seconds."
            )
        times_ns = np.array([round(Decimal(row[column]).scaleb(9)) for row in self.cells], np.int64)
        for row in np.flatnonzero(times_ns[1:] <= times_ns[:-1]) + 1:
            raise VoxtideError(
                f"{self.where(row)}: the time {self.cells[row][column]} is not after "
                f"{self.cells[row - 1][column]}. Give rising times, in the order of the scans."
            )
        return times_ns


def read_table(path: Path) -> Table:
    """Read a file's numbers, passing over comments, empty rows and any titles above them."""
    cells: list[list[str]] = []
    lines: list[int] = []
    values, titles = [], []
    for line, text in enumerate(read_text(path).split("\n"), 1):
        row = split_cells(text)
        if not cells and 2 * sum(map(_is_number, row)) <= len(row) and not _is_garbled(row):
            titles.append(row or split_cells(text.lstrip("#%/ ")))
        elif row:
            values.append(parse_numbers(row, f"{path}, line {line}"))
            if cells and len(row) != len(cells[0]):
                raise VoxtideError(
                    f"{path}, line {line} has {len(row)} numbers but line {lines[0]} has "
                    f"{len(cells[0])}. Give the same columns on each line, with decimal points."
                )
            cells.append(row)
            lines.append(line)
    if not cells:
        raise VoxtideError(f"{path} has no rows of numbers. Write them one record a line.")
    header = next((row for row in reversed(titles) if len(row) == len(cells[0])), [])
    return Table(path, np.array(values), cells, lines, [name.lower() for name in header])


def split_cells(text: str) -> list[str]:
    """Return the cells of one line, without its comment."""
    text = _COMMENT.split(text, maxsplit=1)[0]
    if ";" in text.rstrip("; "):  # spreadsheets part cells so where the comma is the decimal mark
        text = text.replace(",", ".")
    return text.translate(_SEPARATORS).split()


def parse_numbers(cells: list[str], where: str) -> list[float]:
    """Return cells as finite numbers, or name the first that is not one."""
    try:
        numbers = list(map(float, cells))
        if all(map(math.isfinite, numbers)):
            return numbers
    except ValueError:
        pass
    bad = next(cell for cell in cells if not (_is_number(cell) and math.isfinite(float(cell))))
    raise VoxtideError(f"{where}: {bad[:40]!r} is not a finite number. Correct or remove it.")


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def _is_garbled(row: list[str]) -> bool:
    """Return whether a row is a mistyped number such as `0.1s`, which is no title."""
    return len(row) == 1 and re.match(r"-?\d+\.\d", row[0]) is not None
