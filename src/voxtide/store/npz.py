"""NumPy's `.npz`, written fast and read without trusting its headers."""

import io
import math
import zipfile
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path
from tokenize import TokenError

import numpy as np
from isal import isal_zlib
from numpy.lib import format as npy

from voxtide.core.arrays import Array
from voxtide.core.errors import VoxtideError
from voxtide.core.memory import require_memory

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, TokenError)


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
    compressor = isal_zlib.compressobj(1, wbits=-15)
    deflated = [compressor.compress(head), compressor.compress(body), compressor.flush()]
    member = zipfile.ZipInfo(f"{name}.npy")
    member.compress_type = zipfile.ZIP_DEFLATED
    member.CRC = isal_zlib.crc32(body, isal_zlib.crc32(head))
    member.file_size, member.compress_size = len(head) + len(body), sum(map(len, deflated))
    return member, deflated


def read_npz(path: Path, names: Collection[str]) -> dict[str, Array]:
    """Return those of `names` that the file holds. Each must be an array of plain numbers."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = {name: f"{name}.npy" for name in names if f"{name}.npy" in archive.namelist()}
            size_bytes = sum(_checked_size(archive, member) for member in members.values())
            require_memory(size_bytes, f"Reading {path}", "Write it again on a smaller grid.")
            return {name: npy.read_array(archive.open(member)) for name, member in members.items()}
    except VoxtideError:
        raise
    except _DAMAGE as error:
        raise VoxtideError(
            f"{path} is damaged or is not an .npz of numbers ({error}). Copy or write it again."
        ) from error


def _checked_size(archive: zipfile.ZipFile, member: str) -> int:
    """Return the bytes that a member's array takes, once its header and the archive agree."""
    if archive.getinfo(member).header_offset < 0:
        raise ValueError(f"{member} starts before the file does")
    if archive.getinfo(member).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{member} is not packed as NumPy packs it")
    with archive.open(member) as file:
        is_first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
        stored_bytes = archive.getinfo(member).file_size - file.tell()
    if dtype.kind not in "biuf":
        raise ValueError(f"{member} holds {dtype}")
    if math.prod(shape) * dtype.itemsize != stored_bytes:
        raise ValueError(f"{member} claims shape {shape} but holds {stored_bytes:,} bytes")
    return stored_bytes
