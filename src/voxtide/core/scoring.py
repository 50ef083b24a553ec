"""What a score is computed from."""

from dataclasses import dataclass, field

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.occupancy import Occupancy


@dataclass(frozen=True, eq=False)
class Sample:
    """One frame's prediction and truth, on one grid and with the same class ids."""

    prediction: Occupancy
    truth: Occupancy
    origins_m: F64 = field(default_factory=lambda: np.zeros((0, 3)))
    """(K, 3) ray origins in the grid's frame."""
    posed: bool = False
    """Whether the truth's `world_from_grid` and `timestamp_ns` are real."""
    speed_mps: float | None = None
    path_xy: F64 | None = None
    """(N, 2) the ego's coming path in the grid's frame."""
    previous: "Sample | None" = None
    """The frame before in the same scene, whose own `previous` is None."""
    scene: str = ""
    name: str = ""
