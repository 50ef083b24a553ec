"""What stands over the road in each column, and how much of that was seen."""

import numpy as np

from voxtide.core.arrays import F32, U8, as_packed
from voxtide.core.occupancy import Occupancy
from voxtide.ground.terrain import Terrain
from voxtide.kernels.ground.columns import CLEAR, judge_columns

_ROUGH_M = 0.07  # by this much the fitted road may lie too high


def column_flags(
    occupancy: Occupancy,
    terrain: Terrain,
    *,
    step_m: float,
    seen_m: float,
    top_m: float,
    drop_m: float,
    beam_m: float = 0.0,
) -> tuple[U8, F32]:
    """Return the (X, Y) flags of `kernels.ground.columns`, and the obstacles' heights.

    What is from `step_m` to `top_m` over the road blocks, and a column is clear if it was seen up
    to `seen_m`. Ground `drop_m` under the road is a drop. Beams count as low under `beam_m`.
    """
    grid, size_m = occupancy.grid, occupancy.grid.voxel_size_m
    low_m = max(step_m, terrain.blur_m) if terrain.road.found else -np.inf
    flags, heights = judge_columns(
        as_packed(occupancy.state, np.uint8).reshape(-1, grid.shape[2]),
        ((terrain.road_z_m - grid.lower_m[2]) / size_m).ravel(),
        terrain.cells,
        terrain.columns,
        terrain.height_m / size_m,
        (step_m / size_m, min(seen_m, top_m) / size_m, top_m / size_m, beam_m / size_m),
        low_m / size_m,
        drop_m / size_m if terrain.road.found else np.inf,
    )
    flags = flags.reshape(grid.shape[:2])
    headroom_m = grid.upper_m[2] - terrain.road_z_m + _ROUGH_M  # nobody saw what is above the grid
    flags[headroom_m < min(seen_m, top_m)] &= ~np.uint8(CLEAR)
    return flags, heights.reshape(grid.shape[:2]) * np.float32(size_m)
