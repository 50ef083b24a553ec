import numpy as np
import pytest

from voxtide.core.errors import VoxtideError
from voxtide.sim.world import Drive


def finish(drive, speed_mps, dt_s=0.25):
    while not drive.finished:
        drive.advance(dt_s, speed_mps)
    return drive


@pytest.mark.parametrize("name", ["low-block", "debris", "pothole"])
def test_driving_blind_hits_what_lies_in_the_lane_even_in_long_steps(name):
    assert finish(Drive(name), 13.0, dt_s=2.0).collided


@pytest.mark.parametrize(
    ("name", "seed"),
    [(name, 0) for name in ("ramp", "speed-bump", "gantry", "dust", "thin-poles", "open-road")]
    + [("street", seed) for seed in range(6)],
)
def test_a_clear_lane_is_driven_without_contact(name, seed):
    assert not finish(Drive(name, seed, duration_s=10.0), 10.0).collided


def test_contact_comes_when_the_bumper_reaches_the_block():
    drive = Drive("low-block")
    x_m = drive.scene.places_m["block"][0]
    drive.advance(5.0, (x_m - 3.7 - 0.6) / 5)
    assert not drive.collided
    drive.advance(1.0, 0.5)
    assert drive.collided


def test_the_pedestrian_waits_for_the_ego_and_then_crosses():
    drive = Drive("pedestrian", 1)
    before, (x_m, y_m, _) = drive.scene, drive.scene.places_m["pedestrian"]
    drive.advance(40.0, 0.0)
    drive.advance(5.0, (x_m - 3.7 - 7) / 5)
    drive.advance(10.0, 0.0)
    scene = drive.scene
    person = next(one for one in scene.actors if one.instance == scene.subjects["pedestrian"])
    across_m = person.motion.at(np.arange(40, 55, 0.1))[:, 1, 3]
    assert across_m[0] == pytest.approx(y_m)
    assert across_m[-1] > 5
    assert np.diff(across_m).max() <= 0.2
    assert not drive.collided
    assert scene.static is before.static
    assert all(a.mesh is b.mesh for a, b in zip(scene.actors, before.actors, strict=True))


def test_the_pedestrian_is_a_real_danger_to_a_blind_driver():
    assert any(finish(Drive("pedestrian", seed), 8.0).collided for seed in range(5))


def test_the_path_ahead_is_where_the_ego_then_goes():
    drive = Drive("street", 5, duration_s=5.0)
    drive.advance(1.0, 10.0)
    path, ego_from_world = drive.path_ahead(30.0), np.linalg.inv(drive.scene.ego.at(1.0))
    for _ in range(100):
        drive.advance(0.03, 10.0)
    assert path[0] == pytest.approx((0, 0), abs=1e-6)
    assert path[-1] == pytest.approx((ego_from_world @ drive.scene.ego.at(4.0))[:2, 3], abs=1e-3)


@pytest.mark.parametrize(("dt_s", "speed_mps"), [(0.0, 1.0), (0.1, -1.0), (0.1, np.nan)])
def test_an_impossible_step_is_refused(dt_s, speed_mps):
    with pytest.raises(VoxtideError, match="cannot be driven"):
        Drive("open-road").advance(dt_s, speed_mps)
