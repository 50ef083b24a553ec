"""Tables with a header, whose columns are found by what their names mean."""

import csv
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.readers.files import read_lines
from voxtide.readers.stamps import NS_PER_UNIT, Stamps
from voxtide.readers.table import COMMENT, Table

_POSITION = r"t|p|pos|prsr|trans|utm|loc|location|c|cent(?:er|re)|.*(?:position|translation)"
_QUATERNION = r"q|qrs|r|quat|ori|rot|.*(?:orientation|rotation|quaternion)"
_MEANINGS = {  # of names in lower case, without punctuation or unit
    **{a: rf"(?:{_POSITION})?{a}|{a}(?:pos|position|cent(?:er|re))" for a in "xyz"},
    **{f"q{a}": rf"(?:{_QUATERNION}){a}|{a}(?:q|quat)" for a in "xyzw"},
    **{a: rf"(?:euler|rot|.*orientation|.*rotation)?{a}" for a in ("roll", "pitch", "yaw")},
    **{f"r{i}{j}": rf"[rmt]{i}{j}" for i in range(5) for j in range(5)},
    "stamp": r".*headerstamp|(?:time)?stamps?",
    "time": r"t|ts|times?|(?:gps|unix|ros|utc|date|elapsed)time",
    "sec": r"(?:.*stamp)?(?:secs?|seconds)",
    "nanosec": r"(?:.*stamp)?n(?:ano)?secs?",
    "frame": r"(?:frame|scan|file|cloud)(?:name|id|no|number)?",
    "index": r"(?:frame|scan)?(?:index|idx)",
    "name": r"name",
    "length": r"l|length|dx|(?:size|dim|extent|scale)x",
    "width": r"w|width|dy|(?:size|dim|extent|scale)y",
    "height": r"h|height|dz|(?:size|dim|extent|scale)z",
    "heading": r"heading",
    "category": r"(?:object)?(?:category|class|label|type)(?:name)?",
    "track": r"(?:track|tracking|instance|object)(?:id|uuid|token)?",
    "id": r"id",
}
_UNITS = {
    "s": "s sec secs seconds",
    "ms": "ms msec millis milliseconds",
    "us": "us usec \N{MICRO SIGN}s \N{GREEK SMALL LETTER MU}s micros microseconds",
    "ns": "ns nsec nanos nanoseconds",
    "m": "m metres meters",
    "cm": "cm",
    "mm": "mm",
    "rad": "rad radians",
    "deg": "deg degrees \N{DEGREE SIGN}",
}
_UNIT_OF = {word: unit for unit, words in _UNITS.items() for word in words.split()}
_M_PER_UNIT = {"": 1.0, "m": 1.0, "cm": 0.01, "mm": 0.001}
_DELIMITERS = (";", "\t", ",", "|", " ")
_MAX_TITLE_LINES, _MAX_HEADER_CHARACTERS = 100, 20_000


@dataclass(frozen=True)
class Columns:
    """A table and the meaning of each of its columns: a key of `_MEANINGS`, or nothing."""

    table: Table
    meanings: list[str]
    units: list[str]

    def has(self, *meanings: str) -> bool:
        """Return whether there is a column for each meaning."""
        return set(meanings) <= set(self.meanings)

    def text(self, *meanings: str) -> list[str] | None:
        """Return the cells of the first of these columns that there is."""
        return next((self.table.column(self._index(m)) for m in meanings if self.has(m)), None)

    def numbers(self, *meanings: str) -> F64:
        """Return (rows, len(meanings)) finite numbers."""
        return self._with_points(meanings).values

    def lengths_m(self, *meanings: str) -> F64:
        """Return lengths, which are metres unless the header says otherwise."""
        return self.numbers(*meanings) * [_M_PER_UNIT[self._unit(m, _M_PER_UNIT)] for m in meanings]

    def angles_rad(self, *meanings: str) -> F64:
        """Return angles in the header's unit. Size cannot tell it: unwrapped radians grow too."""
        values = self.numbers(*meanings)
        units = [self._unit(meaning, ("", "rad", "deg")) for meaning in meanings]
        named = set(units) - {""}
        if len(named) != 1 and "" in units and values.any():
            raise VoxtideError(
                f"{self.table.path}: the angles could be in radians or degrees. Say which in the "
                f"header: {', '.join(f'{m}_rad' for m in meanings)}, or _deg."
            )
        in_degrees = [(unit or max(named, default="")) == "deg" for unit in units]
        return np.where(in_degrees, np.radians(values), values)

    def stamps(self) -> Stamps | None:
        """Return the times: a message's own stamp rather than when it was received."""
        if self.has("sec", "nanosec"):
            parts = self.numbers("sec", "nanosec").tolist()
            cells = [str(round(whole) * 10**9 + round(rest)) for whole, rest in parts]
            return Stamps(cells, self.table.where, "ns")
        for meaning in filter(self.has, ("stamp", "time", "sec")):
            unit = "s" if meaning == "sec" else self._unit(meaning, ("", *NS_PER_UNIT))
            return Stamps(self._with_points([meaning]).column(0), self.table.where, unit or None)
        return None

    def _index(self, meaning: str) -> int:
        found = [i for i, other in enumerate(self.meanings) if other == meaning]
        if len(found) > 1:
            names = " and ".join(repr(self.table.header[i]) for i in found[:2])
            raise VoxtideError(
                f"{self.table.path}: the columns {names} could both be {meaning}. Rename one."
            )
        return found[0]

    def _unit(self, meaning: str, allowed: Collection[str]) -> str:
        index = self._index(meaning)
        if self.units[index] not in allowed:
            raise VoxtideError(
                f"{self.table.path}: the column {self.table.header[index]!r} is not in "
                f"{' or '.join(filter(None, allowed))}. Convert it."
            )
        return self.units[index]

    def _with_points(self, meanings: Sequence[str]) -> Table:
        """Return some columns with decimal points, if they use the decimal comma throughout."""
        columns = [self.table.column(self._index(meaning)) for meaning in meanings]
        written = " ".join(" ".join(column) for column in columns)
        changes = {"\N{MINUS SIGN}": "-"} | ({} if "." in written else {",": "."})
        if any(old in written for old in changes):
            table = str.maketrans(changes)
            columns = [[cell.translate(table) for cell in column] for column in columns]
        rows = list(map(list, zip(*columns, strict=True)))
        return Table(self.table.path, rows, self.table.lines, [])


def read_columns(path: Path, is_header: Callable[[set[str]], bool]) -> Columns | None:
    """Read the rows under the first line whose columns' meanings satisfy `is_header`, if any."""
    lines = read_lines(path)
    for start, text in enumerate(lines[:_MAX_TITLE_LINES]):
        header = _header_in(text)
        meanings = _meanings_of(header)
        if is_header(set(meanings)):
            table = _rows_under(path, lines, start, header)
            return Columns(table, meanings, [_parse_name(name)[1] for name in header])
    return None


def _header_in(text: str) -> list[str]:
    """Return a line's cells, parted in the way that gives the most names with a meaning."""
    if len(text) > _MAX_HEADER_CHARACTERS or not re.search(r"[a-df-z]", text.lower()):
        return []
    text = re.sub(r"^[#%/ ]*(?:\w+: +)?", "", text.lower())
    text = re.sub(r" +(?=[\[(])", "", text)  # a unit belongs to the name before it
    splits = [_split(text, delimiter) for delimiter in _DELIMITERS]
    header = max(splits, key=lambda names: sum(map(bool, _meanings_of(names))))
    while header and not header[-1]:
        header.pop()
    return header


def _meanings_of(header: list[str]) -> list[str]:
    meanings = [_parse_name(name)[0] for name in header]
    for start in range(len(meanings) - 3):  # a quaternion named only w, x, y and z
        if meanings[start : start + 4] in (["width", *"xyz"], [*"xyz", "width"]):
            bare = header[start : start + 4]
            if meanings.count("x") == 2 and "x" in meanings[:start] and "w" in bare:
                meanings[start : start + 4] = [f"q{name}" for name in bare]
    return meanings


@lru_cache(maxsize=1024)
def _parse_name(name: str) -> tuple[str, str]:
    """Return what a column's name means, and its unit."""
    name, *brackets = re.split(r"[\[(]", name, maxsplit=1)
    words = re.findall(r"[^\W_]+", name)
    unit = "".join(brackets).strip("])- ")
    is_part = words[-2:] in (["stamp", "sec"], ["stamp", "secs"], ["stamp", "nsec"])  # as in ROS
    if not unit and len(words) > 1 and words[-1] in _UNIT_OF and not is_part:
        unit = words.pop()
    plain = "".join(words)
    meaning = next((key for key, names in _MEANINGS.items() if re.fullmatch(names, plain)), "")
    return meaning, _UNIT_OF.get(unit, unit)


def _rows_under(path: Path, lines: list[str], start: int, header: list[str]) -> Table:
    cells, numbers, delimiter = [], [], None
    for number, text in _records(lines, start):
        for candidate in [delimiter] if delimiter else _DELIMITERS:
            row = _split(text, candidate)
            if len(row) >= len(header) > 1 or len(row) == len(header):
                break
        if len(row) < len(header) or any(row[len(header) :]):
            raise VoxtideError(
                f"{path}, line {number} does not have the {len(header)} cells that the header on "
                f"line {start + 1} names. Give each row every column, and quote text with commas."
            )
        delimiter = candidate
        cells.append(row[: len(header)])
        numbers.append(number)
    return Table(path, cells, numbers, header)


def _records(lines: list[str], start: int) -> Iterator[tuple[int, str]]:
    """Return the numbered lines under the header, without comments, blanks and its repeats."""
    for number, text in enumerate(lines[start + 1 :], start + 2):
        is_comment = COMMENT.match(text.lstrip()) and not re.match(r"#\w+[,;\t]", text)
        if text.strip(' \t,;|"') and not is_comment and text != lines[start]:
            yield number, text


def _split(text: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        text = " ".join(text.split())
    if '"' not in text or len(text) > _MAX_HEADER_CHARACTERS:
        return [cell.strip() for cell in text.split(delimiter)]
    row = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in row]
