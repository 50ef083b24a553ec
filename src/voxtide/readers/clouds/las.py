"""LAS and LAZ, through laspy, which allocates whatever a header asks for."""

import struct
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from voxtide.core.arrays import Array
from voxtide.core.errors import VoxtideError
from voxtide.core.extras import needs_extra
from voxtide.readers.clouds.sizes import damaged, require_held, require_one_scan

_START = struct.Struct("<4s92xII")  # the signature, where the points start, and the record count
_RECORD_HEADER_BYTES = 54
_LAYERS = {6: 9, 7: 10, 8: 11, 9: 10, 10: 12}  # by point format, and one more for each extra byte


def read_las(path: Path) -> dict[str, Array]:
    """Return scaled float64 x, y, z, with intensity, class, GPS time and any extra fields."""
    with needs_extra("formats", "Reading LAS or LAZ"):
        import laspy
        import lazrs  # type: ignore[import-untyped, unused-ignore]
    size = path.stat().st_size
    with path.open("rb") as file:
        _check_start(path, file, size)
        try:
            reader = laspy.LasReader(file, closefd=False, read_evlrs=False)
            header = reader.header
            claimed = header.point_count * header.point_format.size
            if header.are_points_compressed and claimed:
                require_one_scan(path, claimed)
                _check_chunks(path, file, size, header, lazrs)
            else:
                require_held(path, claimed, size - header.offset_to_point_data)
            return _columns(reader.read_points(-1))
        except (VoxtideError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in the decompressor is not an Exception
            raise damaged(path, f"{type(error).__name__}: {error}") from None


def _check_start(path: Path, file: BinaryIO, size: int) -> None:
    signature, points_at, records = _START.unpack(file.read(_START.size).ljust(_START.size, b"\0"))
    if signature != b"LASF":
        raise damaged(path, "it does not start with LASF")
    require_held(path, max(points_at, records * _RECORD_HEADER_BYTES), size, "bytes of header")
    file.seek(0)


def _check_chunks(path: Path, file: BinaryIO, size: int, header: Any, lazrs: Any) -> None:
    """Check the tables of a LAZ file, from which the decompressor sizes its buffers."""
    start, step = header.offset_to_point_data, header.point_format.size
    layout = lazrs.LazVlr(header.vlrs.get("LasZipVlr")[0].record_data)
    if layout.item_size() != step:
        raise damaged(path, "its header gives two sizes for a point")
    table_at = _integer_at(file, start, "<q")
    if table_at == -1:  # written to a stream, which puts the table's place last
        table_at = _integer_at(file, size - 8, "<q")
    require_held(path, table_at + 8, size, "bytes")
    require_held(path, _integer_at(file, table_at + 4, "<I"), size // step, "chunks")
    file.seek(start)
    chunks = lazrs.read_chunk_table(file, layout)
    require_held(path, sum(packed for _, packed in chunks), size - start)
    require_held(path, header.point_count, sum(points for points, _ in chunks), "points")
    require_one_scan(path, max(points for points, _ in chunks) * step)
    if layers := _LAYERS.get(header.point_format.id):
        layers, at = layers + header.point_format.num_extra_bytes, start + 8
        for points, packed in chunks:  # its first point, a count, and each layer's size
            if points and packed:
                file.seek(at + step + 4)
                require_held(path, sum(struct.unpack(f"<{layers}I", file.read(4 * layers))), packed)
            at += packed
    file.seek(start)


def _integer_at(file: BinaryIO, offset: int, code: str) -> int:
    file.seek(offset)
    return int(struct.unpack(code, file.read(struct.calcsize(code)))[0])


def _columns(points: Any) -> dict[str, Array]:
    form = points.point_format
    names = ["x", "y", "z", "intensity", "classification", *form.extra_dimension_names]
    names += ["gps_time"] if "gps_time" in form.dimension_names else []
    columns = {name: np.asarray(points[name]) for name in names}
    if columns["classification"].max(initial=0) <= 1:  # "never classified" and "unassigned"
        del columns["classification"]
    return columns
