"""The colours of every view. Grey hatching always means that something was not observed."""

from collections.abc import Sequence

import numpy as np

from voxtide.core.arrays import U8, Array
from voxtide.core.colours import FREE_COLOUR, ROAD_COLOUR, class_colour, height_colour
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

_KNOWN_CLASSES = {
    "others": (255, 255, 255),
    "barrier": (255, 150, 110),
    "bicycle": (255, 150, 220),
    "bus": (250, 230, 70),
    "car": (80, 160, 255),
    "construction_vehicle": (110, 240, 240),
    "motorcycle": (220, 70, 220),
    "pedestrian": (255, 64, 72),
    "traffic_cone": (255, 140, 0),
    "trailer": (170, 110, 60),
    "truck": (160, 110, 250),
    "driveable_surface": FLOOR[Floor.FREE_ROAD, 0],
    "other_flat": (130, 90, 130),
    "sidewalk": (130, 186, 196),
    "terrain": (120, 146, 80),
    "manmade": (222, 206, 180),
    "vegetation": (70, 190, 90),
}


def class_colours(names: Sequence[str]) -> U8:
    """Return the (256, 3) colours of class ids. Occ3D's names have their own: trees are green."""
    colours = class_colour(np.arange(256))
    for index, name in enumerate(names[:256]):
        colours[index] = _KNOWN_CLASSES.get(name, colours[index])
    return colours


def _paints(classes: Classes) -> U8:
    return class_colours(classes.names) if classes.colours is None else classes.colours


def floor_labels(by_class: bool) -> dict[Floor, str]:
    """Return the floor's legend. A free road that has a class is drawn in that class's colour."""
    return {k: text for k, text in FLOOR_LABELS.items() if not (by_class and k == Floor.FREE_ROAD)}


def obstacle_paint(scene: Scene) -> tuple[U8, U8]:
    """Return (X, Y, Z) indices, and the (256, 3) colours that they give the obstacles."""
    if scene.classes is None:
        return scene.voxels, VOXEL
    return scene.classes.voxels, _paints(scene.classes)


def floor_paint(scene: Scene) -> tuple[Array, U8]:
    """Return (X, Y) indices and their colours, for `hatch`. Lower indices are more cautious."""
    if scene.classes is None:
        return scene.floor, FLOOR
    plain = _paints(scene.classes)[:, None].repeat(2, axis=1)
    indices = scene.floor + scene.classes.floor.astype(np.uint16)
    return indices, np.concatenate([FLOOR[: Floor.FREE_ROAD], plain])


def hatch(floor: Array, colours: U8 = FLOOR, scale: int = 1) -> U8:
    """Return the (H, W, 3) colours of an image of `Floor`s, at `scale` samples to the pixel."""
    period = HATCH_PX * scale
    rows, columns = ((np.arange(n) % period).astype(np.uint8) for n in floor.shape)
    stripe = (rows[:, None] + columns) % period < period // 4
    return np.asarray(colours.reshape(-1, 3).take(floor * 2 + stripe, axis=0))
