"""Keep what a sweep crossed, for good."""

import numpy as np

from voxtide.core.arrays import F64, I64
from voxtide.kernels.bits import COLUMNS, corner_of
from voxtide.kernels.jit import kernel
from voxtide.kernels.records import FREE
from voxtide.kernels.window import CROSSED, GUARDED, HIT, Window, take_plane


@kernel
def keep_crossed(window: Window, marked: I64, slots: I64, planes: I64) -> None:
    """Add to the tiles in `slots` what was crossed away from returns in the window's `marked`."""
    marks = np.empty((3, COLUMNS), np.int64)
    for i in range(len(slots)):
        for plane in range(3):
            take_plane(window, marked[i], plane, marks[plane])
        for column in range(COLUMNS):
            near_return = marks[GUARDED, column] | marks[HIT, column]
            planes[slots[i], FREE, column] |= marks[CROSSED, column] & ~near_return


@kernel
def tile_centres(keys: I64) -> F64:
    """Return the (N, 2) x and y of tiles, in voxels."""
    centres = np.empty((len(keys), 2))
    for i in range(len(keys)):
        x, y, _ = corner_of(keys[i])
        centres[i, 0], centres[i, 1] = x + 8, y + 8
    return centres
