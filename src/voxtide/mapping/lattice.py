"""Where a map's voxels lie in the world."""

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F64, I64, as_points
from voxtide.core.errors import VoxtideError
from voxtide.core.grid import GridSpec
from voxtide.kernels.bits import KEY_REACH, TILE_SHAPE
from voxtide.kernels.window import to_window
from voxtide.mapping.scratch import Rays, Scratch

_REACH = np.multiply(KEY_REACH, TILE_SHAPE)


class Lattice:
    """Voxels with a corner at the world origin, counted from near the first sensor."""

    def __init__(self, voxel_size_m: float, range_m: float) -> None:
        self.voxel_size_m, self.range_m = voxel_size_m, range_m
        self.anchor: F64 = np.zeros(3)
        """The world voxel that the map counts from, so that UTM coordinates cost nothing."""

    def start_at(self, origin: F64) -> None:
        """Put the first sensor in the middle of a tile, so that a level drive needs one layer."""
        self.anchor = np.floor(origin * (1 / self.voxel_size_m)) - np.divide(TILE_SHAPE, 2)

    def map_from_cell(self, grid: GridSpec, pose: F64) -> F64:
        """Return the matrix that takes the cells of a grid at `pose` to the map's voxels."""
        voxels_per_m = 1 / self.voxel_size_m
        map_from_cell = np.eye(4)
        map_from_cell[:3, :3] = pose[:3, :3] * (grid.voxel_size_m * voxels_per_m)
        map_from_cell[:3, 3] = (pose[:3, 3] * voxels_per_m - self.anchor) + (
            pose[:3, :3] @ grid.lower_m * voxels_per_m
        )
        if not np.abs(map_from_cell).max() * sum(grid.shape) < 2**52:
            raise VoxtideError("The grid is too far from the map. Give its pose in metres.")
        return map_from_cell

    def rays(self, scratch: Scratch, points: F64, origin: F64) -> Rays:
        """Return a sweep of (N, 3) points in the window around its origin."""
        voxels_per_m = 1 / self.voxel_size_m
        voxel = np.floor(origin * voxels_per_m) - self.anchor
        if (np.abs(voxel) + self.range_m * voxels_per_m + 128 > _REACH).any():
            across_km, _, up_km = _REACH * self.voxel_size_m / 1000
            raise VoxtideError(
                f"The sensor at {origin} is more than {across_km:,.0f} km across or {up_km:,.0f} "
                "km up or down from its first position. Give all poses in one frame, in metres."
            )
        corner = scratch.corner_around(voxel.astype(np.int64))
        in_world, count = corner + self.anchor, len(points)
        ends, kinds = np.empty((3, count)), np.empty(count, np.uint8)
        points = points.view()
        points.flags.writeable = False  # or read-only input would compile the kernel again
        to_window(points, origin, in_world, voxels_per_m, self.range_m, ends, kinds)
        return Rays(corner, origin * voxels_per_m - in_world, ends, kinds)

    def voxels(self, points_world: ArrayLike) -> I64:
        """Return the (N, 3) voxels that hold some points."""
        voxels = np.floor(as_points(points_world, "points_world") * (1 / self.voxel_size_m))
        voxels -= self.anchor
        # fmin and fmax send NaN out of reach too, where everything is unobserved.
        return np.fmax(np.fmin(voxels, 2.0**40, out=voxels), -(2.0**40), out=voxels).astype(
            np.int64
        )
