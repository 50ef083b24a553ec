"""A job's log, whether its caller gave it opened, by its path, or as one of many."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from voxtide.core.log import Log
from voxtide.core.options import ReadOptions
from voxtide.jobs.many.names import plain_name
from voxtide.jobs.many.task import Task
from voxtide.jobs.options import to_record
from voxtide.jobs.progress import Progress
from voxtide.kernels.threads import thread_count
from voxtide.readers.pictures import PicturesOnly
from voxtide.readers.search import open_log, open_pictures
from voxtide.store.meta import Meta


@dataclass(frozen=True)
class Opened:
    """A log, and what a job needs to work on it."""

    log: Log
    path: str
    """Absolute; empty if it came opened."""
    read: ReadOptions
    name: str
    """Safe as a folder's name."""
    threads: int
    progress: Progress
    tell: Callable[[str], None]

    @classmethod
    def alone(
        cls,
        log: Log | str | PathLike[str],
        read: ReadOptions,
        threads: int | None,
        progress: Progress,
        tell: Callable[[str], None],
        *,
        pictures: bool = False,
    ) -> "Opened":
        """Take a log or its path. With `pictures`, no scan is ever read."""
        if isinstance(log, Log):
            log, path = PicturesOnly(log) if pictures else log, ""
        else:
            path = str(Path(log).expanduser().resolve())
            log = (open_pictures if pictures else open_log)(Path(log), read)
        return cls(log, path, read, plain_name(log.name), thread_count(threads), progress, tell)

    @classmethod
    def of(cls, task: Task, *, pictures: bool = False) -> "Opened":
        """Take one log of many."""
        log, path = task.source.pictures() if pictures else task.open(), str(task.path.resolve())
        return cls(log, path, task.read, task.name, task.threads, task.progress, task.tell)

    def recorded_in(self, meta: Meta) -> Meta:
        """Return `meta` with what opens the log again."""
        return replace(meta, log_path=self.path, read_options=to_record(self.read))
