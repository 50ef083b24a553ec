"""A street with solid earth and a solid house, as truth has them."""

import numpy as np

from tests.sim.truth.exact import CAR, box, level, scene
from voxtide import GridSpec
from voxtide.core.classes import OCC3D_CLASSES as NAMES
from voxtide.sim.truth import Truth
from voxtide.view.palette import class_colours


def solid_street(size_m=0.4):
    """40 m square. From above, at 0.4 m, the car is about 10 m2 and the pavement 160 m2."""
    parts = (
        level(0, east=16),
        level(0.1, west=16, label=NAMES.index("sidewalk")),
        box((-30, 4.1, -2), (10, 30, 12)),
        box((4.1, -3.9, 0.3), (8.7, -2.1, 1.5), CAR, 1),
        box((-3.9, -3.9, 0), (-3.3, -3.3, 0.5), 0, 2),
    )
    grid = GridSpec.around_ego(size_m, half_width_m=20, height_m=4)
    return Truth(scene(*parts)).at(0, grid, np.eye(4))


def shares(image):
    """The share of a picture that has each class's own colour."""
    pixels = np.asarray(image)
    colours = zip(NAMES, class_colours(NAMES), strict=False)
    return {name: (pixels == colour).all(axis=2).mean() for name, colour in colours}
