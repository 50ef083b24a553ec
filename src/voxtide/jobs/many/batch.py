"""Run a job on every log that is not finished yet."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from voxtide.jobs.many.attempt import Attempt, Report
from voxtide.jobs.many.find import Found
from voxtide.jobs.many.ledger import Ledger, open_ledger
from voxtide.jobs.many.local import LocalWorkers
from voxtide.jobs.many.schedule import Schedule
from voxtide.jobs.many.spread import LOCAL, Spread
from voxtide.jobs.many.task import Batch, Job, Outcome, Task
from voxtide.jobs.many.workers import Workers
from voxtide.jobs.options import to_record
from voxtide.jobs.progress import Progress, no_progress, tell_nobody
from voxtide.kernels.threads import thread_count

_MAX_THREADS = 8  # a log gains nothing from more
_KERNELS = Path(__file__).parents[2] / "kernels"


def run_many(
    found: Found,
    out: str | os.PathLike[str],
    job: Job,
    spread: Spread = LOCAL,
    *,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    tell: Callable[[str], None] = tell_nobody,
) -> Batch:
    """Do the logs that are not finished yet. `progress` counts logs. A bad log raises nothing.

    `threads` is for each log. `overwrite` only lets the results lie beside other files: whether
    one may be replaced is for `job.work` to say.
    """
    threads = threads if threads is None else thread_count(threads)
    for note in found.notes:
        tell(f"note: {note}")
    with ExitStack() as stack:
        cluster = _connect(spread.scheduler, stack) if spread.scheduler else None
        ledger = stack.enter_context(open_ledger(Path(out).resolve(), beside_others=overwrite))
        tasks, recipe = _tasks(found, ledger), _recipe(found, job)
        outcomes = dict(_skipped(tasks, ledger, recipe))
        progress(len(outcomes), len(tasks))
        if waiting := [task for task in tasks if task.name not in outcomes]:
            workers = cluster or stack.enter_context(
                closing(LocalWorkers(len(waiting), spread.workers, threads))
            )

            def begin(task: Task, offered: int) -> Attempt:
                task = replace(task, threads=threads or min(offered, _MAX_THREADS))
                return Attempt(job.work, task, recipe, ledger, ledger.lease(task.name, task.out))

            limit = _limit(spread.workers or len(waiting), workers, ledger)
            reports = Schedule(waiting, workers, begin, limit, tell).reports()
            for task, report in stack.enter_context(closing(reports)):
                outcomes[task.name] = _conclude(task, report, ledger, tell)
                progress(len(outcomes), len(tasks))
    unfound = [Outcome(p.name, str(p), "failed", error=why) for p, why in found.problems.items()]
    return Batch(Path(out), (*(outcomes[task.name] for task in tasks), *unfound))


def _connect(address: str, stack: ExitStack) -> Workers:
    from voxtide.jobs.many.cluster import ClusterWorkers

    return stack.enter_context(closing(ClusterWorkers(address)))


def _tasks(found: Found, ledger: Ledger) -> list[Task]:
    return [
        Task(source, name, ledger.out / name, found.read)
        for source, name in zip(found.sources, ledger.names(found.sources), strict=True)
    ]


def _recipe(found: Found, job: Job) -> str:
    read = to_record(replace(found.read, scene=None))
    return json.dumps([version("voxtide"), job.command, dict(job.settings), read], default=repr)


def _skipped(tasks: list[Task], ledger: Ledger, recipe: str) -> Iterator[tuple[str, Outcome]]:
    for task in tasks:
        if receipt := ledger.finished(task.name, recipe):
            yield task.name, replace(_outcome(task, Report(receipt)), status="skipped")


def _limit(most: int, workers: Workers, ledger: Ledger) -> Callable[[], int]:
    """On first use one worker compiles the kernels, and the others wait to load them."""
    cache = Path(os.environ.get("NUMBA_CACHE_DIR") or _KERNELS)
    is_cold = workers.shares_machine and os.access(cache, os.W_OK) and not any(cache.rglob("*.nbi"))
    return lambda: 1 if is_cold and not ledger.warm.exists() else most


def _conclude(task: Task, report: Report, ledger: Ledger, tell: Callable[[str], None]) -> Outcome:
    for note in report.notes:
        tell(f"{task.name}: {note}")
    if report.receipt:
        ledger.record(task.name, report.receipt)
    else:
        tell(f"{task.name}: failed: {report.error.splitlines()[0]}")
    return _outcome(task, report)


def _outcome(task: Task, report: Report) -> Outcome:
    failed = Outcome(task.name, task.source.choice, "failed", task.out, notes=report.notes)
    if not (receipt := report.receipt):
        return replace(failed, error=report.error)
    return replace(failed, status="done", frame_count=receipt.frame_count, details=receipt.details)
