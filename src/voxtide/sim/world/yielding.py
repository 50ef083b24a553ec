"""A driver whose choice depends on the ego's."""

import numpy as np

from voxtide.sim.world import roadside, vehicles
from voxtide.sim.world.cases import RUN_UP_M
from voxtide.sim.world.chance import pick, stream
from voxtide.sim.world.ego import FRONT_M
from voxtide.sim.world.layout import SIDES, Junction, Layout
from voxtide.sim.world.paths import Path, eased
from voxtide.sim.world.shape import either_way
from voxtide.sim.world.site import Cue, Order, Site

_BRAKE_S, _WAIT_S = 1.5, 6.0
_HALF_M, _LINE_M = 5.0, 6.6  # the side street's half-width, and where a car's middle waits in it


def yielding(order: Order) -> Site:
    """A car from a side street waits if the ego drives on, and crosses if the ego gives way.

    Seeds 2n and 2n + 1 are the same until one of the two begins to brake.
    """
    twin, order = order.seed % 2, order._replace(seed=order.seed // 2)
    rng, times_s = stream(order.seed, "case"), order.times_s
    ego_waits, side = bool((twin + rng.integers(2)) % 2), pick(rng, SIDES)
    decide_s, (ego_mps, car_mps) = rng.uniform(1.2, 1.9), rng.uniform(3.5, 5.0, 2)
    halt_s = decide_s + _BRAKE_S / 2  # where each would be by then is where it can halt
    mouth = Junction(ego_mps * halt_s + FRONT_M + _HALF_M + rng.uniform(0, 1.5), _HALF_M, SIDES)
    layout = Layout(lane_m=rng.uniform(3.2, 3.7), shoulder_m=0.3, junctions=(mouth,))
    steady_s = times_s + _BRAKE_S / 2  # easing lags by this much
    going_s, waiting_s = (
        eased(steady_s - np.clip(steady_s - halt_s, 0, wait_s), _BRAKE_S) for wait_s in (0, _WAIT_S)
    )
    site = Site(order, layout, ego_mps * going_s, RUN_UP_M)  # the longer route, for both twins
    site.ego_s_m = ego_mps * (waiting_s if ego_waits else going_s)
    site.claims.keep_clear(either_way(mouth.half_m, mouth.s_m), (-np.inf, np.inf))
    site.claims.keep_clear((-10, mouth.s_m), either_way(10, 10 * side))  # they see each other
    site.claims.keep_clear((-10, 45), either_way(layout.edge_m(1) - 0.1))
    roadside.line_street(site)
    s_m = mouth.s_m - side * mouth.half_m * 0.42
    path = Path([(s_m, side * _LINE_M), (s_m, 0)])
    if order.driven_m:
        along_m = car_mps * eased(np.maximum(times_s, 0), _BRAKE_S)
    else:
        along_m = car_mps * ((going_s if ego_waits else waiting_s) - halt_s)
    instance = site.move([vehicles.car(rng)], path, np.minimum(along_m, 100), role="car")
    assert instance
    before_m = s_m - FRONT_M - 1.5
    site.cues.append(Cue(instance, s_m + 3, 0.0, (before_m - 12, before_m)))
    return site
