"""The colours of voxels, which views and exported files share."""

import colorsys
from collections.abc import Sequence

import numpy as np

from voxtide.core.arrays import U8, Array
from voxtide.core.classes import SYNONYMS

FREE_COLOUR = (17, 122, 134)
FREE_ROAD_COLOUR = (26, 143, 150)
ROAD_COLOUR = (186, 196, 206)

RAMP_TOP_M = 4.0
_RAMP = {
    0.2: (255, 240, 130),
    0.9: (255, 184, 72),
    1.6: (252, 116, 84),
    2.5: (228, 72, 146),
    RAMP_TOP_M: (158, 110, 250),
}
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
    "driveable_surface": FREE_ROAD_COLOUR,
    "other_flat": (130, 90, 130),
    "sidewalk": (130, 186, 196),
    "terrain": (120, 146, 80),
    "manmade": (222, 206, 180),
    "vegetation": (70, 190, 90),
    "ground": FREE_ROAD_COLOUR,
    "static": (222, 206, 180),
    "mover": (190, 255, 60),
}


def height_colour(height_m: Array) -> U8:
    """Return the (..., 3) colours of obstacles at these heights above the road."""
    channels = zip(*_RAMP.values(), strict=True)
    return np.stack([np.interp(height_m, list(_RAMP), c) for c in channels], -1).astype(np.uint8)


def class_colour(classes: Array) -> U8:
    """Return the (..., 3) colours of class ids. Steps of the golden angle keep hues apart."""
    hues = [colorsys.hsv_to_rgb(index * 0.381966 % 1, 0.65, 240) for index in range(256)]
    return np.asarray(np.array(hues).astype(np.uint8)[classes])


def class_colours(names: Sequence[str]) -> U8:
    """Return the (256, 3) colours of class ids. Occ3D's names have their own: trees are green."""
    colours = class_colour(np.arange(256))
    occ3d_name = {other: first for first, other in SYNONYMS}
    for index, name in enumerate(names[:256]):
        colours[index] = _KNOWN_CLASSES.get(occ3d_name.get(name, name), colours[index])
    return colours
