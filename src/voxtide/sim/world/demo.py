"""One fixed street that shows what occupancy is for."""

import numpy as np

from voxtide.sim.world import furniture, people, roadside, vegetation, vehicles
from voxtide.sim.world.buildings import building
from voxtide.sim.world.debris import debris
from voxtide.sim.world.layout import SIDES, Layout
from voxtide.sim.world.paths import EASE_S, eased, lane
from voxtide.sim.world.site import Order, Site


def demo(order: Order) -> Site:
    """At 1.5 s a parked van, a moving car, a pole and a low block are within 20 m ahead."""
    layout = Layout(shoulder_m=0.4, verge=True, hills_m=0.1)
    site = Site(order._replace(seed=3), layout, 5.0 * order.times_s)
    rng, kerb_m, back_m = site.rng("demo"), layout.edge_m(1), layout.back_m(1)
    site.park(vehicles.van(rng, (232, 232, 228)), 16.5, 1.15 - kerb_m, role="van")
    along_m = eased(np.minimum(6.0 * (order.times_s + EASE_S / 2) - 33, 140))
    site.move([vehicles.car(rng, (178, 36, 32))], lane(1.7, -1), along_m, role="car")
    site.fix(furniture.pole(4.0, 0.14), 20.0, kerb_m + 0.6, role="pole")
    site.fix(debris(rng, "block"), 16.0, 4.4, 0.2, role="block")
    for s_m, side in ((-6.0, -1), (3.0, 1), (36.0, 1), (42.0, -1)):
        site.park(vehicles.car(rng), s_m, side * (kerb_m - 1.15), np.pi * (side > 0))
    site.move(
        [people.pedestrian(rng, True)], lane(kerb_m + 2.4), 10 + np.minimum(order.times_s, 30)
    )
    for side in SIDES:
        for s_m in np.arange(-22.0 + 3 * side, 56, 17):
            shape, d_m = building(rng, 13.0, int(rng.integers(2, 4))), side * (back_m + 5)
            site.fix(shape, s_m, d_m, np.pi * (side < 0), upright=True)
        for s_m in (-16.0, -1.0, 30.0, 46.0):
            shape = vegetation.tree(rng, rng.uniform(2, 2.6))
            site.fix(shape, s_m + 2 * side, side * (kerb_m + 0.6), upright=True)
    site.claims.keep_clear((-30, 55), (-np.inf, np.inf))
    roadside.line_street(site)
    return site
