"""Trees, bushes and hedges. Foliage is loose sheets, so some beams pass through it."""

import numpy as np

from voxtide.core.arrays import F64
from voxtide.sim.world.chance import Rng, shade
from voxtide.sim.world.shape import Shape, either_way

_GREENS = ((72, 116, 48), (94, 132, 54), (54, 96, 48), (112, 136, 58))


def _foliage(shape: Shape, rng: Rng, centres: F64, leaf_m: float) -> None:
    corners = rng.uniform(-leaf_m, leaf_m, (len(centres), 3, 3))
    leaves = centres[:, None] + corners - corners.mean(axis=1, keepdims=True)
    for share in np.array_split(leaves, 3):
        shape.sheets(shade(rng, "leaf", _GREENS), share)


def _shell(rng: Rng, count: int) -> F64:
    """Return points in the unit ball, most of them near its surface."""
    points = rng.normal(size=(count, 3))
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    return np.asarray(points / lengths * rng.uniform(0.15, 1, (count, 1)) ** 0.4)


def tree(rng: Rng, radius_m: float) -> Shape:
    """Return a broadleaved tree whose crown is a lobe at the end of each bough."""
    shape, bark = Shape("vegetation"), shade(rng, "bark", ((92, 74, 56), (116, 106, 92)))
    girth_m, fork = 0.07 * radius_m, (*rng.uniform(-0.15, 0.15, 2), rng.uniform(2.7, 3.6))
    shape.rod(bark, (0, 0, -0.6), fork, (1.25 * girth_m, 0.8 * girth_m), 7)
    angles = rng.uniform(0, 7) + np.arange(5) * 1.57
    lobes = np.column_stack([0.5 * np.cos(angles), 0.5 * np.sin(angles), rng.uniform(0.6, 1.1, 5)])
    lobes[-1] = 0, 0, rng.uniform(1.2, 1.7)
    lobes = fork + radius_m * (lobes + rng.uniform(-0.1, 0.1, (5, 3)))
    for lobe in lobes:
        shape.rod(bark, fork, lobe, (0.5 * girth_m, 0.02), 4)
    count = int(radius_m * rng.uniform(150, 240))
    centres = lobes[rng.integers(5, size=count)] + 0.58 * radius_m * _shell(rng, count)
    _foliage(shape, rng, centres, 0.24 + 0.08 * radius_m)
    return shape


def conifer(rng: Rng) -> Shape:
    """Return a tree that tapers from near the ground."""
    shape, height_m = Shape("vegetation"), rng.uniform(5, 12)
    shape.rod(shade(rng, "bark", [(84, 64, 48)]), (0, 0, -0.6), (0, 0, height_m), (0.2, 0.03))
    up, angles = 1 - np.sqrt(rng.random(450)), rng.uniform(0, 2 * np.pi, 450)
    out_m = 0.22 * height_m * (1 - up) * rng.uniform(0.5, 1, 450)
    z_m = 1.2 + up * (height_m - 1.2)
    _foliage(
        shape, rng, np.column_stack([out_m * np.cos(angles), out_m * np.sin(angles), z_m]), 0.4
    )
    return shape


def bush(rng: Rng) -> Shape:
    """Return a dense core under loose leaves."""
    shape, radii_m = Shape("vegetation"), rng.uniform(0.5, 1.2) * rng.uniform(0.8, 1.3, 3)
    centre = np.array([0, 0, 0.5 * radii_m[2]])
    shape.ball(shade(rng, "leaf", _GREENS), centre, 0.7 * radii_m)
    _foliage(shape, rng, centre + radii_m * _shell(rng, 110), 0.22)
    return shape


def hedge(rng: Rng, length_m: float, height_m: float) -> Shape:
    """Return a ragged hedge along x."""
    shape, end_m = Shape("vegetation"), length_m / 2 - 0.25
    crown = either_way(end_m), either_way(0.2)
    core = shade(rng, "leaf", _GREENS)
    shape.box(core, either_way(end_m), either_way(0.3), (-0.5, height_m - 0.15), crown)
    centres = rng.uniform((-end_m, -0.4, 0.1), (end_m, 0.4, height_m), (int(35 * length_m), 3))
    _foliage(shape, rng, centres, 0.2)
    return shape
