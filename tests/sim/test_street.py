import numpy as np
import pytest

from voxtide.sim.shapes import Cuboid, Cylinder
from voxtide.sim.street import BLOCK, POLE, Street, moving_car

INF = np.inf
RAYS = np.array([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0.8, 0, -0.6), (0.8, 0.6, 0)], np.float32).T


@pytest.mark.parametrize(
    ("solid", "expected_m"),
    [
        (Cuboid((4, 6), (-1, 1), (0, 5)), [4, INF, INF, 5, INF]),
        (Cuboid((-50, 50), (-50, 50), (-1, 0)), [INF, INF, INF, 4 / 0.6, INF]),
        (Cylinder((5, 0), 1, (0, 5)), [4, INF, INF, 5, INF]),
        (Cylinder((4, 0), 1, (0, 1)), [INF, INF, INF, 5, INF]),  # met on its lid
        (Cylinder((8, 6), 0.5, (0, 5)), [INF, INF, INF, INF, 9.5]),
    ],
)
def test_rays_meet_solids_at_hand_computed_ranges(solid, expected_m):
    origin_m = np.array([0, 0, 4], np.float32)
    np.testing.assert_allclose(solid.range_m(origin_m, RAYS), expected_m, rtol=1e-5)


def count_on(points, box):
    lower, upper = np.transpose([box.x_m, box.y_m, box.z_m])
    inside = np.all((points > lower - 0.04) & (points < upper + 0.04), axis=1)
    return np.count_nonzero(inside & (points[:, 2] > 0.15))


def test_a_sweep_sees_the_pole_the_block_and_the_car_but_not_behind_the_van():
    points = Street()[20].sweeps[0].points_world()
    x, y = POLE.centre_m
    assert count_on(points, Cuboid((x - 0.05, x + 0.05), (y - 0.05, y + 0.05), POLE.z_m)) > 15
    assert count_on(points, BLOCK) > 10
    assert count_on(points, moving_car(2.0)[0]) > 20
    assert count_on(points, moving_car(0.0)[0]) == 0
    assert not np.any(np.hypot(points[:, 0] - 18.5, points[:, 1] - 7.0) < 1)
    assert np.any(np.hypot(points[:, 0] - 18.5, points[:, 1] + 10.0) < 1)


def test_a_frame_is_the_same_each_time_it_is_read():
    np.testing.assert_array_equal(Street()[3].sweeps[0].points, Street()[3].sweeps[0].points)
