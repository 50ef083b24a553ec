"""A frame's pictures as pinholes of a size that is quick to match."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image

from voxtide.core.arrays import F32, F64, U8, Array
from voxtide.core.frame import Camera, Frame
from voxtide.core.poses import invert
from voxtide.labels.optics import Optics

_MOST_PIXELS = 130_000


@dataclass(frozen=True, eq=False)
class View:
    """An undistorted picture."""

    name: str
    timestamp_ns: int
    world_from_camera: F64
    intrinsics: F64
    grey: F32
    """(H, W) from 0 to 255, and NaN outside the lens."""
    mask: U8 | None
    """(H, W) indices into the log's `class_names`."""

    @property
    def focal_px(self) -> float:
        return float(self.intrinsics[0, 0])

    @cached_property
    def camera_from_image(self) -> F64:
        """The (3, 3) matrix from (u, v, 1) to the point at 1 m of depth."""
        return np.asarray(np.linalg.inv(self.intrinsics), np.float64)

    def warp_to(self, other: "View") -> F32:
        """Return the (3, 4) matrix from (u, v, 1, inverse depth) to the other's picture."""
        warp = other.intrinsics @ (invert(other.world_from_camera) @ self.world_from_camera)[:3]
        warp[:, :3] = warp[:, :3] @ self.camera_from_image
        return warp.astype(np.float32)

    def points(self, rows: Array, columns: Array, inverse: Array) -> F64:
        """Return the (N, 3) camera-frame points of pixels at inverse depths."""
        (a, b, c), (_, d, e), _ = self.camera_from_image
        rays = a * columns + b * rows + c, d * rows + e, np.ones(len(rows))
        return np.asarray(np.stack(rays, 1) / inverse[:, None])


class Instant(NamedTuple):
    """A frame's decoded pictures."""

    timestamp_ns: int
    world_from_ego: F64
    views: tuple[View, ...]

    @classmethod
    def of(cls, frame: Frame) -> "Instant":
        return cls(frame.timestamp_ns, frame.world_from_ego, tuple(map(_view, frame.cameras)))


def _view(camera: Camera) -> View:
    picture = Image.fromarray(camera.image()).convert("F")
    full = np.array(picture.size)
    size = np.round(full * min(math.sqrt(_MOST_PIXELS / full.prod()), 1)).astype(int)
    grey = np.array(picture.resize(size.tolist(), Image.Resampling.BICUBIC), np.float32)
    small_from_full = np.diag([*size / full, 1.0])
    small_from_full[:2, 2] = (size / full - 1) / 2
    intrinsics, mask = small_from_full @ camera.intrinsics, None
    if camera.mask:
        whole = Image.fromarray(
            Optics(camera, (picture.height, picture.width)).fitted(camera.mask())
        )
        mask = np.array(whole.resize(size.tolist(), Image.Resampling.NEAREST))
    view = View(camera.name, camera.timestamp_ns, camera.world_from_camera, intrinsics, grey, mask)
    is_pinhole = not camera.fisheye and (camera.distortion is None or not camera.distortion.any())
    return view if is_pinhole else _undistorted(view, camera)


def _undistorted(view: View, camera: Camera) -> View:
    from scipy.ndimage import map_coordinates

    shape = view.grey.shape
    rows, columns = np.indices(shape, np.float32).reshape(2, -1)
    lens = replace(camera, world_from_camera=np.eye(4), intrinsics=view.intrinsics)
    pixels = lens.project(view.points(rows, columns, np.ones_like(rows)))
    places = np.nan_to_num(pixels.T[::-1], nan=-9).reshape(2, *shape)
    return replace(
        view,
        grey=map_coordinates(view.grey, places, order=1, cval=np.nan),
        mask=None if view.mask is None else map_coordinates(view.mask, places, order=0),
    )
