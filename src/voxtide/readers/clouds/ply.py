"""The vertices of a PLY file, as text or in either byte order."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import Array
from voxtide.readers.clouds.sizes import damaged, require_held, require_one_sweep
from voxtide.readers.clouds.text import lines_of, numbers_in, split_header, whole_number

_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
_TYPES |= {"float": "f4", "double": "f8"}
_TYPES |= {np.dtype(code).name: code for code in (*_TYPES.values(), "i8", "u8", "f2")}


class _Property(NamedTuple):
    name: str
    dtype: np.dtype[np.generic]
    length_bytes: int
    """The size of a list's length, or 0 for a single value."""


class _Element(NamedTuple):
    name: str
    rows: int
    properties: list[_Property]

    @property
    def singles(self) -> list[_Property]:
        return [each for each in self.properties if not each.length_bytes]

    @property
    def has_lists(self) -> bool:
        return any(each.length_bytes for each in self.properties)


def read_ply(path: Path) -> dict[str, Array]:
    """Return the vertices' properties, other than lists. Faces and other elements are let by."""
    lines, body = split_header(path, "end_header")
    order = _ORDERS.get(next((w[1].lower() for w in lines if w[1:] and _is(w, "format")), ""))
    if order is None:
        raise damaged(path, f"its format is not one of {', '.join(_ORDERS)}")
    elements = _elements(path, lines, order)
    index = next((i for i, each in enumerate(elements) if each.name == "vertex"), None)
    if index is None or not elements[index].singles:
        raise damaged(path, "it has no vertex element with properties")
    require_one_sweep(path, elements[index].rows)
    if order == "=":
        return _ascii(path, lines_of(body), elements, index)
    for element in elements[: index + 1]:
        packed, body = _take(path, body, element, order)
    if len(elements) == index + 1 and bytes(body).strip(b"\0\r\n"):
        raise damaged(path, f"it has more data than the {element.rows:,} vertices that it lists")
    rows = np.frombuffer(packed, [("", each.dtype) for each in element.singles])
    return {each.name: rows[f"f{i}"] for i, each in enumerate(element.singles)}


def _is(words: list[str], keyword: str) -> bool:
    return words[0].lower() == keyword


def _elements(path: Path, lines: list[list[str]], order: str) -> list[_Element]:
    elements: list[_Element] = []
    for words in lines:
        try:
            if _is(words, "element"):
                name, count = words[1:]
                elements.append(_Element(name.lower(), whole_number(path, count, name), []))
            elif _is(words, "property"):
                is_list = words[1].lower() == "list"
                length_bytes = np.dtype(_TYPES[words[2].lower()]).itemsize if is_list else 0
                kind, name, *rest = words[3 if is_list else 1 :]
                dtype = np.dtype(order + _TYPES[kind.lower()])
                elements[-1].properties.append(
                    _Property(" ".join([name, *rest]), dtype, length_bytes)
                )
        except (LookupError, ValueError):
            raise damaged(path, f"its header has the line {' '.join(words)!r}") from None
    return elements


def _take(
    path: Path, body: memoryview, element: _Element, order: str
) -> tuple[memoryview, memoryview]:
    """Return an element's rows without their lists, and what follows them."""
    least = element.rows * sum(p.length_bytes or p.dtype.itemsize for p in element.properties)
    require_held(path, least, len(body))
    if not element.has_lists:
        return body[:least], body[least:]
    packed, at = bytearray(), 0
    for _ in range(element.rows):
        for each in element.properties:
            size = each.dtype.itemsize
            if each.length_bytes:
                length = body[at : at + each.length_bytes]
                at += each.length_bytes
                size *= int.from_bytes(length, "little" if order == "<" else "big")
            else:
                packed += body[at : at + size]
            at += size
        require_held(path, at, len(body))
    return memoryview(packed), body[at:]


def _ascii(path: Path, lines: list[str], elements: list[_Element], index: int) -> dict[str, Array]:
    counts = [element.rows if element.properties else 0 for element in elements]
    vertex, start = elements[index], sum(counts[:index])
    require_held(path, sum(counts), len(lines), "rows")
    own = lines[start : start + vertex.rows]
    if vertex.has_lists:
        own = [_without_lists(line, vertex.properties) for line in own]
    rows = numbers_in(path, own, (len(vertex.singles),))
    if len(lines) > sum(counts):
        raise damaged(path, f"it has {len(lines):,} rows, but its header lists {sum(counts):,}")
    return {each.name: column for each, column in zip(vertex.singles, rows.T, strict=True)}


def _without_lists(line: str, properties: list[_Property]) -> str:
    words, at = line.split(), 0
    for each in properties:
        if not each.length_bytes:
            at += 1
        elif (length := "".join(words[at : at + 1])[:20]).isdecimal():
            del words[at : at + 1 + int(length)]
    return " ".join(words) or line
