"""The settings that decide a fit's result. `--help` reads them, so this imports nothing heavy."""

from dataclasses import dataclass

from voxtide.core.errors import VoxtideError
from voxtide.jobs.options import GridOptions


@dataclass(frozen=True, kw_only=True)
class FitOptions(GridOptions):
    """How `fit_log` labels a log.

    Parameters
    ----------
    steps
        Steps of descent through the volume renderer for each picture. 0 keeps the matches as they
        are, which is faster and needs no PyTorch.
    """

    steps: int = 2

    def __post_init__(self) -> None:
        if self.steps < 0:
            raise VoxtideError(f"steps is {self.steps}. Give 0 or more.")
