"""The view from above: x is up and y is left."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from voxtide.core.arrays import F64, Array
from voxtide.core.occupancy import Occupancy
from voxtide.view import marks, palette
from voxtide.view.scene import HEADROOM_M, Scene, height_code, make_scene


def top_view(occupancy: Occupancy, class_names: Sequence[str] = ()) -> Image.Image:
    """Return the map from above, 800 pixels square."""
    return draw_top(make_scene(occupancy, class_names), 800)


def draw_top(scene: Scene, size_px: int) -> Image.Image:
    """Return the scene's window, centred in a square, with the ego and a scale."""
    window = scene.window()
    codes = (scene.voxels * scene.obstacles())[window]
    floor, floor_colours = palette.floor_paint(scene)
    paint, colours = palette.obstacle_paint(scene)
    on_top = np.take_along_axis(paint[window], codes.argmax(axis=2)[..., None], axis=2)[..., 0]
    highest = codes.max(axis=2).astype(np.uint16) << 8 | on_top  # so that both are pooled as one
    blocked = np.asarray(((codes > 0) & (codes <= height_code(HEADROOM_M))).any(axis=2))
    px_per_cell = size_px / max(highest.shape)
    height, width = (max(1, round(n * px_per_cell)) for n in highest.shape)

    def spread(columns: Array, pool: np.ufunc) -> Array:
        """Resize to pixels. Where columns share a pixel, `pool` keeps the most cautious."""
        columns = columns[::-1, ::-1]
        for axis, pixels in enumerate((height, width)):
            count = columns.shape[axis]
            starts = (np.arange(pixels) + 0.5 * (pixels >= count)) * count // pixels
            columns = pool.reduceat(columns, starts.astype(np.intp), axis)
        return columns

    rgb = palette.hatch(spread(floor[window], np.minimum), floor_colours)
    highest, blocked = spread(highest, np.maximum), spread(blocked, np.maximum)
    hanging, on_top = (highest > 255) & ~blocked, highest.astype(np.uint8)
    rgb[hanging] = rgb[hanging] // 2 + colours[on_top[hanging]] // 2
    rgb[blocked] = colours[on_top[blocked]]
    image = Image.new("RGB", (size_px, size_px), palette.BACKGROUND)
    corner = (size_px - width) // 2, (size_px - height) // 2
    image.paste(Image.fromarray(rgb), corner)

    grid = scene.grid
    px_per_m = px_per_cell / grid.voxel_size_m
    far_m = np.add(grid.lower_m[:2], [axis.stop * grid.voxel_size_m for axis in window])

    def pixels_from_xy(xy_m: F64) -> F64:
        return np.asarray((far_m - xy_m)[:, ::-1] * px_per_m + corner)

    marks.mark_ego(image, pixels_from_xy, 26 / px_per_m)
    marks.mark_scale(image, px_per_m)
    return image
