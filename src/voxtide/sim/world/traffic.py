"""Vehicles that follow one another, wait at junctions and turn off."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F64, Array
from voxtide.sim.world import people, vehicles
from voxtide.sim.world.chance import Rng, pick, spaced
from voxtide.sim.world.layout import SIDES, Junction, Layout
from voxtide.sim.world.paths import Path, lane, progress, slowed
from voxtide.sim.world.shape import Shape
from voxtide.sim.world.site import Site

TOP_SPEED_MPS = 14.0


class Red(NamedTuple):
    """A spell in which the main road waits at a junction."""

    junction: Junction
    start_s: float
    stop_s: float


def wanted_speeds(rng: Rng, times_s: F64) -> F64:
    """Return a driver's slowly changing wish."""
    cruise_mps, periods_s = rng.uniform(6, 11), rng.uniform((2, 5), (4, 12))
    swing = np.sin(times_s[:, None] / periods_s + rng.uniform(0, 7, 2)) @ (0.1, 0.17)
    return np.asarray(cruise_mps * (1 + swing))


def lead_driver(rng: Rng, layout: Layout, times_s: F64) -> tuple[F64, list[Red]]:
    """Return the progress of the first vehicle in the ego's lane, and the lights that stop it."""
    speeds_mps, limit_m, reds = wanted_speeds(rng, times_s), np.full(len(times_s), np.inf), []
    s_m = progress(-100.0, speeds_mps)
    for junction in layout.junctions:
        line_m, red, wait_s = junction.zebra_m[0] - 5, rng.random() < 0.4, rng.uniform(2, 8)
        # Braking for a light begins before the line, so look past the end of the plan.
        if red and -60 < line_m < s_m[-1] + 3 * TOP_SPEED_MPS:
            arrival_s = np.interp(line_m, s_m, times_s) + max(line_m - s_m[-1], 0) / speeds_mps[-1]
            reds.append(Red(junction, arrival_s - 8, arrival_s + wait_s))
            limit_m = np.minimum(limit_m, np.where(times_s < reds[-1].stop_s, line_m, np.inf))
            s_m = progress(-100.0, speeds_mps, limit_m)
    return s_m, reds


def follower(rng: Rng, times_s: F64, ahead_m: F64) -> F64:
    """Return the progress of a driver who does what the one ahead did a moment ago."""
    return np.interp(times_s - rng.uniform(0.6, 1.8), times_s, ahead_m) - rng.uniform(10, 14)


def alongside(site: Site) -> None:
    """Add traffic that gains and loses on the ego in the lane beside it."""
    rng, times_s = site.rng("alongside"), site.times_s
    lag_s = 1 + 2.5 * np.sin(times_s / 7 + rng.uniform(0, 7))
    beyond_m = site.ego_s_m[-1] + 20 * (site.ego_s_m[-1] - site.ego_s_m[-2])
    s_m = np.interp(times_s - lag_s, [*times_s, times_s[-1] + 2], [*site.ego_s_m, beyond_m])
    for offset_m in spaced(rng, (-60, 40), (11, 45)):
        site.move([vehicles.any_vehicle(rng)], lane(-site.layout.lane_m / 2), s_m + offset_m)


def turn(junction: Junction, d_m: float, direction: int, side: int, radius_m: float) -> Path:
    """Return the path from a lane into a side street. Progress starts 1 km before its middle."""
    s_m = junction.s_m + side * junction.half_m * 0.42
    return Path([(junction.s_m - 1000 * direction, d_m), (s_m, d_m), (s_m, side * 200)], radius_m)


def _road_user(rng: Rng) -> list[Shape]:
    draw = rng.random()
    if draw < 0.14:
        return vehicles.bus(rng, articulated=draw < 0.08)
    return [people.motorcycle(rng, True) if draw < 0.2 else vehicles.any_vehicle(rng)]


def oncoming(site: Site, reds: Sequence[Red]) -> None:
    """Add traffic that sets off as the ego nears, and stops again far behind it."""
    layout = site.layout
    for index in range(layout.lanes):
        rng, d_m = site.rng(f"oncoming {index}"), (index + 0.5) * layout.lane_m
        tail_m = np.full(len(site.times_s), -site.road.span_m[0] - 15)
        gap_m = pick(rng, ((22, 45), (25, 80), (40, 160)))
        for s_m in spaced(rng, (site.built_m[0] + 120, site.road.span_m[1] - 20), gap_m):
            shapes = _road_user(rng)
            going = site.ego_s_m > s_m - 230
            limit_m = np.minimum(tail_m - shapes[0].wheelbase_m - 2, 350 - s_m)
            along_m = _obeying(site, -s_m, going * rng.uniform(7, 13), limit_m, reds, -1)
            outer = index == layout.lanes - 1
            if rng.random() < 0.4 and _turn_off(site, rng, shapes, along_m, d_m, -1, outer):
                continue
            if site.move(shapes, lane(d_m, -1), along_m):
                tail_m = along_m - sum(shape.wheelbase_m for shape in shapes)


def cyclists(site: Site, reds: Sequence[Red]) -> None:
    """Add cyclists on both shoulders."""
    layout = site.layout
    for side in SIDES if layout.shoulder_m > 1 else ():
        rng, direction = site.rng(f"cyclists {side}"), -side
        d_m = side * (layout.lanes * layout.lane_m + layout.shoulder_m / 2 - 0.1)
        for s_m in spaced(rng, site.built_m, (25, 150)):
            shapes, start_m = [people.bicycle(rng, True)], direction * s_m
            speeds_mps = (site.ego_s_m > s_m - 130) * rng.uniform(3, 6.5)
            along_m = _obeying(site, start_m, speeds_mps, np.array(start_m + 150), reds, direction)
            if not (rng.random() < 0.5 and _turn_off(site, rng, shapes, along_m, d_m, direction)):
                site.move(shapes, lane(d_m, direction), along_m)


def crossing(site: Site, reds: Sequence[Red]) -> None:
    """Add cars in side streets, which drive up to the main road and cross it while it waits."""
    rng, layout, times_s = site.rng("crossing"), site.layout, site.times_s
    greens_s = {red.junction: red.start_s + 5 for red in reds}
    for junction in layout.junctions:
        for side in junction.sides if site.built_m[0] < junction.s_m < site.built_m[1] else ():
            s_m = junction.s_m - side * junction.half_m * 0.5
            green_s = greens_s.get(junction, np.inf) if len(junction.sides) == 2 else np.inf
            limit_m = np.where(times_s < green_s, 70 - layout.back_m(side) - 4.5, 140)
            going = site.ego_s_m > junction.s_m - rng.uniform(60, 160)
            along_m = progress(0.0, going * rng.uniform(5, 8), limit_m)
            if rng.random() < 0.7:
                site.move([vehicles.any_vehicle(rng)], Path([(s_m, side * 70), (s_m, 0)]), along_m)


def _obeying(
    site: Site, start_m: float, speeds_mps: Array, limit_m: F64, reds: Sequence[Red], direction: int
) -> F64:
    """Return progress, as `direction * s`, that waits at every light which is red in time."""
    limit_m = np.maximum(limit_m, start_m)
    along_m = progress(start_m, speeds_mps, limit_m)
    for red in reds[::direction]:
        line_m = direction * red.junction.s_m - red.junction.half_m - (8 if direction > 0 else 10)
        if np.interp(red.start_s + 3, site.times_s, along_m) < line_m < along_m[-1] + 40:
            limit_m = np.minimum(limit_m, np.where(site.times_s < red.stop_s, line_m, np.inf))
            along_m = progress(start_m, speeds_mps, limit_m)
    return along_m


def _turn_off(
    site: Site,
    rng: Rng,
    shapes: list[Shape],
    along_m: F64,
    d_m: float,
    direction: int,
    right: bool = True,
) -> bool:
    """Try to send a road user into a side street on its way, to its right or across the road."""
    side = -direction if right and rng.random() < 0.7 else direction
    ahead = [
        junction
        for junction in site.layout.junctions
        if side in junction.sides and along_m[0] + 40 < direction * junction.s_m < along_m[-1]
    ]
    if not ahead:
        return False
    junction, cycling = pick(rng, ahead), shapes[0].category == "bicycle"
    along_m = slowed(along_m + 1000 - direction * junction.s_m, 990, 0.8 if cycling else 0.45)
    path = turn(junction, d_m, direction, side, 3.0 if cycling else 6.0)
    # Whoever would clip the kerb with an inner wheel drives straight on.
    back, front = (
        path.at(np.arange(985.0, 1015) + end * shapes[0].wheelbase_m / 2) for end in SIDES
    )
    inward = np.array([-direction, side]) * (0.2 if cycling else 1.0)
    if site.road.raised(*((back + front) / 2 + inward).T).any():
        return False
    return bool(site.move(shapes, path, np.minimum(along_m, 1100)))
