"""Hand-built forecasts."""

from dataclasses import replace

import numpy as np

import voxtide as vt
from tests.planning.worlds import World
from voxtide.core.forecast import Forecast

GRID = vt.GridSpec((-8.0, -24.0, -1.0), 0.4, (110, 120, 10))


def foreseen(start_m, flow_mps, ways_m, shares, half_m=0.8):
    """A square mover, and its centres at 1, 2 and 3 s in each mode."""

    def around(centre_m):
        return [(each - half_m, each + half_m) for each in centre_m]

    world = World(GRID).solid(*around(start_m), 1.4, flow_mps=flow_mps)
    modes = np.array([[world.within(*around(at))[:, :, 0] for at in way] for way in ways_m], "f4")
    span = np.broadcast_to(np.uint8([3, 6]), (*modes.shape[1:], 2))
    marginal = np.tensordot(shares, modes, 1).clip(max=1)
    forecast = Forecast([1, 2, 3], marginal, span, modes, shares)
    return replace(world.occupancy(), forecast=forecast)


def junction(shares=(0.4, 0.6)):
    """A car comes towards the ego, and turns to the ego's left or right at x = 16."""
    ways_m = [[(20, 0), (16, 4 * side), (16, 12 * side)] for side in (1, -1)]
    return foreseen((28, 0), (-8, 0), ways_m, shares)
