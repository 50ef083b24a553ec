"""The classes that a log gives its returns and pixels, as targets."""

from collections.abc import Sequence

import numpy as np

from voxtide.core.arrays import U8, Array
from voxtide.core.frame import Frame
from voxtide.core.grid import GridSpec
from voxtide.core.kinship import is_nothing, plain
from voxtide.core.poses import transform
from voxtide.learn.data.examples import IGNORE, class_table
from voxtide.runtime.cameras import STRIDE, Size


def mask_table(log_names: Sequence[str], model_names: Sequence[str]) -> U8:
    """Return the target of each of a log's classes. The sky is free, and noise is ignored."""
    table = np.full(256, IGNORE, np.uint8)
    for index, name in enumerate(log_names):
        if plain(name) == "sky":
            table[index] = 0
        elif not is_nothing(name):
            table[index] = class_table([name], model_names)[0]
    return table


def pixel_classes(
    frame: Frame, grid: GridSpec, image_from_cell: Array, size: Size, table: U8
) -> U8:
    """Return the (N, H / 8, W / 8) target at each block's centre, for `camera_inputs`' cameras."""
    rows, columns = ((np.arange(pixels // STRIDE) + 0.5) * STRIDE - 0.5 for pixels in size)
    classes = np.full((len(image_from_cell), len(rows), len(columns)), IGNORE, np.uint8)
    pixels = np.stack(np.broadcast_arrays(columns, rows[:, None], 1.0), -1).reshape(-1, 3)
    cameras = sorted(frame.cameras, key=lambda camera: camera.name)
    for camera, matrix, found in zip(cameras, image_from_cell, classes, strict=False):
        if camera.mask is None or (table == IGNORE).all():
            continue
        cells = (pixels - matrix[:, 3]) @ np.linalg.inv(matrix[:, :3].astype(float)).T
        points_world = transform(frame.world_from_ego @ grid.grid_from_cell, cells)
        mask, places = camera.mask(), camera.project(points_world).round()
        inside = ((places >= 0) & (places < mask.shape[::-1])).all(1)
        column, row = places[inside].astype(int).T
        found.ravel()[inside] = table.take(mask[row, column])
    return classes
