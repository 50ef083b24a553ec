from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt
from tests.view.scenes import ODD_GRID, STREET_GRID, odd, street
from voxtide.core.poses import invert, make_pose, transform

TALL = vt.GridSpec((-20, -12, -2.7), 0.4, (100, 60, 24))
X_M = TALL.centres_m(np.moveaxis(np.indices(TALL.shape), 0, -1))[..., 0]


def values_at(raster, points_world):
    local = transform(invert(make_pose(raster.corner_m, yaw_rad=raster.yaw_rad)), points_world)
    return raster.values[tuple(np.floor(local[:, :2] / raster.cell_size_m).astype(int).T)]


@pytest.mark.parametrize("tops", [True, False])
@pytest.mark.parametrize(
    "rise_m",
    [
        0 * X_M,
        0.04 * X_M,
        0.08 * np.clip(X_M - 5, 0, None),
        -0.1 * np.clip(X_M - 5, 0, 8),
        0.1 * (np.abs(X_M - 6) < 0.5),
    ],
    ids=["level", "slope", "ramp", "ramp down", "speed bump"],
)
def test_a_bare_road_is_free(rise_m, tops):
    assert (vt.flatten(street(TALL, road_z_m=-1.7 + rise_m, tops=tops)).values == 0).all()


@pytest.mark.parametrize("grade", [0.1, 0.18])
def test_a_narrow_ramp_is_free_and_its_ledges_and_a_block_on_it_are_not(grade):
    rise_m = grade * np.clip(X_M - 4, 0, 10)
    rise_m[:, :25] = rise_m[:, 35:] = 0
    block = (12, 12.4, 0, 0.4, 0.3)
    values = vt.flatten(street(TALL, road_z_m=-1.7 + rise_m, boxes=[block])).values
    assert np.argwhere(values[:, 26:34]).tolist() == [[80, 4]] and values[80, 30] == 100
    assert (values[75:, [25, 34]] == 100).all() and not values[:, :24].any()


def test_a_ramp_seen_only_in_rings_is_no_obstacle():
    occupancy = street(TALL, road_z_m=-1.7 + 0.1 * np.clip(X_M - 5, 0, None))
    occupancy.state[1::2][occupancy.state[1::2] == vt.State.OCCUPIED] = vt.State.UNOBSERVED
    assert not vt.flatten(occupancy).values[::2].any()


@pytest.mark.parametrize("road_z_m", [-1.89, -1.7, -1.55])
def test_a_low_block_is_an_obstacle_unless_the_vehicle_clears_it(road_z_m):
    occupancy = street(road_z_m=road_z_m, boxes=[(4, 5.2, 2, 3.2, 0.3)])
    expected = np.zeros((80, 80))
    expected[50:53, 45:48] = 100
    assert (vt.flatten(occupancy).values == expected).all()
    assert not vt.flatten(occupancy, vt.Band(min_height_m=0.4)).values.any()


def test_a_gantry_blocks_only_a_vehicle_that_reaches_it():
    occupancy = street(tops=False)
    occupancy.state[60, :, 13] = vt.State.OCCUPIED  # 4.2 m above the road
    assert not vt.flatten(occupancy).values.any()
    assert (vt.flatten(occupancy, vt.Band(max_height_m=4.5)).values[60] == 100).all()


def test_the_cell_over_the_road_may_be_unobserved_only_where_the_road_was_seen():
    occupancy = street()
    occupancy.state[:, :, 3] = occupancy.state[10, 20, 2] = occupancy.state[30, 5, 5] = 0
    values = vt.flatten(occupancy).values
    assert np.argwhere(values).tolist() == [[10, 20], [30, 5]] and values.max() == 0


@pytest.mark.parametrize("size_m", [0.4, 2.0])
def test_a_remembered_road_under_unobserved_air_is_unknown(size_m):
    occupancy = street(vt.GridSpec.around_ego(size_m, -1.7, 16))
    occupancy.state[occupancy.state == vt.State.FREE] = vt.State.UNOBSERVED
    assert (vt.flatten(occupancy).values == -1).all()


def test_a_pit_is_not_free():
    occupancy = street(tops=False)
    occupancy.state[50:55, 10:15] = vt.State.FREE
    assert (vt.flatten(occupancy).values[50:55, 10:15] == -1).all()


def test_with_no_road_every_layer_counts_unless_the_road_is_given():
    occupancy = odd((5, 2, 0), (0, 9, 4), unobserved=[(1, 9)])
    occupancy.state[3, 3, 4] = vt.State.UNOBSERVED
    expected = np.zeros((7, 11))
    expected[5, 2], expected[0, 9], expected[1, 9], expected[3, 3] = 100, 100, -1, -1
    assert (vt.flatten(occupancy).values == expected).all()
    expected[0, 9] = expected[3, 3] = 0
    assert (vt.flatten(occupancy, vt.Band(0.2, road_z_m=-0.7)).values == expected).all()


def test_nothing_observed_is_all_unknown():
    assert (vt.flatten(vt.Occupancy(ODD_GRID, np.zeros((7, 11, 5), int))).values == -1).all()


@pytest.mark.parametrize("pitch_rad", [0, 0.03, 0.3])
def test_a_far_block_on_a_hill_keeps_its_place_in_the_world(pitch_rad):
    pose = make_pose((5e6, 4e5, 30), pitch_rad=pitch_rad, yaw_rad=2.0)
    occupancy = replace(street(boxes=[(14, 14.4, 2, 2.4, 0.3)]), world_from_grid=pose)
    points = transform(pose, np.array([[14.2, 2.2, -1.7], [14.2, -2.2, -1.7]]))
    assert values_at(vt.flatten(occupancy), points).tolist() == [100, 0]


def test_an_upside_down_grid_is_neither_mirrored_nor_floored_by_its_ceiling():
    level = street(boxes=[(4, 6, 2, 4, 1.0)], tops=False)
    grid = replace(STREET_GRID, lower_m=(-16, -16, -3.6))
    occupancy = vt.Occupancy(grid, level.state[:, ::-1, ::-1], make_pose(roll_rad=np.pi))
    assert values_at(vt.flatten(occupancy), np.array([[5, 3, 0], [5, -3, 0]])).tolist() == [100, 0]


@pytest.mark.parametrize("heights", [(2, 1), (-1, 2), (0.2, np.nan), (0.2, 2, 1.5, np.inf)])
def test_a_senseless_band_is_refused(heights):
    with pytest.raises(vt.VoxtideError):
        vt.Band(*heights)


def test_a_column_is_not_free_where_the_grid_ends_below_what_must_be_seen():
    low = replace(TALL, shape=(100, 60, 4))  # to 0.6 m over the road
    assert not (vt.flatten(street(low, road_z_m=-1.7)).values == 0).any()
