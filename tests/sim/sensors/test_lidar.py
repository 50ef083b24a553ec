import numpy as np
import pytest

from tests.sim.sensors.yard import ROAD, WALL, blocks, car, steady, yard
from voxtide.sim.scene import Dust

ROOM = blocks(((-9, 9), (-9, 9), (0, 9)))


def sweep_of(log, index=0):
    return log[index].sweeps[0]


def ranges_m(sweep):
    return np.linalg.norm(sweep.points, axis=1)


def angles_deg(sweep):
    x, y, z = sweep.points.T.astype(float)
    return np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])


def of_class(log, sweep, name):
    return sweep.classes == log.class_names.index(name)


@pytest.mark.parametrize(
    ("lidar", "steps", "lowest", "highest"),
    [("16", 1800, -15, 15), ("32", 1084, -30.67, 10.67), ("64", 2083, -24.33, 2)],
)
def test_spinning_lidars_fire_their_makers_tables(lidar, steps, lowest, highest):
    rings, counts = np.unique(
        angles_deg(sweep_of(yard(ROOM, lidar=lidar)))[1].round(2), return_counts=True
    )
    assert counts.tolist() == [steps] * int(lidar)
    assert rings[[0, -1]] == pytest.approx([lowest, highest])


def test_solid_state_pattern_keeps_filling_its_field_of_view():
    log, seen, counts = yard(ROOM, lidar="solid-state"), set(), []
    for index in range(6):
        angles = angles_deg(sweep_of(log, index))
        assert abs(angles).max(axis=1) == pytest.approx([35, 39], abs=1)
        seen |= set(map(tuple, np.floor(angles.T * 4).tolist()))
        counts.append(len(seen))
    assert min(np.diff(counts)) > 2000


def test_height_is_as_set_or_else_varies_with_the_seed():
    assert sweep_of(yard(blocks(ROAD), lidar="16")).points[:, 2] == pytest.approx(-2, abs=1e-3)
    logs = [yard(lidar="16", lidar_height_m=None, seed=seed) for seed in range(8)]
    heights_m = [sweep_of(log).origin_world()[2] for log in logs]
    assert len(set(heights_m)) == 8 and 1.6 <= min(heights_m) < max(heights_m) <= 2.1


def test_range_noise_has_the_deviation_asked_for_and_keeps_to_the_beam():
    exact, noisy = sweep_of(yard(ROOM)), sweep_of(yard(ROOM, range_noise_m=0.05))
    assert np.std(ranges_m(noisy) - ranges_m(exact)) == pytest.approx(0.05, rel=0.1)
    np.testing.assert_allclose(angles_deg(noisy), angles_deg(exact), atol=1e-3)


def test_glass_and_dark_far_or_grazing_surfaces_lose_more_returns():
    def share(distance_m, **look):
        wall = blocks(((distance_m, distance_m + 1), (-9, 9), (-9, 9)), **look)
        lossy, full = (len(sweep_of(yard(wall, dropouts=on)).points) for on in (True, False))
        return lossy / full

    assert share(10) > 0.98 and share(10, material="glass") < 0.4
    assert share(70) > 0.95 > 0.7 > share(70, grey=10)
    assert share(115) < 0.7
    lossy, full = (ranges_m(sweep_of(yard(blocks(ROAD), dropouts=on))) for on in (True, False))
    assert np.sum(abs(lossy - 80) < 15) < 0.5 * np.sum(abs(full - 80) < 15)


def test_markings_return_more_than_rubber():
    bright, dull = (
        sweep_of(yard(blocks(ROAD, material=name))).intensity for name in ("marking", "rubber")
    )
    assert 0 < dull.mean() < bright.mean() / 3 and bright.max() <= 1


def test_dust_stops_beams_by_beer_lambert_and_only_while_it_lasts():
    dust = (Dust((0.9, 0, 2), (0, 0, 0), 1.5, 0.3, 0.0, 0.25),)
    log = yard(ROOM, clouds=dust)
    assert not of_class(log, sweep_of(log), "noise").any()
    log = yard(ROOM, clouds=dust, dust=True)
    sweep = sweep_of(log)
    stopped = of_class(log, sweep, "noise")
    assert stopped.mean() == pytest.approx(1 - np.exp(-0.3 * 1.0), abs=0.01)  # blind to 0.5 m
    assert ranges_m(sweep)[stopped].max() <= 1.5
    assert not of_class(log, sweep_of(log, 3), "noise").any()


def test_sweeps_are_deskewed_for_a_fast_turning_ego():
    ego = steady(vx=20.0, turn=0.8)
    moving, still = (sweep_of(yard(ego=ego, sweep_motion=on), 2) for on in (True, False))
    x, _, z = moving.points_world().T
    assert np.minimum(abs(x - 20), abs(z)).max() < 2e-3
    assert len(np.unique(angles_deg(moving)[1].round(2))) > 500  # the rings are bent
    np.testing.assert_array_equal(moving.world_from_sensor, still.world_from_sensor)


def test_a_mover_is_seen_where_it_was_as_the_beam_passed():
    log = yard(actors=[car(steady(0.9, 10, vy=10.0))], sweep_motion=True)
    sweep = sweep_of(log)
    on_car = of_class(log, sweep, "car")
    _, y, z = sweep.points_world()[on_car].T
    assert np.median(y[z < 1.4]) == pytest.approx(9 - 10 * 0.025, abs=0.01)  # a quarter turn early
    np.testing.assert_array_equal(sweep.moving, on_car)


def test_a_parked_car_is_not_moving():
    log = yard(actors=[car(steady(8, 3))], ego=steady(vx=5.0), sweep_motion=True)
    assert of_class(log, sweep_of(log), "car").any() and not sweep_of(log).moving.any()


@pytest.mark.parametrize("lidar", ["32", "solid-state"])
def test_actors_give_the_returns_that_they_would_as_part_of_the_static_mesh(lidar):
    places = [(-8, 0), (-20, 1.2), (0.9, 2.1), (0.9, 0), (6, -2), (9, -1), (25, 0), (-3, -60)]
    actors = [car(steady(x, y), i + 1) for i, (x, y) in enumerate(places)]
    baked = [((x - 2, x + 2), (y - 1, y + 1), (0, 1.5)) for x, y in places]
    ego = steady(vx=15.0, turn=0.5)
    apart, whole = (
        sweep_of(yard(mesh, cars, ego, lidar=lidar, sweep_motion=True)).points
        for mesh, cars in ((blocks(ROAD, WALL), actors), (blocks(ROAD, WALL, *baked), ()))
    )
    np.testing.assert_allclose(apart, whole, atol=2e-3)
