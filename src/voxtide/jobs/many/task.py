"""What a job is given for each log, and what comes back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from voxtide.core.log import Log
from voxtide.core.options import ReadOptions
from voxtide.jobs.progress import Progress, no_progress, tell_nobody
from voxtide.readers.pose_choice import with_poses
from voxtide.readers.source import Source


@dataclass(frozen=True)
class Task:
    """One log's turn on a worker."""

    source: Source
    name: str
    """Safe as a file's name, the same in every run into the folder, and no other log's."""
    out: Path
    """The log's own folder. A job that also writes elsewhere should hold this one meanwhile."""
    options: ReadOptions
    threads: int = 1
    progress: Progress = no_progress
    """Call it for each frame, and just before finishing. It raises `store.claim.Superseded` once
    the log is no longer this worker's, after which nothing may be written, not even to clean up."""
    tell: Callable[[str], None] = tell_nobody

    @property
    def path(self) -> Path:
        """The log's absolute path, which opens it with `read`."""
        return Path(self.source.address)

    @property
    def read(self) -> ReadOptions:
        """The user's choices, with this log's scene."""
        return replace(self.options, scene=self.source.scene or None)

    def open(self) -> Log:
        """Return the log, without searching for it again."""
        return with_poses(self.source.open(), self.options.poses)


@dataclass(frozen=True)
class Done:
    """What a job made of one log."""

    frame_count: int
    outputs: Sequence[Path]
    """The files or whole folders that it wrote. The log is finished while they stay as they are."""
    details: Mapping[str, Any] | None = None
    """Anything JSON-ready. Its `Outcome` has it, in later runs that skip the log too."""


@dataclass(frozen=True)
class Job:
    """What to do with each log."""

    command: str
    work: Callable[[Task], Done]
    """Sent to the workers. It must be able to complete what a killed call left."""
    settings: Mapping[str, Any]
    """All that decides the result beside the log and how it is read. Compared by `repr`."""


@dataclass(frozen=True)
class Outcome:
    """How one log fared."""

    name: str
    log: str
    """Its path, and its scene if the path holds several."""
    status: Literal["done", "skipped", "failed"]
    out: Path | None = None
    frame_count: int = 0
    error: str = ""
    notes: tuple[str, ...] = ()
    details: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Batch:
    """How every log fared, in the order in which they were found."""

    out: Path
    outcomes: tuple[Outcome, ...]

    @property
    def done(self) -> list[Outcome]:
        """The logs that this run finished."""
        return [outcome for outcome in self.outcomes if outcome.status == "done"]

    @property
    def skipped(self) -> list[Outcome]:
        """The logs that an earlier run finished."""
        return [outcome for outcome in self.outcomes if outcome.status == "skipped"]

    @property
    def failed(self) -> list[Outcome]:
        """The logs that could not be finished, each with its `error`."""
        return [outcome for outcome in self.outcomes if outcome.status == "failed"]
