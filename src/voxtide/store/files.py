"""Files that are whole or absent."""

import os
from pathlib import Path

SCRATCH_SUFFIX = ".voxtide-tmp"


def scratch_path(path: Path) -> Path:
    """Return a hidden name beside `path` that no reader takes for a result."""
    return path.with_name(f".{path.name}.{os.getpid()}{SCRATCH_SUFFIX}")


def write_whole(path: Path, content: bytes) -> None:
    """Put `content` at `path`, or leave what was there if the write is cut short."""
    scratch = scratch_path(path)
    try:
        scratch.write_bytes(content)
        scratch.replace(path)
    except OSError as error:  # name the user's file, not the scratch one
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        scratch.unlink(missing_ok=True)


def remove_scratch(*folders: Path) -> None:
    """Remove what a run that was cut short left in these folders."""
    for folder in folders:
        for path in folder.glob(f".*{SCRATCH_SUFFIX}"):
            path.unlink(missing_ok=True)
