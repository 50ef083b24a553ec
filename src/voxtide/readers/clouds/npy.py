"""NumPy's .npy and .npz. Only raw numbers are read, so nothing is ever unpickled."""

import math
import zipfile
import zlib
from pathlib import Path
from typing import IO

import numpy as np

from voxtide.core.arrays import Array
from voxtide.core.errors import VoxtideError
from voxtide.readers.clouds.sizes import damaged, require_held, require_one_scan
from voxtide.readers.files import NPY_DAMAGE

_WIDTHS = range(3, 17)
_OBVIOUS = ("points", "xyz", "cloud", "pointcloud", "point_cloud", "pts", "pc", "lidar", "scan")
_DEFLATE_BEST_RATIO = 1032


def read_npy(path: Path) -> dict[str, Array]:
    """Return a structured array's fields, or a plain one's x, y, z and intensity."""
    with path.open("rb") as file:
        array = _read_array(path, file, path.stat().st_size)
    if array is None:
        raise VoxtideError(
            f"{path} holds pickled Python objects, which are unsafe to load. Save an array of "
            "numbers."
        )
    if columns := _columns(array):
        return columns
    raise VoxtideError(
        f"{path} holds an array of shape {array.shape}. Save one row of x, y, z for each point."
    )


def read_npz(path: Path) -> dict[str, Array]:
    """Return the arrays x, y and z or the one array of points, and those beside them."""
    arrays = _read_archive(path)
    if {"x", "y", "z"} <= arrays.keys():
        return arrays
    if any(arrays[name].ndim == 3 for name in arrays.keys() & {"semantics", "state"}):
        raise VoxtideError(f"{path} holds a voxel grid, not a scan. Give a sensor log.")
    clouds = {name: columns for name, array in arrays.items() if (columns := _columns(array))}
    names = (
        [name for name in clouds if name in _OBVIOUS]
        or [name for name in clouds if arrays[name].shape not in ((3, 3), (3, 4), (4, 4))]
        or list(clouds)
    )
    if len(names) != 1:
        held = ", ".join(f"{name} {array.shape}" for name, array in list(arrays.items())[:20])
        raise VoxtideError(
            f"{path} has {'several arrays' if names else 'no array'} that could be the points "
            f"(it holds {held or 'no arrays of numbers'}). Save them as `points`, of shape (N, 3)."
        )
    return arrays | clouds[names[0]]


def _read_archive(path: Path) -> dict[str, Array]:
    arrays = {}
    try:
        with zipfile.ZipFile(path) as archive:
            members = [each for each in archive.infolist() if each.filename.endswith(".npy")]
            claimed = sum(member.file_size for member in members)
            require_held(path, claimed, path.stat().st_size * _DEFLATE_BEST_RATIO)
            require_one_scan(path, claimed)
            for member in members:
                with archive.open(member) as file:
                    if (array := _read_array(path, file, member.file_size)) is not None:
                        arrays[member.filename[:-4].lower()] = array
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
        raise damaged(path, error) from None
    return arrays


def _read_array(path: Path, file: IO[bytes], size: int) -> Array | None:
    """Return the array, or None for one of Python objects."""
    form = np.lib.format
    try:
        is_first = form.read_magic(file) == (1, 0)
        read_header = form.read_array_header_1_0 if is_first else form.read_array_header_2_0
        shape, is_fortran, dtype = read_header(file)
        if dtype.hasobject:
            return None
        claimed = math.prod(shape) * dtype.itemsize
        require_held(path, claimed, size - file.tell())
        array = np.frombuffer(file.read(claimed), dtype)
        return array.reshape(shape, order="F" if is_fortran else "C")
    except VoxtideError:
        raise
    except NPY_DAMAGE as error:
        raise damaged(path, error) from None


def _columns(array: Array) -> dict[str, Array]:
    """Return the named columns of (N, C), (C, N) or organised (H, W, C) points, or none."""
    if array.dtype.names:
        return {name: array[name] for name in array.dtype.names}
    if array.ndim in (2, 3) and array.shape[-1] in _WIDTHS:
        array = np.moveaxis(array, -1, 0)
    elif array.shape == (0,):
        array = array.reshape(3, 0)
    elif array.ndim not in (2, 3) or array.shape[0] not in _WIDTHS or array.shape[-1] in (1, 2):
        return {}
    return dict(zip(("x", "y", "z", "intensity"), array, strict=False))
