"""The colours of voxels, which views and exported files share."""

import colorsys

import numpy as np

from voxtide.core.arrays import U8, Array

FREE_COLOUR = (17, 122, 134)
ROAD_COLOUR = (186, 196, 206)

RAMP_TOP_M = 4.0
_RAMP = {
    0.2: (255, 240, 130),
    0.9: (255, 184, 72),
    1.6: (252, 116, 84),
    2.5: (228, 72, 146),
    RAMP_TOP_M: (158, 110, 250),
}


def height_colour(height_m: Array) -> U8:
    """Return the (..., 3) colours of obstacles at these heights above the road."""
    channels = zip(*_RAMP.values(), strict=True)
    return np.stack([np.interp(height_m, list(_RAMP), c) for c in channels], -1).astype(np.uint8)


def class_colour(classes: Array) -> U8:
    """Return the (..., 3) colours of class ids. Steps of the golden angle keep hues apart."""
    hues = [colorsys.hsv_to_rgb(index * 0.381966 % 1, 0.65, 240) for index in range(256)]
    return np.asarray(np.array(hues).astype(np.uint8)[classes])
