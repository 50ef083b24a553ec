"""RayIoU's rays: where they start, where they point, and what they hit."""

import math
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F32, F64, I64, as_points
from voxtide.core.grid import GridSpec
from voxtide.kernels.fans import Fans, Solid, cast, fans_of

NOMINAL_MOUNT_M = (0.9858, 0.0, 1.8402)
"""Where nuScenes' LiDAR is in the ego frame."""
AZIMUTHS = 360
_MAX_ORIGINS = 8
_ORIGIN_REACH_M = 39.0
_LAST_PITCH_RAD = 0.21


def choose_origins(positions_in_grid_m: ArrayLike) -> F64:
    """Return up to eight origins from the LiDAR's (N, 3) positions in a scene, in time order."""
    positions = as_points(positions_in_grid_m, "positions_in_grid_m")
    near = positions[np.all(np.abs(positions[:, :2]) < _ORIGIN_REACH_M, axis=1)]
    if len(near) > _MAX_ORIGINS:
        near = near[np.round(np.linspace(0, len(near) - 1, _MAX_ORIGINS)).astype(int)]
    return np.asarray(near)


def directions() -> F32:
    """Return the (39 pitches, 360 azimuths, 3) unit directions."""
    pitches = [-math.atan(1 / n) for n in range(1, 11)]
    gap = pitches[-1] - pitches[-2]
    while pitches[-1] < _LAST_PITCH_RAD:
        pitches.append(pitches[-1] + gap)
    pitch, azimuth = np.meshgrid(pitches, np.deg2rad(np.arange(AZIMUTHS)), indexing="ij")
    level = np.cos(pitch)
    axes = level * np.cos(azimuth), level * np.sin(azimuth), np.sin(pitch)
    return np.stack(axes, axis=-1).astype(np.float32)


@cache
def _fans() -> Fans:
    return fans_of(directions().astype(np.float64))


def cast_from(
    origin_m: F64, grid: GridSpec, truth: Solid, prediction: Solid, azimuths: tuple[int, int]
) -> tuple[I64, F64]:
    """Cast the rays of a range of azimuths into both grids, as `kernels.fans.cast` describes."""
    origin = tuple(origin_m.tolist())
    return cast(truth, prediction, _fans(), origin, grid.lower_m, grid.voxel_size_m, *azimuths)
