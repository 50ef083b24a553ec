"""Where many logs run. `--help` reads this, so it imports nothing heavy."""

from dataclasses import dataclass

from voxtide.core.errors import VoxtideError


@dataclass(frozen=True, kw_only=True)
class Spread:
    """Where the logs run, if there are several.

    Parameters
    ----------
    workers
        How many logs to work on at once. By default, one for each core or Dask worker.
    scheduler
        A Dask scheduler's address, such as tcp://127.0.0.1:8786. By default, local cores are used.
    """

    workers: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise VoxtideError(f"workers is {self.workers}. Give a number of 1 or more.")
        if self.scheduler is not None and not self.scheduler.strip():
            raise VoxtideError("scheduler is empty. Give its address, or leave it out.")


LOCAL = Spread()
