from dataclasses import replace

import numpy as np
import pytest

from tests.view.scenes import STREET_GRID, odd, street
from voxtide import GridSpec, Occupancy, State
from voxtide.view.scene import HEIGHT_STEP_M, OBSTACLE, Floor, make_scene


@pytest.mark.parametrize("tops", [True, False])
@pytest.mark.parametrize("rise", [0.0, 0.03, -0.05])
def test_a_bare_road_holds_no_obstacle(rise, tops):
    scene = make_scene(street(rise=rise, tops=tops))
    assert not scene.obstacles().any()
    assert (scene.floor >= Floor.FREE).all()


def test_the_road_is_followed_over_a_crest():
    grid = GridSpec.around_ego()
    x_m = grid.centres_m(np.moveaxis(np.indices(grid.shape), 0, -1))[..., 0]
    scene = make_scene(street(grid, road_z_m=0.6 * np.cos(x_m / 12)))
    assert not scene.obstacles().any()


@pytest.mark.parametrize("voxel_size_m", [0.4, 0.1])
@pytest.mark.parametrize("road_z_m", [-1.89, -1.7, -0.3])
def test_a_low_block_stands_out_even_within_the_roads_own_layer(road_z_m, voxel_size_m):
    grid = GridSpec.around_ego(voxel_size_m, ground_z_m=-1.7, half_width_m=8, height_m=4)
    scene = make_scene(street(grid, road_z_m=road_z_m, boxes=[(4, 5.2, 2, 3.2, 0.3)]))
    columns = grid.centres_m(np.argwhere(scene.obstacles()))[:, :2]
    assert ((columns > (4, 2)) & (columns < (5.2, 3.2))).all()
    assert len(np.unique(columns, axis=0)) == round(1.2 / voxel_size_m) ** 2
    assert (scene.voxels.max() - OBSTACLE) * HEIGHT_STEP_M == pytest.approx(0.3)


def test_a_lone_voxel_is_not_taken_for_the_road():
    assert np.argwhere(make_scene(odd((5, 2, 0))).obstacles()).tolist() == [[5, 2, 0]]


def test_a_floating_slab_is_not_taken_for_the_road():
    state = np.full(STREET_GRID.shape, State.FREE, np.uint8)
    state[10:30, 10:30, 5] = State.OCCUPIED
    assert make_scene(Occupancy(STREET_GRID, state)).obstacles().sum() == 400


def test_what_lies_in_a_pit_is_not_painted_over_as_free():
    occupancy = street(tops=False)
    occupancy.state[50:55, 10:15, 0], occupancy.state[50:55, 10:15, 1:] = State.OCCUPIED, State.FREE
    floor = make_scene(occupancy).floor
    assert (floor[50:55, 10:15] < Floor.FREE).all() and (floor < Floor.FREE).sum() == 25


@pytest.mark.parametrize("layer", [3, 4, 5, 6])  # 0.2 to 1.8 m above the road
def test_one_unobserved_voxel_over_the_road_stops_a_column_from_being_free(layer):
    occupancy = street()
    occupancy.state[10, 20, layer] = State.UNOBSERVED
    floor = make_scene(occupancy).floor
    assert np.argwhere(floor < Floor.FREE).tolist() == [[10, 20]]
    assert floor[10, 20] == Floor.PARTLY_SEEN


def test_a_remembered_road_under_forgotten_air_is_not_free():
    occupancy = street()
    occupancy.state[occupancy.state == State.FREE] = State.UNOBSERVED
    assert (make_scene(occupancy).floor == Floor.ONLY_ROAD).all()


def test_a_ceiling_is_cut_away_and_the_table_under_it_stays():
    occupancy = street(boxes=[(2, 4, 2, 4, 0.8)], tops=False)
    occupancy.state[:, :, 9], occupancy.state[:, :, 10:] = State.OCCUPIED, State.UNOBSERVED
    scene = make_scene(occupancy)
    assert 2 < scene.ceiling_m < 2.8
    assert scene.obstacles().any(axis=2).sum() == 25


def test_a_gantry_is_no_ceiling():
    occupancy = street(tops=False)
    occupancy.state[60:63, :, 13] = State.OCCUPIED
    assert make_scene(occupancy).obstacles().sum() == 3 * 80


def test_the_window_closes_in_on_a_room_but_not_on_a_street():
    grid = GridSpec.around_ego(ground_z_m=-1.7)
    outdoors = street(grid)
    room = np.zeros(grid.shape, np.uint8)
    room[85:120, 90:110] = outdoors.state[85:120, 90:110]
    assert make_scene(outdoors).window() == np.s_[0:200, 0:200]
    assert make_scene(Occupancy(grid, room)).window() == np.s_[75:125, 75:125]


def test_memory_order_changes_nothing_and_the_input_is_left_alone():
    occupancy = street(STREET_GRID, boxes=[(4, 8, -3, -1, 2)], hidden=[(8, 16, -4, -1, 9)])
    before = occupancy.state.copy()
    flipped = replace(
        occupancy, state=np.asfortranarray(before), top_m=np.asfortranarray(occupancy.top_m)
    )
    expected, scene = make_scene(occupancy), make_scene(flipped)
    assert (scene.voxels == expected.voxels).all() and (scene.floor == expected.floor).all()
    assert (occupancy.state == before).all()


def test_the_floor_is_not_free_where_the_grid_ends_within_its_band():
    grid = GridSpec.around_ego(ground_z_m=-1.7, half_width_m=8, height_m=2)
    assert (make_scene(street(grid)).floor == Floor.PARTLY_SEEN).all()
