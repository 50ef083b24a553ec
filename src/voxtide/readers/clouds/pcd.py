"""The Point Cloud Library's PCD: ascii, binary and binary_compressed."""

import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import Array
from voxtide.core.extras import needs_extra
from voxtide.readers.clouds.sizes import damaged, require_held, require_one_scan, require_one_sweep
from voxtide.readers.clouds.text import all_numbers_in, split_header, whole_number

_TYPES = ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")
_LZF_BEST_RATIO = 88  # three bytes repeat at most 264


class _Field(NamedTuple):
    name: str
    dtype: np.dtype[np.generic]
    values: int

    @property
    def size(self) -> int:
        return self.dtype.itemsize * self.values


def read_pcd(path: Path) -> dict[str, Array]:
    """Return the fields that have one value a point. An organised cloud comes row by row."""
    lines, body = split_header(path, "DATA")
    header = {words[0].upper(): words[1:] for words in lines}
    fields, count = _fields(path, header), _point_count(path, header)
    require_one_sweep(path, count)
    encoding = " ".join(header.get("DATA", ())).lower()
    readers = {"ascii": _ascii, "binary": _binary, "binary_compressed": _compressed}
    if encoding not in readers:
        raise damaged(path, f"DATA is {encoding!r}, and not one of {', '.join(readers)}")
    if count == 0 and not bytes(body[16:]).strip(b"\0\r\n "):
        return {field.name: np.empty(0, field.dtype) for field in fields}
    return readers[encoding](path, body, fields, count)


def _fields(path: Path, header: dict[str, list[str]]) -> list[_Field]:
    names, sizes, kinds = (header.get(key, []) for key in ("FIELDS", "SIZE", "TYPE"))
    counts = header.get("COUNT", ["1"] * len(names))
    if not 0 < len(names) == len(sizes) == len(kinds) == len(counts):
        raise damaged(path, "FIELDS, SIZE, TYPE and COUNT must each have one entry for each field")
    fields = []
    for name, size, kind, count in zip(names, sizes, kinds, counts, strict=True):
        if (code := kind.lower() + size) not in _TYPES:
            raise damaged(path, f"the field {name} has TYPE {kind} and SIZE {size}")
        fields.append(_Field(name, np.dtype("<" + code), whole_number(path, count, "COUNT")))
    return fields


def _point_count(path: Path, header: dict[str, list[str]]) -> int:
    if "POINTS" in header or "WIDTH" not in header:
        return whole_number(path, " ".join(header.get("POINTS", ())), "POINTS")
    width, height = (" ".join(header.get(key, "1")) for key in ("WIDTH", "HEIGHT"))
    return whole_number(path, width, "WIDTH") * whole_number(path, height, "HEIGHT")


def _unpadded(fields: list[_Field]) -> list[_Field]:
    """Return the fields without `_`, which some writers keep in the header alone."""
    return [field for field in fields if field.name != "_"]


def _ascii(path: Path, body: memoryview, fields: list[_Field], count: int) -> dict[str, Array]:
    layouts = {sum(f.values for f in layout): layout for layout in (fields, _unpadded(fields))}
    rows = all_numbers_in(path, body, tuple(layouts))
    require_held(path, count, len(rows), "points")
    if len(rows) > count:
        raise damaged(path, f"it has {len(rows):,} points, but its header says {count:,}")
    columns, start = {}, 0
    for field in layouts[rows.shape[1]]:
        if field.values == 1:
            columns[field.name] = rows[:, start]
        start += field.values
    return columns


def _binary(path: Path, body: memoryview, fields: list[_Field], count: int) -> dict[str, Array]:
    step = sum(field.size for field in fields)
    require_held(path, count * step, len(body))
    if count == 0 or bytes(body[count * step :]).strip(b"\0\r\n"):  # PCL pads the file with zeros
        raise damaged(path, f"it has more data than the {count:,} points that its header lists")
    columns: dict[str, Array] = {}
    start = 0
    for field in fields:
        if field.values == 1:
            columns[field.name] = np.ndarray(count, field.dtype, body, start, (step,))
        start += field.size
    return columns


def _compressed(path: Path, body: memoryview, fields: list[_Field], count: int) -> dict[str, Array]:
    """Unpack two sizes and an LZF stream, which holds one whole field after another."""
    require_held(path, 8, len(body))
    packed, unpacked = struct.unpack_from("<II", body)
    require_held(path, packed, len(body) - 8)
    require_held(path, unpacked, packed * _LZF_BEST_RATIO)
    require_one_scan(path, unpacked)
    layouts = {count * sum(f.size for f in each): each for each in (fields, _unpadded(fields))}
    if unpacked not in layouts:
        raise damaged(path, f"its {unpacked:,} unpacked bytes are not the {count:,} points listed")
    with needs_extra("formats", "Reading a compressed PCD"):
        import lzf
    try:
        data = lzf.decompress(bytes(body[8 : 8 + packed]), unpacked) or b""
    except ValueError:
        data = b""
    if len(data) != unpacked:
        raise damaged(path, "its compressed points do not unpack")
    columns, start = {}, 0
    for field in layouts[unpacked]:
        if field.values == 1:
            columns[field.name] = np.frombuffer(data, field.dtype, count, start)
        start += field.size * count
    return columns
