"""Boxes and cylinders with rays in closed form: an oracle that shares nothing with the product.

Each `range_m` takes a (3,) origin outside the solid and (3, N) unit directions, and returns (N,)
distances, infinite for a miss.
"""

from dataclasses import dataclass

import numpy as np

from voxtide.core.arrays import F32, Array


@dataclass(frozen=True)
class Cuboid:
    """An axis-aligned box, given by its extent along each axis."""

    x_m: tuple[float, float]
    y_m: tuple[float, float]
    z_m: tuple[float, float]

    def range_m(self, origin_m: F32, directions: F32) -> F32:
        extents = (self.x_m, self.y_m, self.z_m)
        return _first_overlap(*map(_between_planes, extents, origin_m, directions))


@dataclass(frozen=True)
class Cylinder:
    """An upright cylinder."""

    centre_m: tuple[float, float]
    radius_m: float
    z_m: tuple[float, float]

    def range_m(self, origin_m: F32, directions: F32) -> F32:
        x, y = self.centre_m[0] - origin_m[0], self.centre_m[1] - origin_m[1]
        dx, dy, dz = directions
        level = dx * dx + dy * dy
        nearest = (x * dx + y * dy) / level
        with np.errstate(invalid="ignore"):  # NaN for a ray that passes by
            half_chord = np.sqrt(self.radius_m**2 * level - (x * dy - y * dx) ** 2) / level
        round_side = nearest - half_chord, nearest + half_chord
        return _first_overlap(round_side, _between_planes(self.z_m, origin_m[2], dz))


def _between_planes(extent: tuple[float, float], start: float, step: F32) -> tuple[Array, Array]:
    with np.errstate(divide="ignore", invalid="ignore"):  # rays parallel to the planes
        first, second = (extent[0] - start) / step, (extent[1] - start) / step
    return np.minimum(first, second), np.maximum(first, second)


def _first_overlap(*spans: tuple[Array, Array]) -> F32:
    """Return where each ray is first inside all of its (enter, leave) spans."""
    enter, leave = spans[0]
    for span in spans[1:]:
        enter, leave = np.maximum(enter, span[0]), np.minimum(leave, span[1])
    return np.where((enter > 0) & (enter <= leave), enter, np.float32(np.inf))
