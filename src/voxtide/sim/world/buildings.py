"""Buildings, with the front along x at y = 0 and the rest behind it at positive y."""

import numpy as np

from voxtide.sim.world.chance import Rng, pick, shade
from voxtide.sim.world.shape import Look, Shape, either_way
from voxtide.sim.world.vehicles import GLASS, PAINTS, STEEL

WALLS = {
    "brick": ((158, 86, 64), (128, 78, 62), (186, 150, 110)),
    "concrete": ((218, 208, 186), (196, 196, 192), (214, 184, 140), (176, 190, 196)),
}
_FOOTING_M = -4.0


def building(rng: Rng, width_m: float, storeys: int) -> Shape:
    """Return a house or a block, whose windows are recessed between piers and spandrels."""
    shape, material = Shape("manmade"), pick(rng, tuple(WALLS))
    wall, end_m = shade(rng, material, WALLS[material]), width_m / 2
    storey_m, depth_m, recess_m = rng.uniform((2.8, 8, 0.15), (3.5, 16, 0.45)).tolist()
    top_m, sides = storeys * storey_m + 0.5, Look("facade", wall.colour)
    shape.box(sides, either_way(end_m), (recess_m + 0.05, depth_m), (_FOOTING_M, top_m))
    shape.box(GLASS, either_way(end_m - 0.1), (recess_m, recess_m + 0.1), (0, top_m - 0.1))
    pier_m, sill_m = rng.uniform(0.25, 0.9), rng.uniform(0.5, 1.0)
    piers_m = np.linspace(pier_m - end_m, end_m - pier_m, max(round(width_m / 3), 2) + 1)
    for x in piers_m:
        shape.box(wall, either_way(pier_m, x), (0, recess_m + 0.05), (_FOOTING_M, top_m))
    for storey in range(storeys + 1):
        low_m = storey * storey_m - 0.6 if storey else _FOOTING_M
        band_m = low_m, min(storey * storey_m + sill_m, top_m - 0.01)
        shape.box(wall, either_way(end_m - 0.01), (0.03, recess_m + 0.04), band_m)
    _roof(shape, rng, end_m, depth_m, top_m, pitched=storeys < 3 or rng.random() < 0.3)
    bay_m = pick(rng, ((piers_m[1:] + piers_m[:-1]) / 2).tolist())
    if storeys > 2 and rng.random() < 0.5:
        for floor_m in np.arange(1, storeys) * storey_m:
            shape.box(wall, either_way(1.5, bay_m), (-1.2, 0.02), (floor_m, floor_m + 0.15))
            shape.box(STEEL, either_way(1.5, bay_m), (-1.21, -1.15), (floor_m + 0.15, floor_m + 1))
    elif rng.random() < 0.5:
        awning, top = shade(rng, "cloth", PAINTS), (either_way(1.8, bay_m), (-0.1, 0.02))
        shape.box(awning, either_way(1.8, bay_m), (-1.3, 0.02), (2.6, 3.0), top)
    return shape


def _roof(
    shape: Shape, rng: Rng, end_m: float, depth_m: float, top_m: float, pitched: bool
) -> None:
    tiles = shade(rng, "brick", ((132, 66, 50), (76, 76, 82)))
    eaves = either_way(end_m + 0.3), (-0.4, depth_m + 0.4)
    if not pitched:
        shape.box(shade(rng, "concrete", WALLS["concrete"]), *eaves, (top_m, top_m + 0.3))
        return
    ridge = either_way(end_m * pick(rng, (0.4, 1.0))), either_way(0.05, depth_m / 2)
    ridge_m = top_m + depth_m * rng.uniform(0.2, 0.4)
    shape.box(tiles, *eaves, (top_m, ridge_m), ridge)
    shape.box(
        tiles, either_way(0.4, end_m / 3), either_way(0.3, depth_m / 3), (top_m, ridge_m + 0.6)
    )
