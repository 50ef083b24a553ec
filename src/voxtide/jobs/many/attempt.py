"""What a worker does with one log."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from voxtide.core.errors import VoxtideError, explained
from voxtide.jobs.many.ledger import Lease, Ledger, Receipt
from voxtide.jobs.many.stamps import Stamp, log_files
from voxtide.jobs.many.task import Done, Task
from voxtide.store.claim import Superseded


@dataclass(frozen=True)
class Report:
    """A worker's answer: a receipt, or else an error."""

    receipt: Receipt | None = None
    error: str = ""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Attempt:
    """All that is sent to a worker."""

    work: Callable[[Task], Done]
    task: Task
    recipe: str
    ledger: Ledger
    lease: Lease

    def run(self) -> Report:
        """Do the log. Whatever is wrong with it is answered and not raised."""
        notes: list[str] = []
        try:
            receipt = self._finish(replace(self.task, progress=self._progress, tell=notes.append))
        except Superseded:
            return Report(error=f"{self.lease.path} was changed during the run. Run again.")
        except Exception as error:
            cause = " ".join([_cause(error), *getattr(error, "__notes__", [])])
            return Report(error=cause, notes=tuple(notes))
        return Report(receipt, notes=tuple(notes))

    def _finish(self, task: Task) -> Receipt:
        self.lease.require()
        if not task.path.exists():
            raise VoxtideError(
                f"The worker cannot see {task.path}. Every worker needs the logs at the same path."
            )
        # Before the work, so that a log that changes meanwhile does not count as finished.
        inputs = Stamp.of(log_files(task.source), skip=self.ledger.out)
        done = self.work(task)
        outputs = Stamp.of(map(Path.absolute, done.outputs))
        return Receipt(self.recipe, inputs, outputs, done.frame_count, done.details)

    def _progress(self, done: int, total: int) -> None:
        self.lease.require()
        if done and not self.ledger.warm.exists():
            self.ledger.warm.touch()


def _cause(error: Exception) -> str:
    if isinstance(error, VoxtideError):
        return str(error)
    if isinstance(error, OSError) and error.errno:
        return explained(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer --workers, larger voxels or a smaller grid."
    return f"{type(error).__name__}: {error}. Run this log alone to see where."
