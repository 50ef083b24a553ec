"""The colours of every view. Grey hatching always means that something was not observed."""

import numpy as np

from voxtide.core.arrays import U8, Array
from voxtide.core.colours import FREE_COLOUR, FREE_ROAD_COLOUR, ROAD_COLOUR, height_colour
from voxtide.core.colours import class_colours as class_colours
from voxtide.view.scene import BAND_TOP_M, HEIGHT_STEP_M, OBSTACLE, ROAD, Classes, Floor, Scene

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
FLOOR[Floor.FREE_ROAD] = FREE_ROAD_COLOUR
FLOOR_LABELS = {
    Floor.FREE: f"Free up to {BAND_TOP_M:g} m high",
    Floor.FREE_ROAD: "Free, road seen",
    Floor.PARTLY_SEEN: "Partly unobserved",
    Floor.ONLY_ROAD: "Only road seen",
    Floor.UNOBSERVED: "Unobserved",
}
HATCH_PX = 8

VOXEL = height_colour((np.arange(256) - OBSTACLE) * HEIGHT_STEP_M)
"""The colour of each of a scene's voxel codes."""
VOXEL[: ROAD + 1] = (104, 110, 128), FREE_COLOUR, ROAD_COLOUR


def paints(classes: Classes) -> U8:
    """Return the colour of each id."""
    return class_colours(classes.names) if classes.colours is None else classes.colours


def floor_labels(by_class: bool) -> dict[Floor, str]:
    """Return the floor's legend. A free road that has a class is drawn in that class's colour."""
    return {k: text for k, text in FLOOR_LABELS.items() if not (by_class and k == Floor.FREE_ROAD)}


def obstacle_paint(scene: Scene) -> tuple[U8, U8]:
    """Return (X, Y, Z) indices, and the (256, 3) colours that they give the obstacles."""
    if scene.classes is None:
        return scene.voxels, VOXEL
    return scene.classes.voxels, paints(scene.classes)


def floor_paint(scene: Scene) -> tuple[Array, U8]:
    """Return (X, Y) indices and their colours, for `hatch`. Lower indices are more cautious."""
    if scene.classes is None:
        return scene.floor, FLOOR
    plain = paints(scene.classes)[:, None].repeat(2, axis=1)
    indices = scene.floor + scene.classes.floor.astype(np.uint16)
    return indices, np.concatenate([FLOOR[: Floor.FREE_ROAD], plain])


def hatch(floor: Array, colours: U8 = FLOOR, scale: int = 1) -> U8:
    """Return the (H, W, 3) colours of an image of `Floor`s, at `scale` samples to the pixel."""
    period = HATCH_PX * scale
    rows, columns = ((np.arange(n) % period).astype(np.uint8) for n in floor.shape)
    stripe = (rows[:, None] + columns) % period < period // 4
    return np.asarray(colours.reshape(-1, 3).take(floor * 2 + stripe, axis=0))
