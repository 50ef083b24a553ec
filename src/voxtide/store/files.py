"""Files that are whole or absent."""

import errno
import glob
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SCRATCH_SUFFIX = ".voxtide-tmp"


def scratch_path(path: Path) -> Path:
    """Return a hidden name beside `path` that no reader takes for a result."""
    return path.with_name(f".{path.name}.{os.getpid()}{SCRATCH_SUFFIX}")


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Name `path` in a system's error that names no file, or only a scratch one."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or SCRATCH_SUFFIX in str(error.filename)):
            error.filename = str(path)
        raise


def make_way(path: Path) -> None:
    """Before any long work, raise if the file cannot be written, and clear a killed try at it."""
    place = next(filter(Path.exists, path.parents), Path())
    if not (place.is_dir() and os.access(place, os.W_OK)):
        number = errno.EACCES if place.is_dir() else errno.ENOTDIR
        raise OSError(number, os.strerror(number), str(place.absolute()))
    remove_scratch(path.parent, of=f"{glob.escape(path.name)}.[0-9]*")


def write_whole(path: Path, content: bytes) -> None:
    """Put `content` at `path`, or leave what was there if the write is cut short."""
    scratch = scratch_path(path)
    try:
        with naming(path):
            scratch.write_bytes(content)
            scratch.replace(path)
    finally:
        with suppress(OSError):  # the first error is the one to tell
            scratch.unlink()


def remove_scratch(*folders: Path, of: str = "*") -> None:
    """Remove what a run that was cut short left in these folders, of names that match `of`."""
    for folder in folders:
        for path in folder.glob(f".{of}{SCRATCH_SUFFIX}"):
            if _is_in_use(path):
                continue
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)


def _is_in_use(scratch: Path) -> bool:
    """Return whether another process that Linux shows to be running has this scratch name."""
    pid = scratch.name.removesuffix(SCRATCH_SUFFIX).rpartition(".")[2]
    return pid.isdecimal() and int(pid) != os.getpid() and os.access(f"/proc/{pid}/cwd", os.F_OK)
