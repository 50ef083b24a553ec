"""Street furniture. Whatever reaches over the road does so towards positive y."""

import numpy as np

from voxtide.sim.world.buildings import WALLS
from voxtide.sim.world.chance import Rng, pick, shade
from voxtide.sim.world.shape import Look, Shape, either_way
from voxtide.sim.world.vehicles import GLASS, PAINTS, RUBBER, STEEL

_SIGNS = ((30, 84, 168), (200, 40, 36), (232, 232, 228), (228, 186, 40))
_WOOD, _ORANGE = ((134, 100, 66), (96, 74, 54)), Look("marking", (236, 96, 28))


def pole(height_m: float, diameter_m: float = 0.1) -> Shape:
    """Return a bare pole."""
    shape = Shape("manmade")
    shape.rod(STEEL, (0, 0, -0.3), (0, 0, height_m), diameter_m / 2, 8)
    return shape


def lamp(height_m: float) -> Shape:
    """Return a street lamp."""
    shape = pole(height_m, 0.17)
    shape.rod(STEEL, (0, 0, height_m - 0.1), (0, 1.6, height_m + 0.3), 0.045, 4)
    shape.box(STEEL, either_way(0.14), (1.4, 2.1), (height_m + 0.22, height_m + 0.36))
    return shape


def sign(rng: Rng) -> Shape:
    """Return a round or square sign on a thin post."""
    height_m, half_m = rng.uniform(2.6, 3.2), rng.uniform(0.25, 0.4)
    shape, face = pole(height_m, rng.uniform(0.06, 0.1)), shade(rng, "marking", _SIGNS)
    shape.rod(face, (-0.08, 0, height_m), (-0.05, 0, height_m), half_m, pick(rng, (4, 10)))
    return shape


def signal(reach_m: float) -> Shape:
    """Return traffic lights on a post and at the end of an arm."""
    shape = pole(5.8, 0.18)
    shape.rod(STEEL, (0, 0, 5.6), (0, reach_m, 5.9), 0.06, 5)
    for y, z in ((0.25, 2.5), (reach_m, 4.9)):
        shape.box(RUBBER, either_way(0.14), either_way(0.16, y), (z, z + 0.95))
    return shape


def beam(span_m: float, clearance_m: float) -> Shape:
    """Return a gantry's truss and boards, without its posts."""
    shape, half_m = Shape("manmade"), span_m / 2
    for z in (clearance_m + 0.3, clearance_m + 1.1):
        shape.rod(STEEL, (0, -half_m, z), (0, half_m, z), 0.09)
    for step, y in enumerate(np.arange(-half_m, half_m - 0.8, 0.8)):
        z = clearance_m + 0.7 + 0.4 * (-1) ** step
        shape.rod(STEEL, (0, y, z), (0, y + 0.8, 2 * clearance_m + 1.4 - z), 0.04, 4)
    for y in (-2.0, 2.0):
        board = Look("marking", _SIGNS[0])
        shape.box(board, (-0.2, -0.1), either_way(1.6, y), (clearance_m, clearance_m + 1.6))
    return shape


def railing(length_m: float, height_m: float = 1.1, pitch_m: float = 1.5) -> Shape:
    """Return posts and two rails along x."""
    shape, end_m = Shape("manmade"), length_m / 2
    for x in np.linspace(-end_m, end_m, round(length_m / pitch_m) + 1):
        shape.box(STEEL, either_way(0.025, x), either_way(0.025), (-0.4, height_m))
    for z in (height_m / 2, height_m):
        shape.rod(STEEL, (-end_m, 0, z), (end_m, 0, z), 0.03)
    return shape


def fence(rng: Rng, length_m: float, height_m: float) -> Shape:
    """Return boards with gaps between them."""
    shape, wood, end_m = Shape("manmade"), shade(rng, "bark", _WOOD), length_m / 2
    half_m = rng.uniform(0.06, 0.17)
    for x in np.arange(0.2 - end_m, end_m - 0.1, 0.4):
        shape.box(wood, either_way(half_m, x), either_way(0.015), (-0.3, height_m))
    for share in (0.3, 0.8):
        shape.box(wood, either_way(end_m), (0.01, 0.06), either_way(0.04, share * height_m))
    return shape


def wall(rng: Rng, length_m: float, height_m: float) -> Shape:
    """Return a garden wall with a pier at each end."""
    shape, brick = Shape("manmade"), shade(rng, "brick", WALLS["brick"])
    shape.box(brick, either_way(length_m / 2 - 0.2), either_way(0.12), (-0.6, height_m))
    for x in either_way(length_m / 2 - 0.2):
        shape.box(brick, either_way(0.2, x), either_way(0.2), (-0.6, height_m + 0.25))
    return shape


def cabinet(rng: Rng) -> Shape:
    """Return a wheelie bin, a litter bin or a utility box."""
    shape, paint = Shape("manmade"), shade(rng, "paint", PAINTS)
    x, y, z = rng.uniform((0.22, 0.18, 0.8), (0.6, 0.32, 1.4)).tolist()
    top = either_way(x), either_way(y)
    shape.box(paint, either_way(0.85 * x), either_way(0.85 * y), (-0.1, z), top)
    shape.box(RUBBER, either_way(x + 0.03), either_way(y + 0.03), (z, z + 0.06))
    return shape


def bench(rng: Rng) -> Shape:
    """Return a bench."""
    shape, wood = Shape("manmade"), shade(rng, "bark", _WOOD)
    shape.box(wood, either_way(0.9), either_way(0.22), (0.4, 0.46))
    shape.box(wood, either_way(0.9), (0.2, 0.25), (0.55, 0.88))
    for x in (-0.7, 0.7):
        shape.box(STEEL, either_way(0.03, x), (-0.2, 0.24), (-0.1, 0.56))
    return shape


def shelter(rng: Rng) -> Shape:
    """Return a bus shelter."""
    shape, end_m = Shape("manmade"), rng.uniform(1.4, 2.2)
    shape.box(GLASS, either_way(end_m), (-0.4, -0.37), (0.2, 2.45))
    shape.box(STEEL, either_way(end_m + 0.1), (-0.7, 0.6), (2.45, 2.55))
    for x in either_way(end_m):
        shape.box(STEEL, either_way(0.04, x), (-0.43, 0.3), (-0.1, 2.46))
    return shape


def cone(rng: Rng) -> Shape:
    """Return a traffic cone."""
    shape, height_m = Shape("traffic_cone"), rng.uniform(0.5, 0.9)
    shape.box(RUBBER, either_way(0.19), either_way(0.19), (0, 0.04))
    shape.rod(_ORANGE, (0, 0, 0.03), (0, 0, height_m), (0.15, 0.03), 8)
    return shape


def barrier(rng: Rng) -> Shape:
    """Return a road-works barrier along x, solid or on legs."""
    shape, end_m, height_m = Shape("barrier", 1.0), rng.uniform(0.8, 1.1), rng.uniform(0.8, 1.1)
    if rng.random() < 0.5:
        top = either_way(end_m), either_way(0.07)
        look = pick(rng, (_ORANGE, Look("concrete", (184, 182, 176))))
        shape.box(look, either_way(end_m), either_way(0.28), (0, height_m), top)
        return shape
    for x in either_way(end_m - 0.1):
        top = either_way(0.03, x), either_way(0.03)
        shape.box(STEEL, either_way(0.03, x), either_way(0.25), (0, height_m), top)
    for z in (0.45 * height_m, height_m - 0.1):
        shape.box(_ORANGE, either_way(end_m), either_way(0.04), either_way(0.1, z))
    return shape
