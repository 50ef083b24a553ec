"""A camera in one frame, with its decoded image mask."""

from typing import NamedTuple

from voxtide.core.arrays import F32, F64, I64, U8
from voxtide.core.frame import Camera
from voxtide.core.poses import invert
from voxtide.kernels.visibility.pixels import project
from voxtide.labels.optics import Optics


class Picture(NamedTuple):
    camera: Camera
    optics: Optics
    mask: U8
    """(H, W) indices into the log's `class_names`."""
    sky: tuple[int, ...]
    """Those of the indices that mean sky."""

    def place(self, world_from_points: F64, points: F32) -> tuple[I64, F32]:
        """Return the M of (3, N) points in or near the picture, and (M, 3) column, row, range."""
        camera_from_points = invert(self.camera.world_from_camera) @ world_from_points
        return project(self.optics.chart, camera_from_points, points)
