"""The 3D view, from behind and above the ego."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from voxtide.core.arrays import F64
from voxtide.core.occupancy import Occupancy
from voxtide.core.poses import UPRIGHT_FROM_OPTICAL, make_pose
from voxtide.view import marks, palette
from voxtide.view.raycast import Pinhole, render
from voxtide.view.scene import Scene, make_scene


@dataclass(frozen=True)
class Viewpoint:
    """An eye that orbits `target_m`. The page opens from the same one."""

    target_m: tuple[float, float, float]
    centre_m: tuple[float, float, float]
    """Of the window."""
    distance_m: float
    span_m: float
    """The longer side of the window."""
    ego_m: float
    """The length of the ego's marker."""
    pitch_rad: float = math.radians(37)
    yaw_rad: float = math.radians(-14)
    focal: float = 1.25
    """In picture heights."""


def perspective_view(occupancy: Occupancy, class_names: Sequence[str] = ()) -> Image.Image:
    """Return the map in 3D, 1280 x 800 pixels."""
    return draw_perspective(make_scene(occupancy, class_names), (1280, 800), scale=2)


def choose_viewpoint(scene: Scene) -> Viewpoint:
    """Take in all of a small window; move in on a large one, so that voxels stay visible."""
    grid, window = scene.grid, scene.window()
    cells = np.array([(axis.start, axis.stop) for axis in window]) * grid.voxel_size_m
    x_m, y_m = (cells.mean(axis=1) + grid.lower_m[:2]).tolist()
    span_m = float(np.ptp(cells, axis=1).max())
    whole_m = 1.6 * math.hypot(span_m, grid.shape[2] * grid.voxel_size_m)
    z_m = float(np.median(scene.road_z_m[window]))
    distance_m = min(whole_m, 14 + 0.42 * span_m)
    ahead_m = 0.06 * span_m * (distance_m < whole_m)
    return Viewpoint((x_m + ahead_m, y_m, z_m), (x_m, y_m, z_m), distance_m, span_m, span_m / 30)


def look_from(viewpoint: Viewpoint, size_px: tuple[int, int]) -> Pinhole:
    """Return the camera at a viewpoint."""
    orbit = make_pose(viewpoint.target_m, pitch_rad=viewpoint.pitch_rad, yaw_rad=viewpoint.yaw_rad)
    grid_from_camera = orbit @ make_pose((-viewpoint.distance_m, 0, 0)) @ UPRIGHT_FROM_OPTICAL
    (width, height), focal = size_px, viewpoint.focal * size_px[1]
    intrinsics = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
    return Pinhole(grid_from_camera, intrinsics, size_px)


def draw_perspective(scene: Scene, size_px: tuple[int, int], scale: int) -> Image.Image:
    """Return the scene in 3D with the ego, at `scale` x `scale` samples to the pixel."""
    viewpoint = choose_viewpoint(scene)
    pinhole = look_from(viewpoint, size_px)
    layer = render(scene, scene.obstacles(), pinhole, scale)
    image = Image.new("RGB", size_px, palette.BACKGROUND)
    image.paste(layer, mask=layer)

    def pixels_from_xy(xy_m: F64) -> F64:
        return pinhole.project(np.insert(xy_m, 2, scene.ego_road_z_m, axis=1))

    marks.mark_ego(image, pixels_from_xy, viewpoint.ego_m)
    return image
