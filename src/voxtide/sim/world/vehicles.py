"""Motor vehicles, standing on the origin and facing along x."""

from collections.abc import Iterable

import numpy as np

from voxtide.sim.world.chance import Rng, pick, shade
from voxtide.sim.world.shape import Colour, Look, Shape, either_way

PAINTS = (
    *((228, 228, 226), (176, 180, 184), (110, 114, 120), (36, 38, 42), (228, 228, 226)),
    *((168, 36, 34), (36, 68, 132), (48, 86, 66), (184, 166, 128), (60, 62, 70)),
)
GLASS, RUBBER = Look("glass", (44, 58, 70)), Look("rubber", (28, 28, 30))
STEEL = Look("metal", (150, 153, 158))
_LAMPS = {1: Look("marking", (240, 238, 215)), -1: Look("marking", (190, 24, 20))}


def _wheels(shape: Shape, axles_m: Iterable[float], half_m: float, radius_m: float) -> None:
    for x in axles_m:
        for side in (-1, 1):
            inner, outer, hub = ((x, side * (half_m + y), radius_m) for y in (-0.24, 0.01, 0.02))
            shape.rod(RUBBER, inner, outer, radius_m, 12)
            shape.rod(STEEL, inner, hub, (0.05, 0.6 * radius_m))


def _lamps(shape: Shape, end_m: float, half_m: float, z_m: float, ends: Iterable[int]) -> None:
    for end in ends:
        for side in (-1, 1):
            x, y = either_way(0.06, end * (end_m - 0.04)), either_way(0.17, side * (half_m - 0.3))
            shape.box(_LAMPS[end], x, y, either_way(0.06, z_m))


def car(rng: Rng, colour: Colour | None = None) -> Shape:
    """Return a saloon, a hatchback, an estate or an off-roader."""
    length_m, height_m, boot_m, rake_m = pick(
        rng,
        ((4.6, 1.44, 0.7, 0.7), (4.0, 1.48, 0.1, 0.5), (4.6, 1.5, 0.1, 0.4), (4.6, 1.75, 0.1, 0.3)),
    )
    end, half = length_m * rng.uniform(0.46, 0.53), rng.uniform(0.84, 0.95)
    roof, wheel = height_m * rng.uniform(0.96, 1.05), 0.215 * height_m
    sill, belt, screen = 0.15 * roof, 0.64 * roof, end - rng.uniform(0.95, 1.3)
    shape, paint = Shape("car", 1.2 * end), shade(rng, "paint", [colour] if colour else PAINTS)
    body = [(0.15 - end, sill), (end - 0.15, sill), (end, sill + 0.15), (end, 0.68 * belt)]
    body += [(end - 0.25, 0.85 * belt), (screen, belt), (0.1 - end, belt), (-end, 0.6 * belt)]
    shape.slab(paint, body, half + 0.01, 0.04)
    foot, head = (boot_m - end, screen), (boot_m + rake_m - end, screen - rng.uniform(0.6, 0.85))
    low, high = half - 0.06, half - 0.24
    shape.box(GLASS, foot, either_way(low), (belt - 0.01, roof - 0.05), (head, either_way(high)))
    crown = (head[0] + 0.15, head[1] - 0.2), either_way(high - 0.1)
    shape.box(paint, head, either_way(high + 0.01), (roof - 0.06, roof), crown)
    for side in (-1, 1):
        for share in (0.02, 0.5, 0.99):
            below, above = (a + share * (b - a) for a, b in (foot, head))
            top = either_way(0.05, above), either_way(0.03, side * high)
            x, y = either_way(0.06, below), either_way(0.03, side * low)
            shape.box(paint, x, y, (belt - 0.02, roof - 0.04), top)
        mirror = either_way(0.08, side * half)
        shape.box(paint, (screen - 0.35, screen - 0.25), mirror, (belt, belt + 0.12))
    _wheels(shape, (-0.6 * end, 0.6 * end), half, wheel)
    _lamps(shape, end, half, 0.68 * belt, (-1, 1))
    return shape


def _cab(shape: Shape, paint: Look, back: float, end: float, half: float, roof: float) -> None:
    """Add a short bonnet and a glazed cab between `back` and `end`."""
    belt, nose = 0.55 * roof, 0.3 * (end - back)
    body = [(back, 0.3), (end, 0.3), (end, 0.72 * belt), (end - nose, belt), (back, belt)]
    shape.slab(paint, body, half)
    head = (back, end - nose - 0.55), either_way(half - 0.12)
    shape.box(GLASS, (back, end - nose), either_way(half - 0.02), (belt, 0.86 * roof), head)
    crown = (back, head[0][1] - 0.4), either_way(half - 0.18)
    shape.box(paint, *head, (0.86 * roof, roof), crown)


def van(rng: Rng, colour: Colour | None = None) -> Shape:
    """Return a panel van that is tall enough to hide a person. nuScenes calls it a truck."""
    end, half, roof = rng.uniform(2.5, 3.0), rng.uniform(0.95, 1.02), rng.uniform(2.15, 2.6)
    shape, paint = Shape("truck", 1.25 * end), shade(rng, "paint", [colour] if colour else PAINTS)
    _cab(shape, paint, end - 2, end, half, roof)
    hold = (-end, end - 2), either_way(half)
    shape.box(paint, *hold, (0.3, 0.55 * roof))
    shape.box(paint, *hold, (0.55 * roof, roof), ((0.08 - end, end - 2), either_way(half - 0.12)))
    shape.box(RUBBER, (-end - 0.05, 0.2 - end), either_way(half - 0.03), (0.32, 0.52))
    _wheels(shape, (-0.6 * end, 0.65 * end), half, 0.35)
    _lamps(shape, end, half, 0.75, (-1, 1))
    return shape


def lorry(rng: Rng) -> Shape:
    """Return a lorry with a box or a flat bed."""
    end, half = rng.uniform(3.1, 4.0), rng.uniform(1.05, 1.2)
    shape = Shape("truck", 1.3 * end)
    _cab(shape, shade(rng, "paint", PAINTS), end - 1.8, end, half - 0.04, rng.uniform(2.4, 2.8))
    shape.box(RUBBER, (0.1 - end, end - 1.7), either_way(0.45), (0.5, 1.05))
    top_m = pick(rng, (1.6, rng.uniform(2.9, 3.5)))
    shape.box(shade(rng, "paint", PAINTS), (-end, end - 1.95), either_way(half), (1.0, top_m))
    _wheels(shape, (-0.55 * end, 0.72 * end), half - 0.04, 0.46)
    _lamps(shape, end, half, 0.9, (-1, 1))
    return shape


def trailer(rng: Rng) -> Shape:
    """Return an unhitched trailer with its drawbar."""
    end, half, shape = rng.uniform(1.7, 2.8), rng.uniform(0.8, 1.0), Shape("trailer", 1.5)
    top_m = pick(rng, (1.0, 1.9, 2.4))
    shape.box(shade(rng, "paint", PAINTS), (-end, end - 1), either_way(half - 0.1), (0.5, top_m))
    for side in (-1, 1):
        shape.rod(STEEL, (end - 1.1, 0.5 * side, 0.55), (end, 0, 0.5), 0.04, 4)
    shape.rod(STEEL, (end - 0.2, 0, 0), (end - 0.2, 0, 0.7), 0.04, 4)
    _wheels(shape, [-0.5], half, 0.3)
    return shape


def digger(rng: Rng) -> Shape:
    """Return a small tracked excavator."""
    shape, paint = Shape("construction_vehicle", 2.0), shade(rng, "paint", [(226, 168, 28)])
    track = [(-1.9, 0.0), (0.0, 0.0), (0.3, 0.3), (0.0, 0.55), (-1.9, 0.55), (-2.2, 0.3)]
    shape.slab(RUBBER, track, 0.9)
    shape.box(paint, (-2.3, 0.0), either_way(0.85), (0.6, 1.35))
    shape.box(GLASS, (-1.4, -0.1), (-0.3, 0.8), (1.35, 2.35), ((-1.3, -0.3), (-0.25, 0.75)))
    elbow = (rng.uniform(0.9, 1.5), -0.45, rng.uniform(2.4, 3.2))
    shape.rod(paint, (-0.2, -0.45, 1.0), elbow, 0.17, 4)
    shape.rod(paint, elbow, (2.0, -0.45, 0.5), 0.12, 4)
    shape.box(STEEL, (1.8, 2.1), (-0.75, -0.15), (0.0, 0.55), ((1.6, 2.3), (-0.8, -0.1)))
    return shape


def _coach(paint: Look, end: float, wheelbase_m: float, axles_m: Iterable[float]) -> Shape:
    shape, half = Shape("bus", wheelbase_m), 1.24
    shape.box(paint, either_way(end), either_way(half), (0.32, 1.3))
    shape.box(GLASS, either_way(end - 0.03), either_way(half - 0.03), (1.3, 2.5))
    crown = either_way(end - 0.2), either_way(half - 0.15)
    shape.box(paint, either_way(end), either_way(half), (2.5, 2.95), crown)
    shape.box(STEEL, either_way(1.1), either_way(0.8), (2.9, 3.2))
    for x in np.linspace(0.1 - end, end - 0.1, round(end * 1.3)):
        shape.box(paint, either_way(0.07, x), either_way(half - 0.01), (1.29, 2.51))
    _wheels(shape, axles_m, half, 0.48)
    return shape


def bus(rng: Rng, articulated: bool) -> list[Shape]:
    """Return a bus, or the front and the rear of one that bends."""
    paint = shade(rng, "paint", ((196, 40, 36), (230, 190, 50), (40, 104, 168), (226, 226, 222)))
    if not articulated:
        end = rng.uniform(5.2, 6.0)
        whole = _coach(paint, end, 7.0, (-3.0, 3.5))
        _lamps(whole, end, 1.24, 0.8, (-1, 1))
        return [whole]
    # Each half follows the path by its two ends, so the two meet at the hinge in every bend.
    front, rear = _coach(paint, 4.8, 10.2, (-2.9, 2.9)), _coach(paint, 3.4, 7.4, [-1.0])
    front.box(RUBBER, (-5.1, -4.7), either_way(1.1), (0.45, 2.85))
    rear.box(RUBBER, (3.3, 3.7), either_way(1.1), (0.45, 2.85))
    _lamps(front, 4.8, 1.24, 0.8, [1])
    _lamps(rear, 3.4, 1.24, 0.9, [-1])
    return [front, rear]


def any_vehicle(rng: Rng) -> Shape:
    """Return mostly cars, some vans and a few lorries."""
    draw = rng.random()
    return car(rng) if draw < 0.76 else van(rng) if draw < 0.92 else lorry(rng)
