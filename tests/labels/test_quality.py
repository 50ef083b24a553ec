import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.labels.held_out import (
    GRID,
    ROAD_LAYER,
    SENSOR_M,
    WALL,
    labelled,
    quality_of,
    street,
    wall_points,
)
from voxtide.core.occupancy import State
from voxtide.kernels.traversal import first_hit
from voxtide.labels.quality import BEAMS, MAX_DEPTH_ERROR_M
from voxtide.tracking.motion import AIRBORNE


def values(*arguments, **options):
    means = quality_of(labelled(*arguments, **options)).means
    return {name: mean.value for name, mean in means.items()}


def test_sound_labels_have_thin_surfaces_and_no_fault():
    assert values(street(), wall_points()) == {
        "depth_error_m": pytest.approx(0.26, abs=0.01),  # the wall is half a voxel in
        "false_free_percent": 0,
        "thickness_voxels": 1,
        "trails_percent": 0,
        "image_agreement_percent": None,
    }


def test_depth_error_is_that_of_the_plain_traversal_among_scattered_voxels():
    rng = np.random.default_rng(0)
    state = np.where(rng.random(GRID.shape) < 0.1, State.OCCUPIED, State.FREE).astype(np.uint8)
    state[:, :, ROAD_LAYER] = State.FREE
    sensor_m = (-4.6, 0.3, 1.1)  # outside the grid
    points = rng.uniform((-3.9, -2, 0.3), (0, 2, 4), (500, 3))
    reach_m = np.linalg.norm(points - sensor_m, axis=1)
    origins = np.tile(np.subtract(sensor_m, GRID.lower_m) / 0.5, (500, 1))
    _, depth_m, _ = first_hit(state == State.OCCUPIED, origins, (points - sensor_m) / 0.5)
    expected = np.minimum(abs(depth_m - 1) * reach_m, MAX_DEPTH_ERROR_M).mean()
    measured = values(state, points, sensors_m=[sensor_m])["depth_error_m"]
    assert measured == pytest.approx(expected, abs=1e-5)


def test_beams_that_skim_the_road_strike_it_at_its_surface():
    road = np.column_stack([np.linspace(4, 7.9, 50), np.zeros((50, 2))])
    found = values(street(), road)
    assert found["depth_error_m"] < 0.06  # at the voxels' top faces it would be about 1 m
    assert found["thickness_voxels"] is None


def test_false_free_counts_the_free_among_the_observed_voxels_with_a_return():
    points = [(8.2, 0, 1), (8.2, 1, 1), (8.2, 2, 1), (5.1, 0.1, 1), (9, 0, 1), (90, 0, 1)]
    quality = quality_of(labelled(street(), points))
    assert quality.means["false_free_percent"].value == 25
    assert quality.false_free_cells.tolist() == [np.ravel_multi_index((18, 16, 3), GRID.shape)]


def test_dust_is_not_judged():
    points = np.vstack([wall_points(), (5.1, 0.1, 1)])
    owners = np.zeros(len(points), np.int32)
    owners[-1] = AIRBORNE
    assert values(street(), points, owners=owners) == values(street(), wall_points())


@pytest.mark.parametrize("sensor_m", [SENSOR_M, (6.9, -7.5, 1.6)], ids=["head on", "grazing"])
def test_thickness_is_across_the_wall_from_any_angle(sensor_m):
    state = street()
    state[WALL : WALL + 3, :, ROAD_LAYER:] = State.OCCUPIED
    assert values(state, wall_points(), sensors_m=[sensor_m])["thickness_voxels"] == 3


def test_a_ghost_is_a_trail_and_a_pole_that_gives_a_return_is_not():
    state = street()
    state[16, 16, 3:6] = State.OCCUPIED
    ghost = quality_of(labelled(state, wall_points()))
    assert np.array_equal(
        np.unravel_index(ghost.trail_cells, GRID.shape), [[16] * 3, [16] * 3, [3, 4, 5]]
    )
    assert ghost.means["trails_percent"].value > 3
    assert values(state, np.vstack([wall_points(), (4.2, 0.2, 1.5)]))["trails_percent"] == 0


def test_beams_over_a_roof_leave_no_trail():
    state = street()
    state[12:18, 14:18, 4] = State.OCCUPIED
    level = wall_points()[abs(wall_points()[:, 2] - 1.6) < 0.1]
    assert values(state, level)["trails_percent"] > 0
    labels = labelled(state, level)
    labels.occupancy.top_m[12:18, 14:18, 4] = 1.4
    assert quality_of(labels).means["trails_percent"].value == 0


def test_each_beam_starts_at_its_own_sensor():
    state, point = street(), (8.25, 4.1, 1.6)
    state[16, 20, 4] = State.OCCUPIED  # between the first sensor and the point
    sensors_m = SENSOR_M, (0.0, 4.1, 1.6)
    assert values(state, point, [], sensors_m=sensors_m)["depth_error_m"] == MAX_DEPTH_ERROR_M
    assert values(state, [], point, sensors_m=sensors_m)["depth_error_m"] == pytest.approx(0.25)


def test_a_large_sweep_is_sampled_the_same_in_any_order():
    rng = np.random.default_rng(0)
    points = rng.uniform((1, -7, 0), (8.4, 7, 4), (10 * BEAMS, 3))
    one, other = (quality_of(labelled(street(), p)) for p in (points, rng.permutation(points)))
    assert one.means == other.means
    assert np.array_equal(one.false_free_cells, other.false_free_cells)
    assert one.means["depth_error_m"].judged == pytest.approx(BEAMS, rel=0.05)


def test_a_turned_ego_at_utm_coordinates_measures_the_same():
    pose, state = np.eye(4), street()
    pose[:3, :3] = Rotation.from_euler("zyx", (2.0, 0.1, -0.05)).as_matrix()
    pose[:3, 3] = 4.1e5, 1.2e7, 300
    state[16, 16, 3:6] = State.OCCUPIED
    points = wall_points() + 0.013
    far = values(state, points, world_from_ego=pose)
    assert far == pytest.approx(values(state, points), abs=1e-3)


@pytest.mark.parametrize(
    "labels",
    [labelled(street()), labelled(street(), []), labelled(street() * 0, wall_points())],
    ids=["no sweep", "empty sweep", "no other frame"],
)
def test_nothing_to_judge_gives_no_score(labels):
    assert [mean.value for mean in quality_of(labels).means.values()] == [None] * 5


def test_agreement_is_a_share_of_the_judged_pixels():
    quality = quality_of(labelled(street(), wall_points()), agreement=(30, 40))
    assert quality.means["image_agreement_percent"].value == 75
