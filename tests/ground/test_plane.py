import numpy as np
import pytest

from voxtide.core.poses import make_pose, transform
from voxtide.ground import estimate_ground_z
from voxtide.readers import open_log


def slab(lower, upper, count):
    return np.random.default_rng(count).uniform(lower, upper, (count, 3))


def road(z_m, half_width_m=20):
    return slab((-20, -half_width_m, z_m - 0.03), (20, half_width_m, z_m + 0.03), 5000)


@pytest.mark.parametrize("z_m", [0, -0.3, -1.73, -12])
def test_level_road_is_found_to_the_centimetre(z_m):
    assert estimate_ground_z(road(z_m)) == pytest.approx(z_m, abs=0.01)


@pytest.mark.parametrize("tilt_rad", [0.03, 0.2])
def test_tilted_road_gives_its_height_under_the_ego(tilt_rad):
    ahead = road(0)[road(0)[:, 0] > 3]
    points = transform(make_pose((0, 0, -2), pitch_rad=tilt_rad, roll_rad=0.02), ahead)
    assert estimate_ground_z(points) == pytest.approx(-2, abs=0.02)


def test_walls_cars_ceiling_reflections_and_invalid_points_do_not_move_it():
    floor = road(-1.5, 5)
    floor = floor[(np.abs(floor[:, 0]) > 4) | (floor[:, 1] < 1)]
    points = [
        floor,
        slab((-20, 5, -1.5), (20, 5.02, 1), 20_000),
        slab((-20, -5, 1), (20, 5, 1.02), 20_001),
        slab((-4, 1, -0.4), (4, 5, -0.38), 10_000),
        slab((-10, -5, -5), (10, 5, -2), 30),
        np.tile([[np.nan] * 3, [0, 0, 0], [np.inf, 0, -np.inf], [1, 1, -1e30]], (1000, 1)),
    ]
    assert estimate_ground_z(np.concatenate(points)) == pytest.approx(-1.5, abs=0.02)


@pytest.mark.parametrize(
    "points",
    [[], np.full((50, 3), np.nan), road(2.5), slab((5, -10, -2), (5.02, 10, 3), 3000)],
    ids=["empty", "invalid", "ceiling", "wall"],
)
def test_no_road_gives_none(points):
    assert estimate_ground_z(points) is None


@pytest.mark.parametrize("name", ["00", "08"])
def test_real_road_is_where_its_labels_are(data, name):
    log = open_log(data(f"semantickitti/sequences/{name}"))
    sweep = log[0].sweeps[0]
    labelled = sweep.points[sweep.classes == log.class_names.index("road")]
    x, y, z = labelled[np.hypot(*labelled.T[:2]) < 8].T
    expected = np.linalg.lstsq(np.column_stack([np.ones_like(x), x, y]), z)[0][0]
    assert estimate_ground_z(sweep.points) == pytest.approx(expected, abs=0.05)
