"""A scene through a pinhole: a ray for each sample, to the first obstacle or the floor."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from voxtide.core.arrays import F32, F64, I64, Array, Bool
from voxtide.core.poses import invert, transform
from voxtide.view import palette
from voxtide.view.scene import Scene

FACE_LIGHT = np.array([0.87, 0.7, 1.0], np.float32)
"""The brightness of faces across x, y and z. Nothing casts shade: a shadow means unobserved."""

_BATCH_RAYS = 1 << 15  # keeps each step's arrays in the cache
_BLOCK = 4  # voxels


@dataclass(frozen=True, eq=False)
class Pinhole:
    """A camera in the grid's frame. Pixel centres are at whole coordinates."""

    grid_from_camera: F64
    intrinsics: F64
    size_px: tuple[int, int]
    lens: Callable[[F64], F64] | None = None
    """Where rays bend: (N, 2) pixels to (N, 3) directions in the camera's frame, NaN for none."""

    def project(self, points_m: F64) -> F64:
        """Return the (N, 2) pixels of (N, 3) points; NaN behind the camera."""
        scaled = transform(invert(self.grid_from_camera), points_m) @ self.intrinsics.T
        return np.asarray(scaled[:, :2] / np.where(scaled[:, 2:] > 0, scaled[:, 2:], np.nan))

    def directions(self, rows: range, scale: int) -> F64:
        """Return the (3, N) rays of these rows of `scale` samples to the pixel."""
        u, v = ((np.asarray(k) + 0.5) / scale - 0.5 for k in (range(self.size_px[0] * scale), rows))
        if self.lens is not None:
            pixels = np.stack(np.meshgrid(u, v), axis=-1).reshape(-1, 2)
            return np.nan_to_num(self.grid_from_camera[:3, :3] @ self.lens(pixels).T)
        a, b, c = (self.grid_from_camera[:3, :3] @ np.linalg.inv(self.intrinsics)).T[
            ..., None, None
        ]
        return np.asarray((a * u + (b * v[:, None] + c)).reshape(3, -1))


def render(
    scene: Scene, solid: Bool, pinhole: Pinhole, scale: int, opacity: tuple[int, int] = (255, 255)
) -> Image.Image:
    """Return an RGBA picture of the floor and the `solid` voxels, each at its `opacity`."""
    width, height = (n * scale for n in pinhole.size_px)
    eye = (pinhole.grid_from_camera[:3, 3] - scene.grid.lower_m) / scene.grid.voxel_size_m
    focal = pinhole.intrinsics[0, 0] * scale
    walled, contact, blocks = np.pad(solid, 1), _contact_light(solid), _blocks(solid)
    floor, floor_colours = palette.floor_paint(scene)
    paint, colours = palette.obstacle_paint(scene)
    rgba = np.empty((height, width, 4), np.uint8)
    step = palette.HATCH_PX * scale * max(1, _BATCH_RAYS // (width * palette.HATCH_PX * scale))
    for row in range(0, height, step):
        rays = pinhole.directions(range(row, min(row + step, height)), scale)
        floor_depth, columns = _meet_floor(scene, eye, rays)
        hit, cells, depth, axes = _meet_solid(solid, blocks, eye, rays, floor_depth)
        rgb = palette.hatch(floor.take(columns).reshape(-1, width), floor_colours, scale).reshape(
            -1, 3
        )
        batch = rgba[row : row + step].reshape(-1, 4)
        batch[:, :3] = rgb * contact.take(columns)[:, None]
        batch[:, 3] = np.isfinite(floor_depth) * opacity[0]
        points = eye[:, None] + depth * rays[:, hit]
        light = _face_light(walled, cells, axes, points, depth / focal)
        batch[hit, :3] = colours.take(paint.take(cells), axis=0) * light[:, None]
        batch[hit, 3] = opacity[1]
    return Image.fromarray(rgba).reduce(scale)


def _blocks(solid: Bool) -> Bool:
    """Return which cubes of `_BLOCK` voxels hold anything."""
    blocks = np.zeros(-(-np.array(solid.shape) // _BLOCK), np.bool_)
    blocks[tuple(k // _BLOCK for k in np.unravel_index(np.flatnonzero(solid), solid.shape))] = True
    return blocks


def _meet_solid(
    solid: Bool, blocks: Bool, eye: F64, rays: F64, limits: F32
) -> tuple[I64, I64, F64, I64]:
    """Return which rays meet a voxel within their limits, and its flat index, depth and face axis.

    Most of a scene is air, so a ray walks voxels only from the first block that is not.
    """
    from voxtide.kernels.traversal import first_hit  # Numba, which the page does without

    directions = rays.T.copy()
    _, starts, _ = first_hit(blocks, np.tile(eye / _BLOCK, (len(directions), 1)), directions)
    rows = np.flatnonzero(starts * _BLOCK < limits)
    starts = starts[rows] * (_BLOCK * (1 - 1e-9))  # just outside, so that the face is known
    directions = directions.take(rows, axis=0)
    cells, depths, axes = first_hit(solid, eye + starts[:, None] * directions, directions)
    depths += starts
    met = depths < limits[rows]
    return rows[met], cells[met], depths[met], axes[met]


def _meet_floor(scene: Scene, eye: F64, rays: F64) -> tuple[F32, I64]:
    """Return each ray's depth at the road, in cells (inf for none), and the flat column there.

    The road is nearly a plane, so each pass meets its tangent where the last pass landed.
    """
    (nx, ny, _), size_m = scene.grid.shape, scene.grid.voxel_size_m
    sx, sy = scene.road.slope.tolist()
    ex, ey, ez = eye.tolist()
    dx, dy, dz = rays.astype(np.float32)
    plane = ez + np.add.outer((np.arange(nx) + 0.5 - ex) * sx, (np.arange(ny) + 0.5 - ey) * sy)
    drop = (plane - (scene.road_z_m - scene.grid.lower_m[2]) / size_m).astype(np.float32)
    descent = np.maximum(sx * dx + sy * dy - dz, 1e-6)
    columns = np.array([np.clip(int(ex), 0, nx - 1) * ny + np.clip(int(ey), 0, ny - 1)])
    for _ in range(3):
        depth = drop.take(columns) / descent
        x, y = ex + depth * dx, ey + depth * dy
        columns = x.clip(0, nx - 1).astype(np.intp) * ny + y.clip(0, ny - 1).astype(np.intp)
    inside = (depth > 0) & rays.any(axis=0) & (x >= 0) & (x < nx) & (y >= 0) & (y < ny)
    return np.where(inside, depth, np.float32(np.inf)), columns


def _contact_light(solid: Bool) -> F32:
    """Return the (X, Y) light on the floor, dimmer under obstacles so that they stand on it."""
    return np.where(solid.any(axis=2), np.float32(0.7), np.float32(1))


def _face_light(walled: Bool, cells: I64, axes: I64, points: F64, sample_cells: F64) -> F32:
    """Return the light at (3, N) points on faces: by direction, with seams and dark corners.

    `walled` is the solid grid with an empty border; `sample_cells` is each sample's width.
    """
    index: Array = np.array(np.unravel_index(cells, np.subtract(walled.shape, 2)))
    offset = (points - index - 0.5).astype(np.float32)
    strides = np.array(walled.strides)[:, None]
    steps = np.where(offset > 0, strides, -strides)
    across = np.arange(3)[:, None] == axes
    in_front = ((index + 1) * strides + steps * across).sum(axis=0)
    outward = np.abs(offset) * ~across  # 0 at the face's centre and 0.5 at its edges
    corners = (walled.take(in_front + steps * ~across) * outward * outward).sum(axis=0)
    seam = np.clip((outward.max(axis=0) - 0.45) / sample_cells + 0.5, 0, 1)
    seam *= np.clip(1.25 - 3 * sample_cells, 0, 1)  # seams finer than the samples would shimmer
    return np.asarray(FACE_LIGHT[axes] * (1 - 1.1 * corners) * (1 - 0.17 * seam), np.float32)
