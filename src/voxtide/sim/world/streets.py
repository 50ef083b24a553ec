"""The varied street."""

from voxtide.sim.world import roadside, traffic
from voxtide.sim.world.chance import pick, stream
from voxtide.sim.world.layout import random_layout
from voxtide.sim.world.paths import lane
from voxtide.sim.world.site import Order, Site
from voxtide.sim.world.vehicles import any_vehicle
from voxtide.sim.world.walkers import walkers


def street(order: Order) -> Site:
    """Return a street with everything in it, and the ego among its traffic."""
    times_s, rng = order.times_s, stream(order.seed, "convoy")
    layout = random_layout(order.seed, traffic.TOP_SPEED_MPS * times_s[-1] + order.driven_m + 500)
    first_m, reds = traffic.lead_driver(stream(order.seed, "driver"), layout, times_s)
    ahead, behind, convoy = pick(rng, (0, 0, 1, 1, 2)), pick(rng, (0, 1, 1, 2)), [first_m]
    for _ in range(ahead + behind):
        convoy.append(traffic.follower(rng, times_s, convoy[-1]))
    site = Site(order, layout, convoy.pop(ahead))
    roadside.line_street(site)
    for s_m in convoy:
        site.move([any_vehicle(rng)], lane(layout.ego_d_m), s_m)
    if layout.lanes > 1:
        traffic.alongside(site)
    traffic.oncoming(site, reds)
    traffic.crossing(site, reds)
    traffic.cyclists(site, reds)
    walkers(site, reds)
    roadside.scatter(site)
    return site
