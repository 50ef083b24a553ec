"""Text files of numbers, however they were saved or typed."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.readers.files import read_lines
from voxtide.readers.sound import LARGEST, is_tame

_SEPARATORS = str.maketrans(",;|\"'[]\N{MINUS SIGN}", "       -")
COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])|%|//")  # #N/A and #REF! are spreadsheet errors
_DAMAGED_CELL = re.compile(r"\.\d|^(?:#.*|n/?a|null|none|-+)$", re.IGNORECASE)
_SPACE_IN_DATE = re.compile(r"(\d{4}[-/]\d\d[-/]\d\d) (?=\d\d:)")
DATE_TIME = re.compile(
    r"(?<![\d.])(20\d\d)[-_/]?([01]\d)[-_/]?([0-3]\d)[-_T ]{0,2}([0-2]\d)[-_:.]?([0-5]\d)[-_:.]?"
    r"([0-5]\d)(?:[-_.:](\d{1,9})|((?:\d{3}){1,3}))?(?!\d)(Z|[+-]\d\d:\d\d)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Table:
    """Rows of cells, all of one length, that remember their lines."""

    path: Path
    cells: list[list[str]]
    """As written, since a float64 would round a time in nanoseconds."""
    lines: list[int]
    header: list[str]
    """The columns' names in lower case, or nothing."""

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.cells[0])

    @property
    def values(self) -> F64:
        """Every cell as a finite number: (rows, columns)."""
        return self.numbers(range(self.width))

    def numbers(self, columns: Sequence[int]) -> F64:
        """Return some columns as finite numbers: (rows, len(columns))."""
        rows = [[row[column] for column in columns] for row in self.cells]
        with suppress(ValueError):
            values = np.array(rows, np.float64)
            if is_tame(values).all():
                return values
        return np.array([parse_numbers(row, self.where(i)) for i, row in enumerate(rows)])

    def column(self, column: int) -> list[str]:
        """Return a column as written."""
        return [row[column] for row in self.cells]

    def where(self, row: int | np.integer) -> str:
        """Return the file and line of a row, for a message."""
        return f"{self.path}, line {self.lines[row]}"


def read_table(path: Path, labelled: bool = False) -> Table:
    """Read a file's numbers, passing over comments, empty rows and any titles above them.

    If `labelled`, the first column may instead hold names or dates.
    """
    cells: list[list[str]] = []
    lines: list[int] = []
    titles: list[list[str]] = []
    written: list[tuple[int, list[str]]] = []  # those that are no comments
    for line, text in enumerate(read_lines(path), 1):
        row = split_cells(_SPACE_IN_DATE.sub(r"\1T", text, count=1) if labelled else text)
        if not cells and _is_title(row, labelled):
            titles.append(row or split_cells(text.lstrip("#%/ ")))
            written += [(line, row)] if row else []
        elif row:
            if cells and len(row) != len(cells[0]):
                parse_numbers(row[labelled:], f"{path}, line {line}", math.inf)
                raise VoxtideError(
                    f"{path}, line {line} has {len(row)} numbers but line {lines[0]} has "
                    f"{len(cells[0])}. Give the same columns on each line, with decimal points."
                )
            cells.append(row)
            lines.append(line)
    if not cells:
        raise VoxtideError(f"{path} has no rows of numbers. Write them one record a line.")
    _refuse_damaged_rows(path, written, len(cells[0]))
    header = next((row for row in reversed(titles) if len(row) == len(cells[0])), [])
    return Table(path, cells, lines, [name.lower() for name in header])


def split_cells(text: str) -> list[str]:
    """Return the cells of one line, without its comment."""
    text = COMMENT.split(text, maxsplit=1)[0]
    if ";" in text.rstrip("; "):  # spreadsheets part cells so where the comma is the decimal mark
        text = text.replace(",", ".")
    return text.translate(_SEPARATORS).split()


def parse_numbers(cells: list[str], where: str, largest: float = LARGEST) -> list[float]:
    """Return cells as finite numbers smaller than `largest`, or name the first that is not one."""
    for cell in cells:
        if not (is_number(cell) and math.isfinite(float(cell))):
            raise VoxtideError(
                f"{where}: {cell[:40]!r} is not a finite number. Correct or remove it."
            )
        if abs(float(cell)) >= largest:
            raise VoxtideError(
                f"{where}: {cell[:40]} is too large. Give a number below {largest:g}."
            )
    return list(map(float, cells))


def is_number(cell: str) -> bool:
    """Return whether a cell is a number, finite or not."""
    try:
        float(cell)
    except ValueError:
        return False
    return True


def _refuse_damaged_rows(path: Path, titles: list[tuple[int, list[str]]], width: int) -> None:
    """Refuse a title that is as wide as the rows and partly like one, with no header under it."""
    for line, row in reversed(titles):
        if len(row) != width:
            continue
        if not any(is_number(cell) or _DAMAGED_CELL.search(cell) for cell in row):
            return
        raise VoxtideError(
            f"{path}, line {line}: {' '.join(row)[:60]!r} may be a title or a damaged row. Correct "
            "it or, if it is a title, start it with #."
        )


def _is_title(row: list[str], labelled: bool) -> bool:
    if len(row) == 1 and re.match(r"-?\d+\.\d", row[0]):  # a mistyped number, such as `0.1s`
        return False
    if labelled and 0 < len(row) <= 2 and re.search(r"\d", row[0]):  # a time, perhaps with a name
        return not (is_number(row[-1]) or DATE_TIME.fullmatch(row[-1]))
    return 2 * sum(map(is_number, row)) <= len(row)
