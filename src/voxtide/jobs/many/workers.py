"""What local processes and a Dask cluster have in common."""

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from voxtide.jobs.many.attempt import Attempt, Report


class WorkerLost(Exception):
    """The worker died, or is presumed dead."""


class Workers(Protocol):
    """Named processes. Each has one log at a time, so a death is blamed on the right log."""

    shares_machine: bool
    """They draw on this machine's memory and its cache of compiled kernels."""

    def threads(self) -> dict[str, int]:
        """Return the workers there are now, with the threads that each may use."""

    def start(self, worker: str, attempt: "Attempt") -> None:
        """Hand a log to an idle worker."""

    def poll(self, worker: str) -> "Report | None":
        """Return the worker's answer if it has one, or raise `WorkerLost`."""

    def close(self) -> None:
        """Let go of the workers, without waiting for their logs."""
