"""The colours of every view. Grey hatching always means that something was not observed."""

import numpy as np

from voxtide.core.arrays import U8, Array
from voxtide.core.colours import FREE_COLOUR, ROAD_COLOUR, height_colour
from voxtide.view.scene import BAND_TOP_M, HEIGHT_STEP_M, OBSTACLE, ROAD, Floor

BACKGROUND = (11, 14, 20)
TEXT = (236, 240, 246)
MUTED = (146, 156, 173)
EGO = (255, 255, 255)

FLOOR = np.zeros((len(Floor), 2, 3), np.uint8)
"""The colour between the stripes, and on them, for each `Floor`."""
FLOOR[Floor.UNOBSERVED] = (47, 51, 63), (63, 68, 82)
FLOOR[Floor.ONLY_ROAD] = (62, 67, 81), (79, 85, 101)
FLOOR[Floor.PARTLY_SEEN] = (40, 68, 88), (72, 94, 116)
FLOOR[Floor.FREE] = FREE_COLOUR
FLOOR[Floor.FREE_ROAD] = (26, 143, 150)
FLOOR_LABELS = {
    Floor.FREE: f"Free to {BAND_TOP_M:g} m",
    Floor.FREE_ROAD: "Free, road seen",
    Floor.PARTLY_SEEN: "Partly unobserved",
    Floor.ONLY_ROAD: "Only road seen",
    Floor.UNOBSERVED: "Unobserved",
}
HATCH_PX = 8

VOXEL = height_colour((np.arange(256) - OBSTACLE) * HEIGHT_STEP_M)
"""The colour of each of a scene's voxel codes."""
VOXEL[: ROAD + 1] = (104, 110, 128), FREE_COLOUR, ROAD_COLOUR


def hatch(floor: Array, scale: int = 1) -> U8:
    """Return the (H, W, 3) colours of an image of `Floor`s, at `scale` samples to the pixel."""
    period = HATCH_PX * scale
    rows, columns = ((np.arange(n) % period).astype(np.uint8) for n in floor.shape)
    stripe = (rows[:, None] + columns) % period < period // 4
    return np.asarray(FLOOR.reshape(-1, 3).take(floor * 2 + stripe, axis=0))
