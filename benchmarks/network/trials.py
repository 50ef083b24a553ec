"""The test scenes. Each takes a seed, a grid and a camera's image size, and gives a `Trial`."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

import voxtide as vt
from benchmarks.network.probes import NEAR_M, Prober
from voxtide.core.classes import OCC3D_CLASSES
from voxtide.labels.cameras import Views
from voxtide.sim.sensors.rig import PERIOD_S
from voxtide.sim.world import make_scene, people, roadside, vehicles
from voxtide.sim.world.layout import Layout
from voxtide.sim.world.paths import Path, ticks
from voxtide.sim.world.site import Order, Site

HELD_OUT = ("ladder", "tyre", "branch")
VEHICLES = ("car", "truck", "bus", "trailer", "construction_vehicle")
FAINT_RETURNS = (0.5, 2.0)
FAINT_FRAMES = 4
HIDDEN_FRAMES = round(1.0 / PERIOD_S)
LIDARS = ("64", "32")
_PERSON = OCC3D_CLASSES.index("pedestrian")
_CLEAR_OF_ROAD_M = 0.4
_EMPTY_LANE_M = 4.0


class Trial(NamedTuple):
    frames: list
    truths: dict
    """The truth of the frames that count in IoU, by index."""
    probes: np.ndarray


def _log(scene, seed, frames, **options):
    options = vt.SimOptions(lidar=LIDARS[seed % len(LIDARS)], boxes=False, **options)
    return vt.simulate(scene, seed=seed, frames=frames, options=options)


def _site(seed, frames, speed_mps):
    """Return a straight street whose carriageway and pavements are left empty."""
    order = Order(seed, ticks(frames * PERIOD_S), ())
    site = Site(order, Layout(lane_m=3.5, shoulder_m=0.3), speed_mps * order.times_s)
    site.claims.keep_clear((-10, 45), (-site.layout.back_m(-1), site.layout.back_m(1)))
    roadside.line_street(site)
    return site


def _on(sweep, place_m):
    """Return which returns are those of the person at a place."""
    apart_m = np.hypot(*(sweep.points_world() - place_m)[:, :2].T)
    return (sweep.classes == _PERSON) & (apart_m < 1.0)


def _place_m(log, role, index):
    actor = next(each for each in log.scene.actors if each.instance == log.scene.subjects[role])
    return actor.motion.at(log.time_s(index))[:3, 3]


def street(seed, grid, image_size=None):
    """Two seconds of a street, with every frame scored."""
    log = _log("street", seed, 20)
    truths = {index: log.truth(index, grid) for index in range(len(log))}
    return Trial(list(log), truths, Prober(log, grid).probes())


def filmed(seed, grid, image_size):
    """Six frames of a street through the camera ring, with its vehicles and pedestrians."""
    log = _log("street", seed, 6, cameras="ring", image_size=image_size)
    frames, truths, prober, views = list(log), {}, Prober(log, grid), Views()
    for index in (1, 3, 5):
        truth = log.truth(index, grid)
        visible = views.mask(truth, frames[index].cameras)
        truths[index] = replace(truth, mask_camera=visible)
        for actor in log.scene.actors:
            group = "vehicles" if actor.category in VEHICLES else f"{actor.category}s"
            place_m = prober.in_grid(index, actor.motion.at(log.time_s(index))[:3, 3])
            if group in ("vehicles", "pedestrians") and np.hypot(*place_m[:2]) <= NEAR_M:
                cells = np.flatnonzero(truth.instance == actor.instance)
                for kind in [group] + [f"{group} in view"] * bool(visible.ravel()[cells].any()):
                    prober.add(index, kind, actor.instance, actor.category, cells, _CLEAR_OF_ROAD_M)
    return Trial(frames, truths, prober.probes())


def debris(seed, grid, image_size=None):
    """The ego nears a held-out shape in its lane. As a control, so does a copy of its voxels."""
    kind, count = HELD_OUT[seed % len(HELD_OUT)], 28
    log = _log(make_scene("debris", seed, count * PERIOD_S, debris=[kind]), seed, count)
    prober, (_, ny, nz) = Prober(log, grid), grid.shape
    for index in range(0, count, 3):
        if np.hypot(*prober.in_grid(index, log.scene.places_m["debris"])[:2]) <= NEAR_M:
            cells = np.flatnonzero(log.truth(index, grid).instance == log.scene.subjects["debris"])
            prober.add(index, kind, 0, "others", cells)
            nearer = round(_EMPTY_LANE_M / grid.voxel_size_m) * ny * nz
            prober.add(index, "empty lane", 0, "others", cells - nearer)
    return Trial(list(log), {}, prober.probes())


def hidden(seed, grid, image_size=None):
    """Someone crosses 3 m beyond a parked van, into its shadow. The ego stands or creeps.

    It ends a second after the first frame with no return from them. If they give another, it has
    no probe.
    """
    rng, count = np.random.default_rng([seed, 1]), 45
    site = _site(seed, count, speed_mps=seed // 2 % 2)
    van_m, lane_m = rng.uniform(11, 13), site.layout.ego_d_m
    site.park(vehicles.van(rng), van_m, lane_m - 2.9, role="van")
    path = Path([(van_m + 6, lane_m - 0.8), (van_m + 6, lane_m - 12)])
    walked_m = np.clip(site.times_s * rng.uniform(1.2, 1.6), 0, path.length_m)
    site.move([people.pedestrian(rng, True, rng.uniform(1.55, 1.9))], path, walked_m, role="person")
    log = _log(site.scene("hidden"), seed, count)
    frames, seen, prober = [], [], Prober(log, grid)
    for index, frame in enumerate(log):
        frames.append(frame)
        seen.append(_on(frame.sweeps[0], _place_m(log, "person", index)).any())
        last = index - HIDDEN_FRAMES - 1
        if last >= 2 and seen[last] and not any(seen[last + 1 :]):
            now_m, then_m = (_place_m(log, "person", at) for at in (index, last))
            prober.add_person(last - 2, "before", 0, [_place_m(log, "person", last - 2)])
            prober.add_person(index, "where they are", 0, [now_m])
            prober.add_person(index, "there or where last seen", 0, [now_m, then_m])
            prober.add_person(index, "empty shadow", 0, [np.add(now_m, (4.0, -1.5, 0.0))])
            break
    return Trial(frames, {}, prober.probes())


def faint(seed, grid, image_size=None):
    """Four people stand ahead, and all their returns but a random few on the body are lost.

    Someone who gives none in the four frames has no probe, since nothing could find them.
    """
    rng, site = np.random.default_rng([seed, 2]), _site(seed, FAINT_FRAMES, speed_mps=5.0)
    for number, side_m in enumerate((-2.5, 0.0, 2.5, 5.0)):
        place = rng.uniform(12, 19), site.layout.ego_d_m + side_m
        site.park(people.pedestrian(rng, False, 1.75), *place, rng.uniform(0, 6), role=str(number))
    log = _log(site.scene("faint"), seed, FAINT_FRAMES)
    places_m = [_place_m(log, str(number), 0) for number in range(4)]
    means, totals, frames = rng.permutation(FAINT_RETURNS * 2), np.zeros(4), []
    for frame in log:
        sweep = frame.sweeps[0]
        kept = np.ones(len(sweep.points), bool)
        for number, (place_m, mean) in enumerate(zip(places_m, means, strict=True)):
            rows = rng.permutation(np.flatnonzero(_on(sweep, place_m)))
            on_body = rows[abs(sweep.points_world()[rows, 2] - place_m[2] - 1.1) < 0.4]
            kept[rows] = False
            kept[on_body[: rng.poisson(mean)]] = True
            totals[number] += kept[rows].sum()
        thinned = vt.Sweep(sweep.points[kept], sweep.world_from_sensor, sweep.timestamp_ns)
        frames.append(replace(frame, sweeps=(thinned,)))
    prober = Prober(log, grid)
    for index in (0, FAINT_FRAMES - 1):
        for number in np.flatnonzero(totals):
            kind = f"{means[number]:g} returns, frame {index + 1}"
            prober.add_person(index, kind, number, [places_m[number]])
    return Trial(frames, {}, prober.probes())


def _with_van(seed, grid, count, there):
    site, rng = _site(seed, count, speed_mps=0.0), np.random.default_rng([seed, 3])
    site.park(vehicles.van(rng), rng.uniform(9, 16), site.layout.ego_d_m, role="van")
    scene = site.scene("phantom")
    log, van = _log(scene, seed, count), scene.subjects["van"]
    prober = Prober(log, grid)
    cells = np.flatnonzero(log.truth(0, grid).instance == van)
    prober.add(0, "van", 0, "truck", cells, _CLEAR_OF_ROAD_M)
    others = tuple(actor for actor in scene.actors if there or actor.instance != van)
    return Trial(list(_log(replace(scene, actors=others), seed, count)), {}, prober.probes())


def van(seed, grid, image_size=None):
    """The ego stands behind a van, whose memory will be the phantom."""
    return _with_van(seed, grid, 6, there=True)


def no_van(seed, grid, image_size=None):
    """The same street without it."""
    return _with_van(seed, grid, 6, there=False)
