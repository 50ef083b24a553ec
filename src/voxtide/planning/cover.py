"""A costmap as people on foot meet it: what they cannot cross, and where they could be unseen."""

import math
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F32, F64, Bool
from voxtide.core.vehicle import Caution
from voxtide.kernels.planning import pockets
from voxtide.planning.costmap import Cell, Costmap

_WALL_M = 0.6  # people step over anything lower
_RIM_M, _COVER_M = 0.8, 1.6
_WIDEST_M, _SHORTEST_M, _TALLEST_M = 1.2, 0.9, 2.2  # of an obstacle that may be a person


class Cover(NamedTuple):
    """Every array is (X, Y)."""

    hiding: Bool
    """Where a person could stand unseen."""
    walls: Bool
    narrow_heights_m: F32
    """Of each lone part of the walls that is no wider than a person, and else 0."""
    person_cells: int

    def passable(self) -> Bool:
        """Return where a person fits between the walls."""
        return pockets.opened(~self.walls, self.person_cells)

    def person_sized(self) -> Bool:
        """Return the obstacles that may be a person."""
        return (self.narrow_heights_m >= _SHORTEST_M) & (self.narrow_heights_m <= _TALLEST_M)


def find_cover(costs: Costmap, caution: Caution, ego_m: F64) -> Cover:
    """Return the cover around a vehicle at x, y."""
    size_m = costs.grid.voxel_size_m
    widest, width = (
        max(math.ceil(m / size_m - 1e-6), 1) for m in (_WIDEST_M, caution.person_width_m)
    )
    walls = np.asarray((costs.cells == Cell.OBSTACLE.value) & (costs.height_m > _WALL_M))
    narrow_m = pockets.small_parts(walls, costs.height_m, widest)
    hidden = ~(costs.crossed | walls)
    pockets.drop_rims(hidden, costs.crossed, walls, min(round(_RIM_M / size_m), 2))
    x, y = ((ego_m - costs.grid.lower_m[:2]) / size_m).tolist()
    pockets.drop_blind_disc(hidden, costs.crossed, walls, x, y, caution.blind_m / size_m)
    # In the open, a pocket that barely fits a child is a speck: nothing is there to hide behind.
    sheltered = pockets.widened(walls & (narrow_m == 0), round(_COVER_M / size_m))
    covered = hidden & (sheltered | ~costs.crossed_high)
    hiding = pockets.opened(covered, width) | pockets.opened(hidden, width + 1)
    return Cover(hiding, walls, narrow_m, width)
