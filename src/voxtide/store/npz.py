"""NumPy's `.npz`, written fast and read without trusting its headers."""

import io
import math
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, Literal, NamedTuple, cast

import numpy as np
from isal import isal_zlib
from numpy.lib import format as npy

from voxtide.core.arrays import U8, Array
from voxtide.core.errors import VoxtideError
from voxtide.core.memory import require_memory

_ISAL_ERROR = cast("type[Exception]", isal_zlib.error)  # its stubs call it an instance
DAMAGE: tuple[type[Exception], ...] = (
    *(zipfile.BadZipFile, zlib.error, _ISAL_ERROR),
    *(EOFError, ValueError, RuntimeError, TokenError),
)
"""What reading a damaged archive or array can raise."""
_CHUNK_BYTES = 1 << 15  # of deflated input; what it inflates to stays in the cache


def encode_npz(arrays: Mapping[str, Array]) -> bytes:
    """Return what `numpy.savez_compressed` would write, several times sooner and with no date.

    ISA-L deflates and checksums with the GIL released. `zipfile` takes no outside compressor, so
    the members are laid down here and it only writes their directory.
    """
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, array in arrays.items():
            member, deflated = _deflate(name, np.asarray(array, order="C"))
            member.header_offset = buffer.tell()
            buffer.writelines([member.FileHeader(), *deflated])
            archive.filelist.append(member)
        archive.start_dir = buffer.tell()
    return buffer.getvalue()


def _deflate(name: str, array: Array) -> tuple[zipfile.ZipInfo, list[bytes]]:
    header = io.BytesIO()
    npy.write_array_header_1_0(header, npy.header_data_from_array_1_0(array))
    head, body = header.getvalue(), array.reshape(-1).view(np.uint8).data
    compressor = isal_zlib.compressobj(0, wbits=-15)  # levels 1 and 2 vary from run to run
    deflated = [compressor.compress(head), compressor.compress(body), compressor.flush()]
    member = zipfile.ZipInfo(f"{name}.npy")
    member.compress_type = zipfile.ZIP_DEFLATED
    member.CRC = isal_zlib.crc32(body, isal_zlib.crc32(head))
    member.file_size, member.compress_size = len(head) + len(body), sum(map(len, deflated))
    return member, deflated


def read_npz(path: Path, names: Collection[str], content: bytes | None = None) -> dict[str, Array]:
    """Return those of `names` that the file holds. Each must be an array of plain numbers.

    `content` is the file's bytes, if they are already at hand.
    """
    with _damage_named(path), zipfile.ZipFile(io.BytesIO(content) if content else path) as archive:
        held = {member.filename: member for member in archive.infolist()}
        members = {name: held[f"{name}.npy"] for name in names if f"{name}.npy" in held}
        headers = {name: _member_header(archive, member) for name, member in members.items()}
        _require_room(path, sum(member.file_size for member in members.values()))
        return {name: headers[name].array(_inflate(archive, members[name])) for name in members}


def read_npy(path: Path, content: bytes | None = None) -> Array:
    """Return the array of plain numbers in an `.npy`."""
    if content is None:
        _require_room(path, path.stat().st_size)
        content = path.read_bytes()
    with _damage_named(path):
        return _header(io.BytesIO(content), len(content), path.name).array(content).copy()


def _require_room(path: Path, size_bytes: int) -> None:
    require_memory(size_bytes, f"Reading {path}", "Write it again on a smaller grid.")


@contextmanager
def _damage_named(path: Path) -> Iterator[None]:
    try:
        yield
    except VoxtideError:
        raise
    except DAMAGE as error:
        kind = ".npy" if path.suffix == ".npy" else ".npz"
        raise VoxtideError(
            f"{path} is damaged or is not an {kind} of numbers ({error}). Copy or write it again."
        ) from error


class _Header(NamedTuple):
    shape: tuple[int, ...]
    order: Literal["C", "F"]
    dtype: np.dtype[Any]
    size_bytes: int

    def array(self, content: bytes | U8) -> Array:
        values = np.frombuffer(content, self.dtype, offset=self.size_bytes)
        return np.require(values.reshape(self.shape, order=self.order), requirements=["C", "A"])


def _member_header(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> _Header:
    if member.header_offset < 0:
        raise ValueError(f"{member.filename} starts before the file does")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{member.filename} is not packed as NumPy packs it")
    with archive.open(member) as file:
        return _header(file, member.file_size, member.filename)


def _header(file: IO[bytes], file_bytes: int, name: str) -> _Header:
    """Return an array's header, once it agrees with the file's size."""
    is_first_version = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, is_fortran, dtype = read_header(file)
    stored_bytes = file_bytes - file.tell()
    if dtype.kind not in "biuf":
        raise ValueError(f"{name} holds {dtype}")
    if math.prod(shape) * dtype.itemsize != stored_bytes:
        raise ValueError(f"{name} claims shape {shape} but holds {stored_bytes:,} bytes")
    return _Header(shape, "F" if is_fortran else "C", dtype, file.tell())


def _inflate(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> U8:
    """Ask `zipfile` for the member as it is stored, and inflate it with ISA-L, which is quicker.

    Piece by piece, so that a large array is in memory only once.
    """
    raw = copy(member)
    raw.compress_type, raw.file_size = zipfile.ZIP_STORED, member.compress_size
    del raw.CRC
    content, inflater = np.empty(member.file_size, np.uint8), isal_zlib.decompressobj(-15)
    filled = checksum = 0
    with archive.open(raw) as file:
        while filled < len(content) and (piece := file.read(_CHUNK_BYTES)):
            if member.compress_type == zipfile.ZIP_DEFLATED:
                piece = inflater.decompress(piece, len(content) - filled)
            content[filled : filled + len(piece)] = np.frombuffer(piece, np.uint8)
            filled, checksum = filled + len(piece), isal_zlib.crc32(piece, checksum)
    if (filled, checksum) != (len(content), member.CRC):
        raise ValueError(f"{member.filename} fails its checksum")
    return content
