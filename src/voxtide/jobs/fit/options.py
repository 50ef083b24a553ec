"""The settings that decide a fit's result. `--help` reads them, so this imports nothing heavy."""

from dataclasses import dataclass

from voxtide.core.errors import VoxtideError


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """How `fit_log` labels a log.

    Parameters
    ----------
    voxel_size_m
        A voxel's edge, in metres.
    half_width_m
        How far the grid reaches ahead, behind and to each side of the ego, in metres.
    height_m
        The grid's height, in metres, from 1 m below the road.
    steps
        Steps of descent through the volume renderer for each picture. 0 keeps the matches as they
        are, which is faster and needs no PyTorch.
    """

    voxel_size_m: float = 0.4
    half_width_m: float = 40.0
    height_m: float = 6.4
    steps: int = 2

    def __post_init__(self) -> None:
        if self.steps < 0:
            raise VoxtideError(f"steps is {self.steps}. Give 0 or more.")
