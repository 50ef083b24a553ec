"""Workers on this machine. They talk over pipes, and never import the user's script."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from multiprocessing import resource_tracker
from typing import TYPE_CHECKING

from loky import BrokenProcessPool, ProcessPoolExecutor, cpu_count

from voxtide.jobs.many.workers import WorkerLost

if TYPE_CHECKING:
    from voxtide.jobs.many.attempt import Attempt, Report

_WORKER_BYTES = 1.5e9
_PARENT_CHECK_S = 0.2


class LocalWorkers:
    """A pool of one process for each worker, since a death breaks the whole of its pool."""

    shares_machine = True

    def __init__(self, log_count: int, workers: int | None, threads: int | None) -> None:
        count, each = share_cores(cpu_count(), log_count, workers, threads)
        self._threads = dict.fromkeys(map(str, range(count)), each)
        self._pools: dict[str, ProcessPoolExecutor] = {}
        self._futures: dict[str, Future[Report]] = {}

    def threads(self) -> dict[str, int]:
        return self._threads

    def start(self, worker: str, attempt: "Attempt") -> None:
        try:
            self._submit(worker, attempt)
        except BrokenProcessPool:  # it died while it was idle
            self._stop(worker)
            self._submit(worker, attempt)

    def poll(self, worker: str) -> "Report | None":
        future = self._futures[worker]
        try:
            return future.result() if future.done() else None
        except BrokenProcessPool:
            self._stop(worker)
            raise WorkerLost from None

    def close(self) -> None:
        for worker in list(self._pools):
            self._stop(worker)

    def _submit(self, worker: str, attempt: "Attempt") -> None:
        self._open(worker)  # first, as this starts loky's tracker, which clears the mask
        with _ctrl_c_held_back():
            self._futures[worker] = self._pools[worker].submit(attempt.run)

    def _open(self, worker: str) -> None:
        if worker not in self._pools:
            threads = str(self._threads[worker])
            limits = dict.fromkeys(("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"), threads)
            self._pools[worker] = ProcessPoolExecutor(
                1,
                initializer=_settle_in,
                initargs=(os.getpid(),),
                env={**limits, "OPENBLAS_NUM_THREADS": "1"},
            )

    def _stop(self, worker: str) -> None:
        self._pools.pop(worker).shutdown(kill_workers=True)


def share_cores(
    cores: int, log_count: int, workers: int | None, threads: int | None
) -> tuple[int, int]:
    """Return the number of workers and the threads of each, filling in what was not chosen."""
    from voxtide.core.memory import machine_bytes

    fitting = max(1, min(cores // (threads or 1), int(machine_bytes() / _WORKER_BYTES)))
    count = min(workers or fitting, log_count)
    return count, threads or max(1, cores // count)


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """A process that is started meanwhile inherits this, and so is deaf while Python boots."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # starting it would clear the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _settle_in(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which ends us
    gc.set_threshold(200_000)  # imports make many objects and little garbage
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_PARENT_CHECK_S)
    os._exit(1)
