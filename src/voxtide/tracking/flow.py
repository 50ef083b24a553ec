"""The velocity of each occupied cell, from the tracks that own them."""

from collections.abc import Iterable

import numpy as np

from voxtide.core.arrays import F32, F64, I64, Array
from voxtide.core.grid import GridSpec
from voxtide.core.poses import transform
from voxtide.tracking.motion import STATIC, Sighting


def flow_of(
    cells: I64, owners: Array, sightings: Iterable[Sighting], grid: GridSpec, world_from_grid: F64
) -> F32:
    """Return (N, 2) velocities over the ground along the grid's x and y, for flat `cells`.

    They are zero for what is static, and NaN for an owner that no sighting explains.
    """
    flow = np.zeros((len(cells), 2), np.float32)
    owned = np.flatnonzero(owners != STATIC)
    flow[owned] = np.nan
    tracks, places = owners[owned], np.stack(np.unravel_index(cells[owned], grid.shape), axis=1)
    centres_m = transform(world_from_grid, grid.centres_m(places))
    for sighting in sightings:
        if len(mine := np.flatnonzero(tracks == sighting.track)):
            x_m, y_m, _ = (centres_m[mine] - sighting.world_from_object[:3, 3]).T
            turning = sighting.yaw_rate_radps * np.stack([-y_m, x_m, 0 * x_m], axis=1)
            flow[owned[mine]] = (sighting.velocity_mps + turning) @ world_from_grid[:3, :2]
    return flow
