"""The workers of a Dask cluster that the user started."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import cloudpickle

from voxtide.core.errors import VoxtideError
from voxtide.core.extras import needs_extra
from voxtide.jobs.many.attempt import Attempt, Report
from voxtide.jobs.many.workers import WorkerLost

with needs_extra("cluster", "--scheduler"):
    from distributed import Client, KilledWorker
    from distributed.comm import resolve_address

_CONNECT_S = 4
_CENSUS_S = 0.25
_CLIENT_LOG = logging.getLogger("distributed.client")


class ClusterWorkers:
    """Each log is pinned to its worker. Dask would otherwise repeat it by rules of its own."""

    shares_machine = False

    def __init__(self, address: str) -> None:
        self._address = address
        self._futures: dict[str, Any] = {}
        self._threads: dict[str, int] = {}
        self._counted_s = -_CENSUS_S
        with self._talking():
            resolve_address(address)  # a client is slow to give up on a malformed one
            self._client = Client(address, timeout=_CONNECT_S, set_as_default=False)
        _CLIENT_LOG.addFilter(_is_no_error)

    def threads(self) -> dict[str, int]:
        if time.monotonic() - self._counted_s >= _CENSUS_S:
            with self._talking():
                self._threads = self._client.nthreads()
            self._counted_s = time.monotonic()
        return self._threads

    def start(self, worker: str, attempt: Attempt) -> None:
        with self._talking():
            self._futures[worker] = self._client.submit(
                _envelope(attempt), key=f"voxtide-{attempt.lease.token}", workers=[worker]
            )

    def poll(self, worker: str) -> Report | None:
        if not self._futures[worker].done() and worker in self.threads():
            return None
        future = self._futures.pop(worker)
        try:
            # An answer that is done may still be lost with the worker that holds it.
            answer: Report | str = future.result(timeout=_CONNECT_S if future.done() else 0)
        except (KilledWorker, CancelledError, TimeoutError):
            self._counted_s = -_CENSUS_S
            self.threads()  # raises if it is the scheduler that was lost
            raise WorkerLost from None
        finally:
            future.release()
        if isinstance(answer, str):
            raise VoxtideError(f"The Dask worker at {worker} {answer}")
        return answer

    def close(self) -> None:
        self._client.close()
        _CLIENT_LOG.removeFilter(_is_no_error)

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Dask raises many kinds, plain Exception among them
            raise VoxtideError(
                f"No Dask scheduler answers at {self._address} ({error}). Check the address, or "
                "leave --scheduler out to use this machine's cores."
            ) from None


def _is_no_error(record: logging.LogRecord) -> bool:
    """A lost scheduler gets a message of ours in place of the client's tracebacks."""
    return record.levelno < logging.ERROR


def _envelope(attempt: Attempt) -> Callable[[], Report | str]:
    """Return a function that a process without voxtide can load, as the scheduler must.

    It answers with a string if the worker is unfit for any log.
    """
    wanted, out, sealed = version("voxtide"), str(attempt.ledger.out), cloudpickle.dumps(attempt)

    def run() -> Any:
        import pickle
        from importlib.metadata import distributions

        found = next((each.version for each in distributions(name="voxtide")), None)
        if found != wanted:
            has = f"voxtide {found}" if found else "no voxtide"
            return f"has {has}. Install voxtide {wanted} on every worker."
        attempt = pickle.loads(sealed)
        if not attempt.lease.is_held():
            return f"cannot see {out}. Give an --out that all machines share at the same path."
        return attempt.run()

    return run
