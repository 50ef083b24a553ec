"""Things in the road that no detector has a class for."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from voxtide.sim.world.chance import Rng, shade
from voxtide.sim.world.shape import Look, Shape, either_way
from voxtide.sim.world.vehicles import PAINTS, RUBBER, STEEL

_STONE, _WOOD = Look("concrete", (186, 180, 168)), Look("bark", (128, 98, 66))


def _block(shape: Shape, rng: Rng) -> None:
    shape.box(
        _STONE, either_way(rng.uniform(0.2, 0.3)), either_way(rng.uniform(0.3, 0.5)), (0, 0.3)
    )


def _mattress(shape: Shape, rng: Rng) -> None:
    cloth, half_m = shade(rng, "cloth", ((220, 214, 196), (150, 170, 196))), rng.uniform(0.45, 0.75)
    thick_m, lift_m = rng.uniform(0.2, 0.3), rng.uniform(0.05, 0.35)
    shape.slab(cloth, [(-1, 0), (0.2, 0), (0.2, thick_m), (-0.95, thick_m)], half_m)
    shape.slab(cloth, [(0.2, 0), (1, lift_m), (0.9, lift_m + thick_m), (0.2, thick_m)], half_m)


def _branch(shape: Shape, rng: Rng) -> None:
    knots = np.column_stack(
        [np.linspace(-1.2, 1.2, 4), rng.uniform((-0.2, 0.1), (0.2, 0.3), (4, 2))]
    )
    knots[0, 2] = 0.08
    for start, end in pairwise(knots):
        shape.rod(_WOOD, start, end, (0.09, 0.07))
        for tip in end + rng.uniform((-0.2, -0.6, -0.05), (0.5, 0.6, 0.5), (2, 3)):
            shape.rod(_WOOD, end, tip, (0.04, 0.015), 4)
            leaves = tip + rng.uniform(0, 0.2, (5, 3, 3))
            shape.sheets(Look("leaf", (96, 116, 52)), leaves)


def _tyre(shape: Shape, rng: Rng) -> None:
    radius_m, angles = rng.uniform(0.25, 0.42), np.linspace(0, 2 * np.pi, 11)
    ring = radius_m * np.column_stack([np.cos(angles), np.sin(angles), np.full(11, 0.4)])
    for start, end in pairwise(ring):
        shape.rod(RUBBER, start, end, 0.45 * radius_m)


def _ladder(shape: Shape, rng: Rng) -> None:
    end_m, lift_m = rng.uniform(1.0, 1.6), rng.uniform(0.2, 0.45)
    for y in (-0.22, 0.22):
        shape.rod(STEEL, (-end_m, y, 0.04), (end_m, y, lift_m), 0.04, 4)
        shape.rod(STEEL, (end_m, y, lift_m), (-0.3 * end_m, y, 0.04), 0.035, 4)
    for share in np.linspace(0.05, 0.95, 8):
        x, z = (2 * share - 1) * end_m, 0.04 + share * (lift_m - 0.04)
        shape.rod(STEEL, (x, -0.22, z), (x, 0.22, z), 0.025, 4)


def _barrel(shape: Shape, rng: Rng) -> None:
    radius_m, lying = rng.uniform(0.2, 0.3), rng.random() < 0.6
    ends = [(x, 0, radius_m) for x in either_way(0.45)] if lying else [(0, 0, 0), (0, 0, 0.88)]
    shape.rod(shade(rng, "paint", PAINTS), ends[0], ends[1], radius_m, 12)


def _rubble(shape: Shape, rng: Rng) -> None:
    for radii_m in rng.uniform(0.12, 0.3, (7, 3)):
        shape.ball(_STONE, (*rng.uniform(-0.45, 0.45, 2), 0.8 * radii_m[2]), radii_m)


def _pallet(shape: Shape, rng: Rng) -> None:
    for y in (-0.35, 0.0, 0.35):
        shape.box(_WOOD, either_way(0.6), either_way(0.05, y), (0, 0.12))
    for x in np.linspace(-0.53, 0.53, 5):
        shape.box(_WOOD, either_way(0.06, x), either_way(0.41), (0.12, 0.15))
    load = either_way(rng.uniform(0.2, 0.4), rng.uniform(-0.2, 0.2)), either_way(0.3)
    shape.box(Look("cloth", (176, 142, 98)), *load, (0.15, rng.uniform(0.35, 0.7)))


_MAKERS: dict[str, Callable[[Shape, Rng], None]] = {
    "block": _block,
    "mattress": _mattress,
    "branch": _branch,
    "tyre": _tyre,
    "ladder": _ladder,
    "barrel": _barrel,
    "rubble": _rubble,
    "pallet": _pallet,
}


def debris(rng: Rng, kind: str) -> Shape:
    """Return a piece of one of the kinds in `DEBRIS`."""
    shape = Shape("others")
    _MAKERS[kind](shape, rng)
    return shape
