"""Occ3D's camera mask: the observed voxels that some pixel's ray reaches."""

import math
from collections.abc import Iterable

import numpy as np

from voxtide.core.arrays import F64, I64, Bool
from voxtide.core.frame import Camera
from voxtide.core.occupancy import Occupancy, State
from voxtide.core.poses import invert
from voxtide.kernels.visibility.outline import open_slopes
from voxtide.kernels.visibility.sight import mark_seen
from voxtide.labels.optics import Optics

_FAN_GAPS = (0.25, 0.5)  # fans are a pixel apart, but within these voxels at the farthest corner
_FANS = (1440, 100_000)  # the fewest and most in a full turn
_NARROWEST_PX = 0.05  # a chink far thinner than a pixel shows nothing


def camera_mask(occupancy: Occupancy, cameras: Iterable[tuple[Camera, Optics]]) -> Bool:
    """Return which (X, Y, Z) free and occupied voxels have no occupied one before a camera."""
    state, shape = occupancy.state, occupancy.grid.shape
    solid = _as_bits(state == State.OCCUPIED.value)
    seen = np.zeros_like(solid)
    for camera, optics in cameras:
        turn, origin = placed_in_cells(occupancy, camera)
        farthest = math.hypot(*np.maximum(origin, shape - origin)[:2])
        gap = np.clip(farthest / optics.focal_px, *_FAN_GAPS)
        fans = int(np.clip(2 * math.pi * farthest / gap, *_FANS))
        slopes = open_slopes(optics.outline @ turn.T, turn @ optics.middle, fans)
        mark_seen(solid, seen, shape, origin, *slopes, _NARROWEST_PX / optics.focal_px)
    reached = np.unpackbits(seen.view(np.uint8), count=state.size, bitorder="little")
    return np.asarray(reached.view(np.bool_).reshape(shape) & (state != State.UNOBSERVED.value))


def placed_in_cells(occupancy: Occupancy, camera: Camera) -> tuple[F64, F64]:
    """Return a camera's (3, 3) rotation into the grid, and its (3,) place in cells."""
    grid, grid_from_camera = (
        occupancy.grid,
        invert(occupancy.world_from_grid) @ camera.world_from_camera,
    )
    return grid_from_camera[:3, :3], (grid_from_camera[:3, 3] - grid.lower_m) / grid.voxel_size_m


def _as_bits(voxels: Bool) -> I64:
    packed = np.packbits(voxels, bitorder="little")
    return np.append(packed, np.zeros(-len(packed) % 8, np.uint8)).view(np.int64)
