"""One state for each column: what a vehicle that stands on the road there would meet."""

import math
from dataclasses import dataclass

import numpy as np

from voxtide.core.arrays import F64, U8, Bool
from voxtide.core.errors import VoxtideError
from voxtide.core.occupancy import Occupancy, State
from voxtide.ground.terrain import DROP_M, ROAD_TOLERANCE_M, Terrain

_TOUCH = 1e-3  # voxels; a thinner overlap with the band is rounding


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
        free, blocked = _over_road(occupancy, terrain, band)
    else:
        layers = state[:, :, state.any(axis=(0, 1))]
        free = (layers == State.FREE.value).all(axis=2) & (layers.size > 0)
        blocked = (layers == State.OCCUPIED.value).any(axis=2)
    return np.where(blocked, State.OCCUPIED.value, free * State.FREE.value).astype(np.uint8)


def _over_road(occupancy: Occupancy, terrain: Terrain, band: Band) -> tuple[Bool, Bool]:
    """Return the (X, Y) columns that were seen free, and those that are blocked."""
    grid, layers = occupancy.grid, np.arange(occupancy.grid.shape[2])

    def level(height_m: float) -> F64:
        return (terrain.road_z_m[..., None] + height_m - grid.lower_m[2]) / grid.voxel_size_m

    def mask(which: Bool) -> Bool:
        voxels = np.zeros(grid.shape, np.bool_)
        voxels.ravel()[terrain.cells[which]] = True
        return voxels

    low, sunken = terrain.is_road(band.min_height_m), terrain.height_m < -DROP_M
    blocked = (mask(~low) & (layers < level(band.max_height_m) - _TOUCH)).any(axis=2)
    free, road = occupancy.state == State.FREE.value, mask(low & ~sunken)
    # The voxel over a road return is seldom free, as it overlaps the map's own road voxel.
    # Whatever stood there would have given the return in the road's place.
    seen = free | road
    seen[..., 1:] |= road[..., :-1]
    bottom, top = level(band.min_height_m), level(min(band.seen_height_m, band.max_height_m))
    in_band = (layers + 1 > bottom + _TOUCH) & (layers < top - _TOUCH)
    paved = road.any(axis=2)
    open_air = (free & (layers + 1 > bottom + _TOUCH) & (layers < top + 1)).any(axis=2)
    clear = (seen | ~in_band).all(axis=2) & open_air & (paved | (bottom[..., 0] > -_TOUCH))
    drops = (mask(sunken) | (free & (layers < level(-DROP_M)))).any(axis=2) & ~paved
    return clear & ~drops, np.asarray(blocked)
