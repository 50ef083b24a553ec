"""What stays the same of a camera from frame to frame: the directions that its picture covers."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from voxtide.core.arrays import F64, I64, U8, Bool
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Camera
from voxtide.kernels.visibility.pixels import Chart

_POINTS_A_SIDE = 48
_HALVINGS = 12
_CHART_SIDE = 129
_CHART_MARGIN = 1.1  # things just outside a picture still hide, or reach into, what is in it
_SAMPLES = 1500


class Optics:
    """A lens with a picture of `size` (rows, columns). Directions are in the camera's frame."""

    def __init__(self, camera: Camera, size: tuple[int, int]) -> None:
        self.size, self.focal_px = size, float(abs(camera.intrinsics[0, 0]))
        self._camera = replace(camera, world_from_camera=np.eye(4), mask=None, depth=None)
        self._corner_px = np.array(size[::-1]) - 0.5
        self._middle_px = np.clip(camera.intrinsics[:2, 2], 0.5, self._corner_px - 1)
        usable = np.isfinite(camera.intrinsics).all() and np.linalg.det(camera.intrinsics[:2, :2])
        if not usable or np.isnan(middle := self._camera.rays([self._middle_px])[0]).any():
            raise VoxtideError(
                f"The lens of camera {camera.name!r} sees nothing of its {size[1]} x {size[0]} "
                "picture. Check its intrinsics and distortion."
            )
        self.middle: F64 = middle

    @cached_property
    def outline(self) -> F64:
        """(N, 3) directions around the picture's edge, or the lens's where that comes first."""
        corners = np.where([[0, 0], [1, 0], [1, 1], [0, 1]], self._corner_px, -0.5)
        sides = np.linspace(corners, np.roll(corners, -1, 0), _POINTS_A_SIDE, False, axis=1)
        outward = sides.reshape(-1, 2) - self._middle_px
        shares = self._has_ray(outward).astype(np.float64)
        if (lost := shares == 0).any():
            for step in 0.5 ** np.arange(1, _HALVINGS + 1):
                shares[lost] += step * self._has_ray((shares[lost, None] + step) * outward[lost])
        return self._camera.rays(self._middle_px + shares[:, None] * outward)

    @cached_property
    def chart(self) -> Chart:
        """The lens as a table, for kernels."""
        reach = _CHART_MARGIN * np.abs(self.outline[:, :2] / (1 + self.outline[:, 2:])).max()
        steps = np.linspace(-reach, reach, _CHART_SIDE)
        x, y = np.meshgrid(steps, steps, indexing="ij")
        directions = np.stack([2 * x, 2 * y, 1 - x * x - y * y], axis=-1).reshape(-1, 3)
        pixels = self._camera.project(directions).reshape(*x.shape, 2)
        return Chart(np.clip(pixels, -1e6, 1e6).astype(np.float32), float(reach))

    @cached_property
    def samples(self) -> tuple[I64, F64]:
        """Evenly spread (N, 2) pixels (column, row), and their (N, 3) directions."""
        step = max(round(np.sqrt(self.size[0] * self.size[1] / _SAMPLES)), 1)
        rows, columns = (np.arange(min(step, n) // 2, n, step) for n in self.size)
        pixels = np.stack(np.meshgrid(columns, rows), axis=-1).reshape(-1, 2)
        return pixels, self._camera.rays(pixels)

    def fitted(self, mask: U8) -> U8:
        """Return an image mask at the picture's size. Networks often give smaller ones."""
        if mask.shape == self.size:
            return np.ascontiguousarray(mask, np.uint8)
        scales = np.divide(mask.shape, self.size)
        if abs(scales[0] - scales[1]) * min(self.size) > 1.5:
            raise VoxtideError(
                f"A mask of camera {self._camera.name!r} is {mask.shape[1]} x {mask.shape[0]}, but "
                f"its pictures are {self.size[1]} x {self.size[0]}. Give masks of the same shape."
            )
        rows, columns = (
            ((np.arange(n) + 0.5) * scale).astype(np.int64)
            for n, scale in zip(self.size, scales, strict=True)
        )
        return np.asarray(mask.take(columns, axis=1).take(rows, axis=0), np.uint8)

    def _has_ray(self, offsets_px: F64) -> Bool:
        return np.asarray(np.isfinite(self._camera.rays(self._middle_px + offsets_px)[:, 2]))
