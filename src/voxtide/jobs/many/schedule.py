"""Hand logs to workers, and hand them out again when a worker dies."""

import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress

from voxtide.core.errors import VoxtideError
from voxtide.jobs.many.attempt import Attempt, Report
from voxtide.jobs.many.task import Task
from voxtide.jobs.many.workers import WorkerLost, Workers

ATTEMPTS = 3
_POLL_S = 0.02
_NO_WORKER_S = 120
_KILLER = (
    f"Its worker died {ATTEMPTS} times, most likely for lack of memory. Use larger voxels or a "
    "smaller grid, or run this log alone to see the cause."
)


class Schedule:
    """One run's logs on their way through some workers."""

    def __init__(
        self,
        tasks: Sequence[Task],
        workers: Workers,
        begin: Callable[[Task, int], Attempt],
        limit: Callable[[], int],
        tell: Callable[[str], None],
    ) -> None:
        """`begin` takes a log and its worker's threads. `limit` is how many may run just now."""
        self._waiting, self._workers = deque(tasks), workers
        self._begin, self._limit, self._tell = begin, limit, tell
        self._running: dict[str, Attempt] = {}
        self._deaths: Counter[str] = Counter()

    def reports(self) -> Generator[tuple[Task, Report], None, None]:
        """Yield each log as it ends. Closing this stops the logs that are under way."""
        try:
            while self._waiting or self._running:
                self._hand_out(self._living())
                time.sleep(_POLL_S)
                yield from self._collect()
        finally:
            for attempt in self._running.values():
                with suppress(OSError):
                    attempt.lease.revoke()

    def _living(self) -> dict[str, int]:
        """Return the workers' threads, waiting for one to join or restart if there is none."""
        if not (self._workers.threads() or self._running):
            self._tell(f"note: The cluster has no worker. Waiting {_NO_WORKER_S} s for one.")
            deadline_s = time.monotonic() + _NO_WORKER_S
            while not self._workers.threads():
                if time.monotonic() > deadline_s:
                    raise VoxtideError("The cluster has no worker. Start some, and run again.")
                time.sleep(_POLL_S)
        return self._workers.threads()

    def _hand_out(self, living: dict[str, int]) -> None:
        for worker, threads in living.items():
            if worker not in self._running and self._has_room():
                self._running[worker] = self._begin(self._waiting.popleft(), threads)
                self._workers.start(worker, self._running[worker])

    def _has_room(self) -> bool:
        """A log's last attempt has the machine to itself, in case the others took its memory."""
        if not (self._waiting and self._running):
            return bool(self._waiting)
        tasks = [self._waiting[0], *(attempt.task for attempt in self._running.values())]
        is_last = any(self._deaths[task.name] == ATTEMPTS - 1 for task in tasks)
        return len(self._running) < self._limit() and not (is_last and self._workers.shares_machine)

    def _collect(self) -> Iterator[tuple[Task, Report]]:
        for worker, attempt in list(self._running.items()):
            try:
                if (report := self._workers.poll(worker)) is None:
                    continue
                attempt.lease.release()
            except WorkerLost:
                report = self._after_death(attempt)
            del self._running[worker]
            if report:
                yield attempt.task, report

    def _after_death(self, attempt: Attempt) -> Report | None:
        attempt.lease.revoke()
        self._deaths[attempt.task.name] += 1
        if self._deaths[attempt.task.name] == ATTEMPTS:
            return Report(error=_KILLER)
        self._tell(f"warning: {attempt.task.name}: Its worker died, so it will be run again.")
        self._waiting.append(attempt.task)
        return None
