"""The map over a camera's own picture."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from voxtide.core.arrays import F64
from voxtide.core.frame import Camera
from voxtide.core.occupancy import Occupancy
from voxtide.core.poses import invert
from voxtide.view.raycast import Pinhole, render
from voxtide.view.scene import Scene, make_scene

_OPACITY = 128, 128  # of the floor and of obstacles


def camera_view(
    occupancy: Occupancy, camera: Camera, class_names: Sequence[str] = ()
) -> Image.Image:
    """Return the camera's picture, at its own size, with the map drawn over it."""
    photo = Image.fromarray(camera.image())
    return draw_overlay(
        make_scene(occupancy, class_names), occupancy, camera, photo, photo.size, scale=2
    )


def draw_overlay(
    scene: Scene,
    occupancy: Occupancy,
    camera: Camera,
    photo: Image.Image,
    size_px: tuple[int, int],
    scale: int,
) -> Image.Image:
    """Return the camera's `photo`, resized to `size_px`, under the scene.

    Under the map the photo turns pale grey, so that hues there mean what the legend says.
    """
    sx, sy = np.divide(size_px, photo.size)
    resized_from_photo = np.array([[sx, 0, (sx - 1) / 2], [0, sy, (sy - 1) / 2], [0, 0, 1]])
    grid_from_camera = invert(occupancy.world_from_grid) @ camera.world_from_camera

    def lens(pixels: F64) -> F64:
        return camera.rays((pixels + 0.5) / (sx, sy) - 0.5)

    bends = camera.distortion is not None or camera.fisheye
    intrinsics = resized_from_photo @ camera.intrinsics
    pinhole = Pinhole(grid_from_camera, intrinsics, size_px, lens if bends else None)
    solid = scene.obstacles()
    own_cell, _ = scene.grid.locate([grid_from_camera[:3, 3]])
    solid[tuple(own_cell.T)] = False  # it would fill the whole picture
    layer = render(scene, solid, pinhole, scale, _OPACITY)
    image = photo.convert("RGB").resize(size_px, Image.Resampling.BICUBIC)
    pale = image.convert("L").point(lambda grey: 255 * (grey / 255) ** 0.8)
    image.paste(pale, mask=layer.getchannel("A").point(lambda alpha: min(255, 2 * alpha)))
    image.paste(layer, mask=layer)
    return image
