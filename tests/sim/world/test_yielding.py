import numpy as np
import pytest

from voxtide.sim.world import Drive, make_scene


def car_of(scene):
    return next(actor for actor in scene.actors if actor.instance == scene.subjects["car"]).motion


def speed_mps(motion, time_s):
    return np.linalg.norm((motion.at(time_s + 0.1) - motion.at(time_s))[:2, 3]) / 0.1


@pytest.mark.parametrize("seed", [0, 2])
def test_twins_are_alike_until_just_one_of_the_two_drivers_halts(seed):
    twins = [make_scene("yielding", seed + twin) for twin in (0, 1)]
    assert np.array_equal(*(twin.static.vertices for twin in twins))
    drivers = [(twin.ego, car_of(twin)) for twin in twins]
    for first, second in zip(*drivers, strict=True):
        assert np.allclose(first.at([0, 0.5, 1.0]), second.at([0, 0.5, 1.0]))
    halted = [[bool(speed_mps(motion, 4.0) < 0.01) for motion in pair] for pair in drivers]
    assert sorted(halted) == [[False, True], [True, False]]


def test_the_car_waits_for_a_driven_ego_that_goes_on():
    drive = Drive("yielding", length_m=60)
    x_m, y_m, _ = drive.scene.places_m["car"]
    while drive.scene.ego.at(drive.time_s)[0, 3] < x_m:
        drive.advance(0.25, 4.0)
    assert car_of(drive.scene).at(drive.time_s)[1, 3] == pytest.approx(y_m, abs=0.01)
    assert not drive.collided


def test_the_car_crosses_once_a_driven_ego_has_halted_for_it():
    drive = Drive("yielding", length_m=60)
    x_m, y_m, _ = drive.scene.places_m["car"]
    drive.advance(5.0, 0.0)
    drive.advance(8.0, (x_m - 9) / 8)
    assert speed_mps(car_of(drive.scene), drive.time_s) == 0
    drive.advance(5.0, 0.0)
    assert car_of(drive.scene).at(drive.time_s)[1, 3] * y_m < 0
    assert not drive.collided
