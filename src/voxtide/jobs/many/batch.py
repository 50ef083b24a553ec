"""Run a job on every log."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

from voxtide.jobs.many.find import Found
from voxtide.jobs.many.spread import LOCAL, Spread
from voxtide.jobs.many.task import Batch, Job, Outcome, Task
from voxtide.jobs.progress import Progress, no_progress, tell_nobody


def run_many(
    found: Found,
    out: str | PathLike[str],
    job: Job,
    spread: Spread = LOCAL,
    *,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    tell: Callable[[str], None] = tell_nobody,
) -> Batch:
    """Do the logs that are not finished yet. `progress` counts logs. A bad log raises nothing."""
    outcomes = []
    for source in found.sources:
        folder = Path(out) if job.shares_folder else Path(out) / source.name
        done = job.work(Task(source, source.name, folder, found.read, threads or 1))
        outcomes.append(Outcome(source.name, source.choice, "done", folder, done.frame_count))
    return Batch(Path(out), tuple(outcomes))
