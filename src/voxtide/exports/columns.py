"""One state for each column: what a vehicle that stands on the road there would meet."""

import math
from dataclasses import dataclass

import numpy as np

from voxtide.core.arrays import U8
from voxtide.core.errors import VoxtideError
from voxtide.core.occupancy import Occupancy, State
from voxtide.ground.columns import column_flags
from voxtide.ground.terrain import DROP_M, ROAD_TOLERANCE_M, Terrain
from voxtide.kernels.ground.columns import BLOCKED, CLEAR


@dataclass(frozen=True)
class Band:
    """The heights above the road that matter to a vehicle."""

    min_height_m: float = ROAD_TOLERANCE_M
    """It drives over anything lower."""
    max_height_m: float = 2.0
    """It drives under anything higher."""
    seen_height_m: float = 1.5
    """A free column was seen up to here, or to `max_height_m` if that is lower. A LiDAR on the
    roof sees little above itself."""
    road_z_m: float | None = None
    """A level road at this z of the grid, in place of the fitted one."""

    def __post_init__(self) -> None:
        tops_m = self.max_height_m, self.seen_height_m
        if not all(0 <= self.min_height_m < top_m < math.inf for top_m in tops_m):
            raise VoxtideError(
                f"The band is {self.min_height_m} to {self.max_height_m} m, seen to "
                f"{self.seen_height_m} m. Give finite heights above the road, with the minimum "
                "at 0 or more and below the other two."
            )
        if not math.isfinite(self.road_z_m or 0):
            raise VoxtideError(f"The road's z is {self.road_z_m}. Give a finite number of metres.")


def column_states(occupancy: Occupancy, terrain: Terrain, band: Band) -> U8:
    """Return the (X, Y) `State`s. With no road to count from, every observed layer counts."""
    state = occupancy.state
    if terrain.road.found:
        heights_m = {"step_m": band.min_height_m, "seen_m": band.seen_height_m}
        flags, _ = column_flags(
            occupancy, terrain, **heights_m, top_m=band.max_height_m, drop_m=DROP_M
        )
        free, blocked = flags & CLEAR != 0, flags & BLOCKED != 0
    else:
        layers = state[:, :, state.any(axis=(0, 1))]
        free = (layers == State.FREE.value).all(axis=2) & (layers.size > 0)
        blocked = (layers == State.OCCUPIED.value).any(axis=2)
    return np.where(blocked, State.OCCUPIED.value, free * State.FREE.value).astype(np.uint8)
