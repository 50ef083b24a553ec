"""The grid that every job uses for a log unless told otherwise."""

from itertools import islice

import numpy as np

from voxtide.core.grid import GridSpec
from voxtide.core.log import Log
from voxtide.ground import estimate_ground_z
from voxtide.readers.returns import points_ego

_SCANS = 3
_MAX_FRAMES = 100


def default_grid(
    log: Log, voxel_size_m: float = 0.4, half_width_m: float = 40.0, height_m: float = 6.4
) -> GridSpec:
    """Return the ego-centred grid whose floor is 1 m below the road.

    Where neither the format nor the first scans show a road, the ego is at half its height.
    """
    ground_z_m = log.ground_z_m
    if ground_z_m is None:
        scans = islice(filter(len, map(points_ego, log[:_MAX_FRAMES])), _SCANS)
        ground_z_m = estimate_ground_z(np.concatenate([np.empty((0, 3)), *scans]))
    if ground_z_m is None:
        ground_z_m = 1.0 - height_m / 2
    return GridSpec.around_ego(voxel_size_m, round(ground_z_m, 2), half_width_m, height_m)
