"""How each material answers a beam and looks in a picture."""

from typing import NamedTuple

import numpy as np

from voxtide.core.classes import OCC3D_CLASSES
from voxtide.sim.materials import MATERIALS

CLASS_NAMES = (*OCC3D_CLASSES, "sky", "noise")
"""Occ3D's ids, then two that no voxel has: pixels that show nothing, and returns from dust."""
SKY, NOISE = CLASS_NAMES.index("sky"), CLASS_NAMES.index("noise")


class Finish(NamedTuple):
    reflectivity: float
    """In the infrared, of a mid-grey face."""
    loss: float
    """The share of beams lost at any range, mirrored away or let through."""
    roughness: float
    """A factor on range noise."""
    mottle: float
    """Contrast of the texture's patches."""
    grain: float
    """Contrast of its fine detail."""
    tile_m: tuple[float, float] = (1.0, 1.0)
    """Width and height of a brick, slab or panel."""
    joint: float = 0.0
    """How much brighter the joints between tiles are."""


_FINISHES = {
    "paint": Finish(0.16, 0.06, 1.0, 0.10, 0.05),
    "asphalt": Finish(0.36, 0.005, 0.8, 0.13, 0.14),
    "marking": Finish(0.45, 0.0, 0.8, 0.06, 0.08),
    "paving": Finish(0.30, 0.005, 0.8, 0.10, 0.10, (0.8, 0.8), -0.3),
    "grass": Finish(0.42, 0.01, 3.0, 0.20, 0.25),
    "concrete": Finish(0.30, 0.005, 1.0, 0.13, 0.10, (3.0, 1.5), -0.2),
    "brick": Finish(0.28, 0.005, 1.0, 0.13, 0.13, (0.6, 0.25), 0.3),
    "facade": Finish(0.30, 0.005, 1.0, 0.11, 0.07, (2.4, 1.5), -0.15),
    "glass": Finish(0.08, 0.7, 1.5, 0.22, 0.03),
    "metal": Finish(0.35, 0.03, 1.0, 0.10, 0.07),
    "rubber": Finish(0.08, 0.08, 1.0, 0.10, 0.10),
    "cloth": Finish(0.28, 0.02, 1.2, 0.15, 0.15),
    "bark": Finish(0.35, 0.01, 1.2, 0.18, 0.25),
    "leaf": Finish(0.42, 0.06, 3.0, 0.22, 0.25),
}
REFLECTIVITY, LOSS, ROUGHNESS, MOTTLE, GRAIN, TILE_M, JOINT = (
    np.array(column, np.float32) for column in zip(*map(_FINISHES.get, MATERIALS), strict=True)
)
"""Each field of `Finish`, indexed by `Mesh.materials`."""
