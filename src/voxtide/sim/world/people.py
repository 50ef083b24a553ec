"""People on foot and on two wheels, facing along x."""

from itertools import pairwise

import numpy as np

from voxtide.sim.world.chance import Rng, shade
from voxtide.sim.world.shape import Shape, either_way
from voxtide.sim.world.vehicles import PAINTS, RUBBER, STEEL

_SKINS = ((232, 192, 164), (196, 148, 112), (140, 98, 70), (92, 64, 48))
_TROUSERS = ((44, 54, 84), (36, 36, 40), (110, 100, 84), (84, 104, 140))
_Point = tuple[float, float]


def _body(
    shape: Shape, rng: Rng, hip: _Point, neck: _Point, feet: list[_Point], hands: list[_Point]
) -> None:
    """Add a figure from its joints as (x, z), with the right limbs first."""
    coat, legs = shade(rng, "cloth", (*PAINTS, (214, 120, 40))), shade(rng, "cloth", _TROUSERS)
    build = rng.uniform(0.9, 1.15) * np.hypot(neck[0] - hip[0], neck[1] - hip[1]) / 0.58
    shoulders = either_way(0.11 * build, neck[0]), either_way(0.2 * build)
    waist = either_way(0.12 * build, hip[0]), either_way(0.16 * build)
    shape.box(coat, *waist, (hip[1] - 0.06, neck[1]), shoulders)
    shape.ball(shade(rng, "cloth", _SKINS), (neck[0] + 0.02, 0, neck[1] + 0.12), (0.1, 0.09, 0.13))
    for side, foot, hand in zip((-build, build), feet, hands, strict=True):
        ankle, knuckle = (foot[0], 0.11 * side, foot[1] + 0.04), (hand[0], 0.24 * side, hand[1])
        shape.rod(legs, (hip[0], 0.08 * side, hip[1]), ankle, (0.095 * build, 0.055), 5)
        shoe = (foot[0] - 0.08, foot[0] + 0.16), either_way(0.05, ankle[1])
        shape.box(RUBBER, *shoe, (foot[1], foot[1] + 0.08))
        shape.rod(coat, (neck[0], 0.21 * side, neck[1] - 0.04), knuckle, (0.055, 0.04), 4)
    if rng.random() < 0.3:
        pack = (neck[0] - 0.27, neck[0] - 0.08), either_way(0.14)
        shape.box(shade(rng, "cloth", PAINTS), *pack, (neck[1] - 0.42, neck[1] - 0.05))


def pedestrian(rng: Rng, walking: bool, height_m: float | None = None) -> Shape:
    """Return an adult or a child, in mid stride or standing."""
    height_m = height_m or (
        rng.uniform(1.55, 1.92) if rng.random() < 0.9 else rng.uniform(1.1, 1.5)
    )
    shape, hip_m = Shape("pedestrian"), 0.52 * height_m
    stride_m = height_m * (rng.uniform(0.08, 0.17) if walking else rng.uniform(0, 0.04))
    feet = [(stride_m, 0.0), (-stride_m, 0.0)]
    hands = [(-0.7 * stride_m, hip_m - 0.08), (0.7 * stride_m, hip_m - 0.08)]
    _body(shape, rng, (0, hip_m), (0.02, height_m - 0.25), feet, hands)
    return shape


def bicycle(rng: Rng, ridden: bool) -> Shape:
    """Return a bicycle whose wheels are open rings. A rider shares its class."""
    shape, paint = Shape("bicycle", 1.1), shade(rng, "paint", PAINTS)
    angles = np.linspace(0, 2 * np.pi, 9)
    rim = np.column_stack([0.32 * np.sin(angles), np.zeros(9), 0.345 + 0.32 * np.cos(angles)])
    for x in (-0.55, 0.55):
        for start, end in pairwise(rim):
            shape.rod(RUBBER, np.add(start, (x, 0, 0)), np.add(end, (x, 0, 0)), 0.025, 3)
    back, crank, seat = (-0.55, 0, 0.34), (-0.1, 0, 0.3), (-0.25, 0, 0.92)
    bars, fork = (0.36, 0, 1.0), (0.55, 0, 0.34)
    for tube in ((back, crank), (back, seat), (crank, seat), (crank, bars), (seat, bars)):
        shape.rod(paint, *tube, 0.025, 3)
    shape.rod(paint, bars, fork, 0.025, 3)
    shape.rod(STEEL, (0.36, -0.28, 1.02), (0.36, 0.28, 1.02), 0.02, 3)
    if ridden:
        neck = rng.uniform(-0.1, 0.1), rng.uniform(1.42, 1.52)
        _body(shape, rng, (-0.25, 0.97), neck, [(0.02, 0.4), (-0.2, 0.16)], [(0.36, 1.03)] * 2)
    return shape


def motorcycle(rng: Rng, ridden: bool) -> Shape:
    """Return a motorcycle. A rider shares its class."""
    shape = Shape("motorcycle", 1.4)
    for x in (-0.7, 0.7):
        shape.rod(RUBBER, (x, -0.07, 0.3), (x, 0.07, 0.3), 0.3, 12)
    outline = [(-0.3, 0.22), (0.35, 0.22), (0.6, 0.85), (0.35, 0.95), (-0.95, 0.78)]
    shape.slab(shade(rng, "paint", PAINTS), outline, 0.18)
    shape.rod(STEEL, (0.7, 0, 0.3), (0.42, 0, 1.08), 0.05, 4)
    shape.rod(STEEL, (0.42, -0.35, 1.08), (0.42, 0.35, 1.08), 0.025, 4)
    if ridden:
        _body(shape, rng, (-0.3, 0.88), (-0.05, 1.4), [(0.05, 0.3)] * 2, [(0.42, 1.08)] * 2)
    return shape
