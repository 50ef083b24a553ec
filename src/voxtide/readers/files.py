"""Find files whatever their letter case, and name them when they cannot be read."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError

import numpy as np

from voxtide.core.arrays import Array
from voxtide.core.errors import VoxtideError

_MAX_TEXT_MB, _MAX_LINES, _MAX_ARRAY_MB = 256, 5_000_000, 1000
_MAX_LISTED, _MAX_NAME_BYTES = 30, 255
NPY_DAMAGE = (ValueError, TypeError, OverflowError, SyntaxError, TokenError)
"""What NumPy raises for a damaged .npy."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the system's refusal to read `path` into a message."""
    try:
        yield
    except FileNotFoundError:
        raise VoxtideError(f"{path} does not exist. Check the path, or restore it.") from None
    except OSError as error:
        raise VoxtideError(
            f"{path} cannot be read: {error.strerror or error}. Check it and its permissions."
        ) from None


def require_size(path: Path, size_bytes: int, limit_mb: int) -> None:
    """Refuse a file that holds, or unpacks to, more than its kind may."""
    if size_bytes > limit_mb * 10**6:
        raise VoxtideError(
            f"{path} holds over {limit_mb:,} MB, the limit for such a file. Check that it is the "
            "right one, or split the log."
        )


def read_text(path: Path, limit_mb: int = _MAX_TEXT_MB) -> str:
    """Return a UTF-8 file's text. Other bytes can matter only in comments, so they are let by."""
    with reading(path):
        require_size(path, path.stat().st_size, limit_mb)
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise VoxtideError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    return text


def read_lines(path: Path) -> list[str]:
    """Return a text file's lines, blank ones too."""
    text = read_text(path)
    if text.count("\n") > _MAX_LINES:
        raise VoxtideError(f"{path} has over {_MAX_LINES:,} lines, the limit. Split the log.")
    return text.split("\n")


def read_array(path: Path) -> Array:
    """Return the numbers in a .npy file. Mapping it checks its header against its size."""
    with reading(path):
        require_size(path, path.stat().st_size, _MAX_ARRAY_MB)
        try:
            array = np.lib.format.open_memmap(path, mode="r")
        except NPY_DAMAGE:
            array = None
        if array is None or array.dtype.kind not in "biuf":
            raise VoxtideError(f"{path} is cut or holds no plain numbers. Save it with numpy.save.")
        return np.array(array)


def require_name(name: str, given_in: Path) -> None:
    """Refuse a path, given in a file, that the system would not even look up."""
    if "\0" in name or max(map(len, re.split(rb"[/\\]", name.encode()))) > _MAX_NAME_BYTES:
        raise VoxtideError(f"{given_in}: {name[:60]!r} cannot be a file's name. Correct it.")


def find(folder: Path, name: str) -> Path | None:
    """Return the entry of `folder` with this lower-case name, in any letter case."""
    matches = [entry.name for entry in _entries(folder) if entry.name.lower() == name]
    return folder / max(matches) if matches else None  # lower case sorts last


def locate(folder: Path, *names: str) -> Path:
    """Return `folder/name/...` as it is spelled on disk, or as given where it is missing."""
    for name in names:
        folder = find(folder, name) or folder / name
    return folder


def subfolders(folder: Path) -> list[Path]:
    """Return the folders in `folder`, in natural order."""
    return _in_order(folder, [entry.name for entry in _entries(folder) if entry.is_dir()])


def files_of_type(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Return the files in `folder` that end in one of `suffixes`, in natural order."""
    ends = tuple(suffixes)
    names = [e.name for e in _entries(folder) if e.name.lower().endswith(ends) and not e.is_dir()]
    return _in_order(folder, names)


def numbered_files(folder: Path, suffixes: Collection[str]) -> dict[int, Path]:
    """Return the files such as `000012.bin` by their number, in order."""
    return {int(p.stem): p for p in files_of_type(folder, suffixes) if p.stem.isdecimal()}


def listed(choices: Sequence[str]) -> str:
    """Return choices for a message, one a line."""
    more = [f"and {len(choices) - _MAX_LISTED} more"] if len(choices) > _MAX_LISTED else []
    return "".join(f"\n  {choice}" for choice in [*choices[:_MAX_LISTED], *more])


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    """Return what a folder holds, without hidden files such as macOS's `._0.bin`."""
    with reading(folder):
        if not folder.is_dir():
            return []
        return [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]


def _in_order(folder: Path, names: list[str]) -> list[Path]:
    """Return paths with `2` before `10`, and times such as `7.25` before `7.5`."""

    def key(name: str) -> tuple[list[str | tuple[int, str]], str]:
        parts = re.split(r"(\d+(?:\.\d+(?=\.\D))?)", name.lower())
        numbers = [part.partition(".") for part in parts]
        return [(int(n[0]), n[2]) if i % 2 else parts[i] for i, n in enumerate(numbers)], name

    return [folder / name for name in sorted(names, key=key)]
