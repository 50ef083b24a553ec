"""Pinhole cameras, and the pictures that they take when asked."""

from functools import cache, cached_property, partial
from math import radians, tan
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F32, F64, U8, Array, Bool
from voxtide.core.frame import Camera
from voxtide.core.poses import UPRIGHT_FROM_OPTICAL, make_pose
from voxtide.kernels.threads import both, default_threads
from voxtide.sim.options import CameraRig, SimOptions
from voxtide.sim.sensors.rays import Rays
from voxtide.sim.sensors.shading import flat_colours, sun_direction, textures
from voxtide.sim.sensors.surfaces import SKY
from voxtide.sim.sensors.view import View

_LIMIT_M = 200.0
_EDGE_STEP = 32  # grey levels between neighbours
_SUBPIXELS = np.array([[-0.38, 0.1], [0.1, -0.38], [0.28, 0.28]])


class Mount(NamedTuple):
    name: str
    place_m: tuple[float, float, float]
    yaw_deg: float
    width_deg: float


_RIGS: dict[CameraRig, tuple[Mount, ...]] = {
    "none": (),
    "stereo": (  # as KITTI's
        Mount("left", (1.1, 0.27, 1.65), 0, 82),
        Mount("right", (1.1, -0.27, 1.65), 0, 82),
    ),
    "ring": (  # as nuScenes'
        Mount("front", (1.7, 0.0, 1.5), 0, 70),
        Mount("front_right", (1.55, -0.5, 1.5), -55, 70),
        Mount("back_right", (1.0, -0.5, 1.55), -110, 70),
        Mount("back", (0.0, 0.0, 1.55), 180, 110),
        Mount("back_left", (1.0, 0.5, 1.55), 110, 70),
        Mount("front_left", (1.55, 0.5, 1.5), 55, 70),
    ),
}


class Picture(NamedTuple):
    image: U8
    depth_m: F32
    mask: U8


class Pinhole:
    """One camera. Its pixels are kept column by column from the right, which is by azimuth."""

    def __init__(self, mount: Mount, size: tuple[int, int], sun: F64) -> None:
        self._name, self._sun, (self._height, self._width) = mount.name, sun, size
        self._ego_from_sensor = make_pose(mount.place_m, yaw_rad=radians(mount.yaw_deg))
        self._focal_px = self._width / 2 / tan(radians(mount.width_deg) / 2)
        self._centre_px = (self._width - 1) / 2, (self._height - 1) / 2

    def picture(self, view: View, reported_from_ego: F64) -> Camera:
        """Return a camera that renders once, when its image, depth or mask is first asked for."""
        render = cache(partial(self._render, view))
        focal, (column, row) = self._focal_px, self._centre_px
        return Camera(
            self._name,
            reported_from_ego @ self._ego_from_sensor @ UPRIGHT_FROM_OPTICAL,
            np.array([[focal, 0, column], [0, focal, row], [0, 0, 1]]),
            view.timestamp_ns,
            image=lambda: render().image.copy(),
            mask=lambda: render().mask.copy(),
            depth=lambda: render().depth_m.copy(),
        )

    @cached_property
    def _rays(self) -> Rays:
        return self._through(*np.divmod(np.arange(self._width * self._height), self._height))

    def _through(self, columns: Array, rows: Array) -> Rays:
        left, up = columns - self._centre_px[0], self._centre_px[1] - rows
        directions = np.array([np.full(len(up), self._focal_px), left, up])
        return Rays(directions / np.sqrt(np.square(directions).sum(axis=0)))

    def _render(self, view: View) -> Picture:
        hits = view.cast(self._rays, self._ego_from_sensor, _LIMIT_M)
        directions, sky = self._rays.directions, hits.owners < 0
        colours, factors = both(
            default_threads(),
            lambda: self._smoothed(view, flat_colours(hits, directions, self._sun)),
            lambda: textures(hits, directions, self._focal_px),
        )
        colours *= factors
        return Picture(
            self._upright(np.minimum(colours + 0.5, 255).astype(np.uint8)),
            self._upright(np.where(sky, np.nan, hits.range_m * directions[0])),
            self._upright(np.where(sky, SKY, hits.classes)),
        )

    def _smoothed(self, view: View, colours: F32) -> F32:
        """Give each pixel at an edge the mean of its (3, N) colour and three more inside it."""
        edges = np.flatnonzero(_edges(colours.reshape(3, self._width, self._height)))
        if not len(edges):
            return colours
        columns, rows = (np.divmod(edges, self._height) + _SUBPIXELS[..., None]).swapaxes(0, 1)
        order = np.argsort(columns.ravel(), kind="stable")
        rays = self._through(columns.ravel()[order], rows.ravel()[order])
        hits = view.cast(rays, self._ego_from_sensor, _LIMIT_M)
        pixels = order % len(edges)
        for channel, more in zip(
            colours, flat_colours(hits, rays.directions, self._sun), strict=True
        ):
            channel[edges] = (channel[edges] + np.bincount(pixels, more)) / (1 + len(_SUBPIXELS))
        return colours

    def _upright(self, values: Array) -> Array:
        """Return (N,) or (3, N) values as (H, W) or (H, W, 3)."""
        return values.reshape(*values.shape[:-1], self._width, self._height).T[:, ::-1]


def make_cameras(options: SimOptions, seed: int) -> list[Pinhole]:
    """Return the cameras of the chosen rig."""
    sun = sun_direction(seed)
    return [Pinhole(mount, options.image_size, sun) for mount in _RIGS[options.cameras]]


def _edges(colours: F32) -> Bool:
    """Return which pixels of a (3, W, H) picture differ from a neighbour."""
    across, down = (abs(np.diff(colours, axis=axis)).max(axis=0) > _EDGE_STEP for axis in (1, 2))
    edges = np.zeros(colours.shape[1:], np.bool_)
    edges[1:] |= across
    edges[:-1] |= across
    edges[:, 1:] |= down
    edges[:, :-1] |= down
    return edges
