"""Where a frame's rays start."""

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.occupancy import Occupancy, State
from voxtide.formats import Entry, Labels
from voxtide.formats.registry import OWN
from voxtide.jobs.score.track import Place
from voxtide.metrics.rays import NOMINAL_MOUNT_M, choose_origins

_ROAD_ABOVE_FLOOR_M = 1.0


def recorded_mount_m(labels: Labels, entry: Entry) -> list[float]:
    """Return the LiDAR's place in an output folder's grid, or nothing."""
    meta = labels.metas.get(entry.path.parent)
    return meta.lidar_mount_m if meta else []


def nominal_mount_m(truth: Labels, entry: Entry) -> F64:
    """Return where a LiDAR usually is. In our own grids that is reckoned from the road."""
    if meta := truth.metas.get(entry.path.parent):
        return np.add(NOMINAL_MOUNT_M, (0, 0, meta.grid.lower_m[2] + _ROAD_ABOVE_FLOOR_M))
    return np.array(NOMINAL_MOUNT_M if truth.benchmark.frame == "ego" else (0.0, 0.0, 0.0))


def ray_origins_m(truth: Occupancy, format: str, place: Place | None, mount_m: F64) -> F64:
    """Return (K, 3) origins: by the official rule, and for our own format only in the open."""
    origins_m = choose_origins(place.lidar_positions_m(mount_m)) if place else mount_m[None]
    if format != OWN:
        return origins_m
    cells, inside = truth.grid.locate(origins_m)
    in_the_open = origins_m[inside][truth.state[tuple(cells.T)] != State.OCCUPIED]
    return in_the_open if len(in_the_open) else _lifted_m(truth, mount_m)


def _lifted_m(truth: Occupancy, mount_m: F64) -> F64:
    """Return the first point at or above the mount that is in the grid and in nothing solid."""
    grid = truth.grid
    cell = np.floor((mount_m - grid.lower_m) / grid.voxel_size_m)
    x, y, z = np.clip(cell, 0, np.subtract(grid.shape, 1)).astype(int)
    clear = np.flatnonzero(truth.state[x, y, z:] != State.OCCUPIED)
    return grid.centres_m([(x, y, z + clear[0] if len(clear) else grid.shape[2])])
