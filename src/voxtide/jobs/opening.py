"""A job's log, which its caller gives opened or by its path."""

from os import PathLike
from pathlib import Path

from voxtide.core.log import Log
from voxtide.core.options import ReadOptions
from voxtide.readers import open_log


def opened(log: Log | str | PathLike[str], read: ReadOptions) -> tuple[Log, str]:
    """Return the log, and the absolute path that results record: empty if it came opened."""
    if isinstance(log, Log):
        return log, ""
    return open_log(Path(log), read), str(Path(log).expanduser().resolve())
