import numpy as np

import voxtide as vt
from tests.solids import Cuboid, Cylinder
from tests.tracking.yard import BEAMS, SENSOR_M, car, cast, motion_of, person
from voxtide.tracking.motion import AIRBORNE, STATIC, Motion
from voxtide.tracking.movers import find_movers
from voxtide.tracking.scan import Scan


def owners_by_solid(solids_at, air_at):
    casts = [cast(solids_at(index / 10), air_at(index / 10)) for index in range(20)]
    found = list(find_movers(motion_of(points, i) for i, (points, _) in enumerate(casts)))
    above = np.concatenate([motion.scan.points[2] > 0.25 for motion in found])
    owners = np.concatenate([motion.owners for motion in found])
    return owners[above], np.concatenate([which for _, which in casts])[above]


def test_h36_a_cloud_is_airborne_but_not_the_pole_or_the_walker_in_it():
    rng, enter_m = (
        np.random.default_rng(0),
        Cuboid((8, 11), (-2, 2), (0, 3)).range_m(SENSOR_M, BEAMS),
    )

    def air_at(time_s):
        path_m = rng.exponential(10, len(enter_m))
        return np.where((path_m < 3) & (0.5 < time_s < 1.5), enter_m + path_m, np.inf)

    pole = Cylinder((9, 1.2), 0.05, (0, 3))
    owners, which = owners_by_solid(lambda t: [pole, person(9.5, 1.2 * t - 2)], air_at)
    assert (owners[which == 2] == AIRBORNE).mean() > 0.6  # what is beside the walker only passes
    assert (owners[which == 2] == STATIC).mean() < 0.05
    assert not (owners[which != 2] == AIRBORNE).any()


def test_h36_rain_is_airborne_and_a_car_in_it_is_not():
    rng, beams = np.random.default_rng(0), BEAMS.shape[1]

    def air_at(_):
        return np.where(rng.random(beams) < 0.008, rng.uniform(2, 19, beams), np.inf)

    owners, which = owners_by_solid(lambda t: [car(10 + 5 * t, 4)], air_at)
    assert (owners[which == 1] == AIRBORNE).mean() > 0.7
    assert not (owners[which != 1] == AIRBORNE).any()


def test_h36_simulated_dust_and_nothing_else_is_airborne():
    log = vt.simulate("dust", seed=0, frames=14)
    found = list(find_movers(Motion.still(Scan.of(frame)) for frame in log))
    dust = np.concatenate([m.scan.classes(0) == log.class_names.index("noise") for m in found])
    airborne = np.concatenate([m.owners == AIRBORNE for m in found])
    assert airborne[dust].mean() > 0.9 and not airborne[~dust].any()
