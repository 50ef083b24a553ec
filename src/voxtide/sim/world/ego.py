"""The ego's body, and how it rides."""

import numpy as np

from voxtide.core.arrays import F64
from voxtide.sim.world.paths import lane
from voxtide.sim.world.road import Road

LENGTH_M, WIDTH_M, FRONT_M = 4.6, 1.9, 3.7
"""The front is measured from the rear axle."""
WHEELBASE_M = 2.8


def ego_states(road: Road, s_m: F64, speed_mps: F64, acceleration_mps2: F64) -> F64:
    """Return (N, 6) states of the rear axle. The body dives, leans in bends and trembles."""
    path = lane(road.layout.ego_d_m)
    axle = path.at(s_m)
    states = road.states(axle, path.at(s_m + WHEELBASE_M))
    states[:, :3] = road.point(*axle.T)
    behind, ahead = (road.point(*path.at(s_m + step_m).T) - states[:, :3] for step_m in (-4, 4))
    bend = np.angle((ahead[:, 0] + 1j * ahead[:, 1]) / -(behind[:, 0] + 1j * behind[:, 1])) / 4
    travelled_m = s_m - road.route_m[0]
    states[:, 3] += 0.006 * bend * speed_mps**2 + 0.002 * np.sin(travelled_m / 1.7)
    states[:, 4] += -0.003 * np.clip(acceleration_mps2, -8, 4) + 0.0015 * np.sin(travelled_m / 1.1)
    return states
