"""The hard cases. Each is a straight road along x, with its subject a little way ahead."""

from dataclasses import replace

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.sim.world import furniture, people, roadside, traffic, vegetation, vehicles
from voxtide.sim.world.chance import Rng, pick, spaced, stream
from voxtide.sim.world.debris import debris
from voxtide.sim.world.ego import FRONT_M
from voxtide.sim.world.layout import PARKING_M, SIDES, Junction, Layout, Patch
from voxtide.sim.world.paths import EASE_S, Path, eased, lane, progress
from voxtide.sim.world.shape import either_way
from voxtide.sim.world.site import Cue, Order, Site
from voxtide.sim.world.walkers import walkers

RUN_UP_M = 30.0
"""How much further back a driven ego starts, to gather speed."""


def _begin(order: Order) -> tuple[Rng, Layout, float]:
    """Return a generator, a plain layout and the subject's s, which shifts against any lattice."""
    rng = stream(order.seed, "case")
    return rng, Layout(lane_m=rng.uniform(3.2, 3.7), shoulder_m=0.3), rng.uniform(20, 24)


def _approach(order: Order, speed_mps: float, stop_m: float, until_s: float = np.inf) -> F64:
    """Return the progress of an ego that brakes to a halt with its front at `stop_m`."""
    times_s = order.times_s
    limit_m = np.where(times_s < until_s, stop_m - FRONT_M, np.inf)
    s_m = progress(speed_mps * (times_s[0] + EASE_S / 2), np.full(len(times_s), speed_mps), limit_m)
    return np.asarray(s_m - max(np.interp(0, times_s, s_m), 0))


def _lined(site: Site) -> Site:
    """Surround the subject with a street that leaves the carriageway near it alone."""
    site.claims.keep_clear((-10, 45), (0.1 - site.layout.edge_m(-1), site.layout.edge_m(1) - 0.1))
    roadside.line_street(site)
    return site


def pedestrian(order: Order) -> Site:
    """Someone steps out from in front of a parked van as the ego nears."""
    rng, layout, s_m = _begin(order)
    s_m, speed_mps, times_s = s_m + 4, rng.uniform(1.2, 2.0), order.times_s
    cue_m = s_m - FRONT_M - rng.uniform(8, 18)
    start_s = float(np.interp(cue_m, _approach(order, 6.0, s_m - 2), times_s))
    ego_s_m = _approach(order, 6.0, s_m - 2, start_s + 1 + 6 / speed_mps)
    site, d_m = Site(order, layout, ego_s_m, RUN_UP_M), PARKING_M / 2 - layout.edge_m(-1)
    site.park(vehicles.van(rng), s_m - 3.6, d_m, role="van")
    path = Path([(s_m, d_m - 0.2), (s_m, layout.edge_m(1) + 2)])
    walked_m = eased(np.clip((times_s - start_s) * speed_mps, 0, path.length_m), 0.4)
    person = people.pedestrian(rng, True, rng.uniform(1.55, 1.9))
    instance = site.move([person], path, walked_m, role="pedestrian")
    assert instance
    site.cues.append(Cue(instance, cue_m, start_s))
    site.claims.keep_clear(either_way(1, s_m), (d_m, layout.back_m(1)))
    return _lined(site)


def low_block(order: Order) -> Site:
    """A block 0.3 m high lies in the lane."""
    return _obstacle(order, "block", "block", 0.3)


def lane_debris(order: Order) -> Site:
    """A piece of one of the chosen kinds lies in the lane."""
    if not order.debris:
        raise VoxtideError("The scene 'debris' was given no kind of debris. Name at least one.")
    return _obstacle(order, pick(stream(order.seed, "kind"), order.debris), "debris", np.pi)


def _obstacle(order: Order, kind: str, role: str, most_yaw: float) -> Site:
    rng, layout, s_m = _begin(order)
    site = Site(order, layout, _approach(order, 5.0, s_m - 3), RUN_UP_M)
    d_m, yaw = layout.ego_d_m + rng.uniform(-0.4, 0.4), rng.uniform(-most_yaw, most_yaw)
    site.fix(debris(rng, kind), s_m, d_m, yaw, role=role)
    return _lined(site)


def thin_poles(order: Order) -> Site:
    """The ego passes three 10 cm poles on its right and a railing on its left."""
    rng, layout, s_m = _begin(order)
    layout = replace(layout, parking=())
    site = Site(order, layout, 5.0 * order.times_s, RUN_UP_M)
    for index, role in enumerate(("pole", "pole-2", "pole-3")):
        d_m = -layout.edge_m(-1) - rng.uniform(0.4, 0.8)
        site.fix(furniture.pole(3.0), s_m - 8 + 5.1 * index, d_m, role=role)
    site.fix(furniture.railing(12.0), s_m - 4, layout.edge_m(1) + 0.5, role="railing")
    site.claims.keep_clear((-10, 45), either_way(layout.back_m(1) - 0.5))
    return _lined(site)


def ramp(order: Order) -> Site:
    """The road climbs at 8 to 12% for 20 m."""
    rng, layout, s_m = _begin(order)
    foot_m = s_m // 2 * 2 - 8
    layout = replace(layout, heights=((foot_m, 0.0), (foot_m + 20, rng.uniform(1.6, 2.4))))
    site = Site(order, layout, 6.0 * order.times_s + rng.uniform(-1, 1), RUN_UP_M)
    site.mark("ramp", foot_m, layout.ego_d_m)
    return _lined(site)


def speed_bump(order: Order) -> Site:
    """The ego rides over a hump 8 to 10 cm high."""
    rng, layout, s_m = _begin(order)
    bump = Patch(s_m - 8, rng.uniform(2.5, 3.7), rng.uniform(0.08, 0.1))
    site = Site(order, replace(layout, bumps=(bump,)), 5.0 * order.times_s, RUN_UP_M)
    site.mark("bump", bump.s_m, layout.ego_d_m)
    return _lined(site)


def gantry(order: Order) -> Site:
    """The ego passes under signs that are 4.2 to 4.8 m above the road."""
    rng, layout, s_m = _begin(order)
    site = Site(order, layout, 8.0 * order.times_s, RUN_UP_M)
    roadside.gantry(site, s_m, rng.uniform(4.2, 4.8), role="gantry")
    return _lined(site)


def pothole(order: Order) -> Site:
    """A hole 0.3 to 0.4 m deep lies in the lane."""
    rng, layout, s_m = _begin(order)
    hole = Patch(s_m - 2, rng.uniform(1.5, 2.2), rng.uniform(0.3, 0.4), layout.ego_d_m)
    layout = replace(layout, potholes=(hole,))
    site = Site(order, layout, _approach(order, 4.5, hole.s_m - 3), RUN_UP_M)
    x, y, _ = site.mark("pothole", hole.s_m, hole.d_m)
    site.obstacles.append(np.array([x, y, 0.0, hole.length_m / 2, 0.6]))
    return _lined(site)


def dust(order: Order) -> Site:
    """A cloud hangs over the lane from 0.5 s to 2 s."""
    rng, layout, s_m = _begin(order)
    site = Site(order, layout, 3.0 * order.times_s, RUN_UP_M)
    site.dust.append(roadside.dust(site, rng, s_m - 5, layout.ego_d_m, (0.5, 2.0)))
    site.mark("dust", s_m - 5, layout.ego_d_m)
    return _lined(site)


def driving_off(order: Order) -> Site:
    """A parked car pulls out after about a second, ahead of a creeping ego."""
    rng, layout, s_m = _begin(order)
    site = Site(order, layout, 1.0 * order.times_s, RUN_UP_M)
    s_m, d_m, lane_m = s_m - 9, PARKING_M / 2 - layout.edge_m(-1), layout.ego_d_m
    path = Path([(s_m, d_m), (s_m + 3.5, d_m), (s_m + 12, lane_m), (s_m + 20, lane_m)], 8.0)
    room_m = site.road.span_m[1] - s_m - 15
    gone_m = eased(np.clip(8.0 * (order.times_s - rng.uniform(0.6, 1.0)), 0, room_m), 3.0)
    site.move([vehicles.car(rng)], path, gone_m, role="car")
    return _lined(site)


def standing_ego(order: Order) -> Site:
    """The ego waits while a car, other traffic and people go by."""
    rng, layout, s_m = _begin(order)
    site = Site(order, replace(layout, shoulder_m=1.3), np.zeros(len(order.times_s)))
    along_m = eased(np.minimum(7.0 * (order.times_s + EASE_S / 2) - s_m, 140))
    site.move([vehicles.car(rng)], lane(layout.lane_m / 2, -1), along_m, role="car")
    roadside.line_street(site)
    traffic.cyclists(site, ())
    walkers(site, ())
    return site


def junction(order: Order) -> Site:
    """The car ahead turns left or right. Seeds 2n and 2n + 1 differ in that alone."""
    twin, order = order.seed % 2, order._replace(seed=order.seed // 2)
    rng, layout, s_m = _begin(order)
    side, mouth = SIDES[(twin + rng.integers(2)) % 2], Junction(s_m + 6, 5.0, SIDES)
    layout = replace(layout, junctions=(mouth,))
    site = Site(order, layout, _approach(order, 3.5, mouth.zebra_m[0]), RUN_UP_M)
    # Both arcs begin 8 m before the middle of the junction.
    path = traffic.turn(mouth, layout.ego_d_m, 1, side, 8 + side * mouth.half_m * 0.42)
    along_m = 990 + rng.uniform(4.5, 5.5) * (order.times_s - rng.uniform(1.0, 2.0) + EASE_S / 2)
    site.claims.keep_clear(either_way(mouth.half_m, mouth.s_m), (-np.inf, np.inf))
    site.claims.keep_clear((-10, mouth.s_m), either_way(layout.edge_m(1) - 0.1))
    roadside.line_street(site)
    site.move([vehicles.car(rng)], path, eased(np.minimum(along_m, 1100)), role="car")
    return site


def bus(order: Order) -> Site:
    """An oncoming articulated bus turns across the road ahead."""
    rng, layout, s_m = _begin(order)
    mouth = Junction(s_m + 2, 5.5, SIDES)
    layout = replace(layout, junctions=(mouth,))
    site = Site(order, layout, _approach(order, 2.5, mouth.zebra_m[0]), RUN_UP_M)
    along_m = rng.uniform(990, 994) + 4.5 * (order.times_s + EASE_S / 2)
    path = traffic.turn(mouth, layout.lane_m / 2, -1, -1, 9.0)
    site.move(vehicles.bus(rng, True), path, eased(np.minimum(along_m, 1100)), role="bus")
    return _lined(site)


def open_road(order: Order) -> Site:
    """Nothing is on the road or near it."""
    rng, layout, _ = _begin(order)
    site = Site(order, replace(layout, shoulder_m=2.0, parking=(), verge=True), 12 * order.times_s)
    for s_m in spaced(rng, site.built_m, (8, 25)):
        d_m = pick(rng, SIDES) * rng.uniform(25, 50)
        site.fix(vegetation.tree(rng, rng.uniform(2.5, 4.5)), s_m, d_m, upright=True)
    return site


def crowd(order: Order) -> Site:
    """People walk every way among parked vehicles, which hide them in turn. The ego is slow."""
    rng, layout, _ = _begin(order)
    site = Site(order, layout, pick(rng, (0.0, 0.0, 1.0, 3.0)) * order.times_s)
    for _ in range(10):
        shape = pick(rng, (vehicles.van, vehicles.van, vehicles.any_vehicle))(rng)
        site.park(shape, rng.uniform(-18, 25), rng.uniform(-9, 9), pick(rng, (0, 0, 0, 1.5, 3.1)))
    for _ in range(70):
        start_m, yaw = np.array([rng.uniform(-20, 26), rng.uniform(-11, 11)]), rng.uniform(0, 7)
        walks = rng.random() < 0.8
        person = people.pedestrian(rng, walks)
        if walks:
            path = Path([start_m, start_m + np.array([np.cos(yaw), np.sin(yaw)])])
            site.move([person], path, rng.uniform(0.9, 1.8) * np.clip(order.times_s, -1, 6))
        else:
            site.park(person, start_m[0], start_m[1], yaw)
    roadside.line_street(site)
    return site
