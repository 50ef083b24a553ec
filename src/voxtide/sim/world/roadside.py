"""Lining a street with what stands still."""

from collections.abc import Callable
from functools import partial

import numpy as np

from voxtide.sim.scene import Dust
from voxtide.sim.world import furniture, people, vegetation, vehicles
from voxtide.sim.world.buildings import building
from voxtide.sim.world.chance import Rng, pick, spaced
from voxtide.sim.world.debris import debris
from voxtide.sim.world.layout import PARKING_M, SIDES, STRIP_M
from voxtide.sim.world.shape import Shape, Span
from voxtide.sim.world.site import Site

_DISTRICTS = {
    "town": ((0.4, 1.5), (0.2, 2.5), (3, 7), (25, 60)),
    "suburb": ((3.0, 8.0), (3.0, 9.0), (1, 4), (9, 24)),
    "park": ((22.0, 40.0), (15.0, 50.0), (1, 6), (4, 10)),
}
"""The ranges of buildings' setbacks, gaps and storeys, and of the gaps between plants."""
_BOUNDARIES: tuple[Callable[[Rng, float, float], Shape], ...] = (
    *(vegetation.hedge, vegetation.hedge, furniture.fence, furniture.wall),
    lambda rng, length_m, height_m: furniture.railing(length_m, height_m, pick(rng, (0.3, 1.5))),
)
_KERBSIDE: tuple[Callable[[Rng], Shape], ...] = (
    *(furniture.sign, furniture.sign, furniture.cabinet, furniture.cabinet, furniture.bench),
    furniture.shelter,
    lambda rng: furniture.pole(rng.uniform(0.7, 1.2), rng.uniform(0.08, 0.2)),
    lambda rng: furniture.railing(rng.uniform(3, 8)),
)


def line_street(site: Site) -> None:
    """Add buildings, plants, furniture and parked vehicles along both sides."""
    for side in SIDES:
        for index, block_m in enumerate(site.layout.blocks(side, site.built_m, 4.0)):
            rng = partial(_block_rng, site, side, index)
            district = pick(rng("district"), ("town", "town", "suburb", "suburb", "park"))
            _buildings(site, rng("buildings"), side, block_m, district)
            if district != "town":
                _boundaries(site, rng("boundaries"), side, block_m)
            _plants(site, rng("plants"), side, block_m, _DISTRICTS[district][3])
            _kerbside(site, rng, side, (block_m[0] + 4, block_m[1] - 4))
            if side in site.layout.parking:
                _parked(site, rng("parked"), side, (block_m[0] + 8, block_m[1] - 8))
    for junction in site.layout.junctions:
        if site.built_m[0] < junction.s_m < site.built_m[1]:
            d_m = -site.layout.edge_m(-1) - 0.5
            site.fix(furniture.signal(4.0), junction.zebra_m[0] - 1, d_m, upright=True)


def _block_rng(site: Site, side: int, index: int, purpose: str) -> Rng:
    return site.rng(f"{purpose} {side} {index}")


def _buildings(site: Site, rng: Rng, side: int, block_m: Span, district: str) -> None:
    setback_m, gap_m, storeys, _ = _DISTRICTS[district]
    s_m = block_m[0]
    while block_m[1] - s_m > 7:
        width_m = min(rng.uniform(8, 22), block_m[1] - s_m)
        d_m = side * (site.layout.back_m(side) + rng.uniform(*setback_m))
        shape = building(rng, width_m, int(rng.integers(*storeys)))
        site.fix(shape, s_m + width_m / 2, d_m, np.pi * (side < 0), upright=True)
        s_m += width_m + rng.uniform(*gap_m) + 6 * (rng.random() < 0.15)


def _boundaries(site: Site, rng: Rng, side: int, block_m: Span) -> None:
    s_m, d_m = block_m[0], side * (site.layout.back_m(side) + 0.6)
    while s_m < block_m[1]:
        make, height_m, length_m = pick(rng, _BOUNDARIES), rng.uniform(0.7, 2), rng.uniform(4, 7)
        for _ in range(rng.integers(1, 4)):
            if s_m + length_m < block_m[1]:
                site.fix(make(rng, length_m, height_m), s_m + length_m / 2, d_m)
            s_m += length_m + 0.25
        s_m += rng.uniform(1, 9)


def _plants(site: Site, rng: Rng, side: int, block_m: Span, gap_m: Span) -> None:
    for s_m in spaced(rng, block_m, gap_m):
        draw, d_m = rng.random(), site.layout.back_m(side) + 2 + 32 * rng.random() ** 2
        if draw < 0.5:
            shape = vegetation.tree(rng, rng.uniform(2, 4.5))
        else:
            shape = vegetation.conifer(rng) if draw < 0.65 else vegetation.bush(rng)
        site.fix(shape, s_m, side * d_m, upright=True)


def _kerbside(site: Site, rng_for: Callable[[str], Rng], side: int, block_m: Span) -> None:
    d_m, yaw = side * (site.layout.edge_m(side) + STRIP_M / 2), np.pi * (side > 0)
    rng = rng_for("lamps")
    height_m = rng.uniform(5.5, 9)
    for s_m in spaced(rng, block_m, (26, 32)):
        site.fix(furniture.lamp(height_m), s_m, d_m, yaw, upright=True)
    rng = rng_for("avenue")
    for s_m in spaced(rng, block_m, pick(rng, ((9, 14), (14, 40), (50, 200)))):
        site.fix(vegetation.tree(rng, rng.uniform(1.5, 3)), s_m, d_m, upright=True)
    rng = rng_for("furniture")
    for s_m in spaced(rng, block_m, (5, 26)):
        if rng.random() < 0.15:
            site.park(pick(rng, (people.bicycle, people.motorcycle))(rng, False), s_m, d_m, yaw)
        else:
            site.fix(pick(rng, _KERBSIDE)(rng), s_m, d_m, yaw)


def _parked(site: Site, rng: Rng, side: int, block_m: Span) -> None:
    d_m, yaw = side * (site.layout.edge_m(side) - PARKING_M / 2 - 0.05), np.pi * (side > 0)
    for s_m in spaced(rng, block_m, pick(rng, ((5.5, 9), (5.5, 18), (7, 40)))):
        draw = rng.random()
        if draw < 0.04:
            _road_works(site, rng, s_m, d_m)
            continue
        shape = vehicles.trailer(rng) if draw < 0.08 else vehicles.any_vehicle(rng)
        site.park(shape, s_m, d_m + rng.uniform(-0.08, 0.08), yaw + rng.uniform(-0.03, 0.03))


def _road_works(site: Site, rng: Rng, s_m: float, d_m: float) -> None:
    site.park(vehicles.digger(rng), s_m, d_m)
    for end in (-1, 1):
        site.park(furniture.barrier(rng), s_m + 3.2 * end, d_m, np.pi / 2)
        for step_m in (4.3, 5.6):
            site.park(furniture.cone(rng), s_m + step_m * end, d_m + rng.uniform(-0.8, 0.8))


def gantry(site: Site, s_m: float, clearance_m: float, role: str = "") -> None:
    """Span the road with signs, if there is room for both posts."""
    right_m, left_m = (side * (site.layout.edge_m(side) + 0.6) for side in SIDES)
    post = furniture.pole(clearance_m + 1.4, 0.35)
    if all(site.fix(post, s_m, d_m, upright=True) is not None for d_m in (right_m, left_m)):
        shape = furniture.beam(left_m - right_m, clearance_m)
        site.fix(shape, s_m, (left_m + right_m) / 2, upright=True, role=role)


def scatter(site: Site) -> None:
    """Add debris, stray cones, barriers and gantries where nobody will run into them, and dust."""
    rng, layout = site.rng("litter"), site.layout
    for s_m in spaced(rng, site.built_m, (4, 22)):
        d_m, yaw = rng.uniform(-layout.edge_m(-1) - 2, layout.edge_m(1) + 2), rng.uniform(0, 7)
        if abs(site.road.past_kerb_m(np.array(d_m))) < 0.7:
            continue
        if rng.random() < 0.2:
            site.park(pick(rng, (furniture.cone, furniture.barrier))(rng), s_m, d_m, yaw)
        elif site.order.debris:
            site.fix(debris(rng, pick(rng, site.order.debris)), s_m, d_m, yaw)
    rng = site.rng("gantries")
    for s_m in spaced(rng, site.built_m, (150, 900)):
        if site.road.from_side_street_m(np.full(2, s_m), np.array([-1.0, 1.0])).min() > 8:
            gantry(site, s_m, rng.uniform(4.5, 5.5))
    rng = site.rng("dust")
    for time_s in spaced(rng, (-2, site.times_s[-1]), (10, 50)):
        s_m = np.interp(time_s, site.times_s, site.ego_s_m) + rng.uniform(15, 35)
        site.dust.append(dust(site, rng, s_m, rng.uniform(-6, 6), (time_s, time_s + 2)))


def dust(site: Site, rng: Rng, s_m: float, d_m: float, lasts_s: Span) -> Dust:
    """Return a cloud that drifts just above a place."""
    x, y, z = site.road.point(s_m, d_m).tolist()
    radius_m, (east, north) = rng.uniform(1.2, 2), rng.uniform(-0.6, 0.6, 2).tolist()
    centre = x, y, z + 0.7 * radius_m
    return Dust(centre, (east, north, 0.0), radius_m, rng.uniform(0.05, 0.15), *lasts_s)
