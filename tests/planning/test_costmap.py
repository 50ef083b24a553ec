import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt

import voxtide as vt
from tests.planning.worlds import EVERYWHERE, GRID, World
from voxtide.kernels.planning.distance import distances
from voxtide.planning.costmap import Cell


def cells_at(costs, *places):
    cells, _ = costs.grid.locate([(x, y, costs.grid.lower_m[2]) for x, y in places])
    return costs.cells[cells[:, 0], cells[:, 1]].tolist()


@pytest.mark.parametrize("seed", range(6))
def test_distances_are_scipys(seed):
    rng = np.random.default_rng(seed)
    marked = rng.random(rng.integers(1, 60, 2)) < 0.3 ** (seed + 1)
    marked[0, -1] = True
    np.testing.assert_allclose(distances(marked, 0.4), distance_transform_edt(~marked, 0.4), 1e-6)
    assert np.isinf(distances(marked & False, 0.4)).all()


def test_obstacles_and_unobserved_space_have_distances_of_their_own():
    costs = vt.costmap(World().solid((10, 10.4), (0, 0.4), 1).hide((0, 0.4), (4, 4.4)).occupancy())
    assert costs.obstacle_distance_m[100, 100] == pytest.approx(10)
    assert costs.unobserved_distance_m[100, 100] == pytest.approx(4)
    assert costs.unobserved_distance_m[199, 50] == pytest.approx(0.4)  # outside the grid
    assert costs.height_m[125, 100] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    "world",
    [
        World(road=lambda x, y: 0.12 * np.clip(x - 8, 0, 20)),
        World(road=lambda x, y: -0.04 * np.clip(x - 8, 0, 20)),
        World().solid((10, 12), (-4, 4), 0.1),
        World().solid((10, 11), (-8, 8), 5, bottom_m=4.2),
    ],
    ids=["ramp", "descent", "speed bump", "gantry"],
)
def test_h34_these_are_drivable(world):
    assert (vt.costmap(world.occupancy()).cells[100:190, 95:105] == Cell.FREE).all()
    assert world.limit().speed_mps == 13.9


@pytest.mark.parametrize("road_m", np.arange(-0.2, 0.2, 0.05))
@pytest.mark.parametrize("slope", [0, 0.08])
def test_h34_a_low_block_is_not_drivable_wherever_the_road_lies_in_its_voxel(road_m, slope):
    world = World(road=lambda x, y: road_m + slope * np.maximum(x, 0))
    costs = vt.costmap(world.solid((12, 12.4), (0, 0.4), 0.3).occupancy())
    assert np.argwhere(costs.blocked).tolist() == [[130, 100]]


def test_the_vehicle_decides_what_is_in_its_way():
    world = World().solid((8, 9), (0, 1), 0.3).solid((14, 15), (0, 1), 3, bottom_m=2.3)
    lorry = vt.Vehicle(height_m=3.5, step_m=0.35)
    for vehicle, expected in ((vt.Vehicle(), [2, 1]), (lorry, [1, 2])):
        assert cells_at(vt.costmap(world.occupancy(), vehicle), (8.2, 0.2), (14.2, 0.2)) == expected


@pytest.mark.parametrize("depth_m", [0.3, 0.7, 5.0])
def test_h35_a_pit_is_not_drivable(depth_m):
    world = World().dig((14, 16), (-1, 1), depth_m)
    assert cells_at(vt.costmap(world.occupancy()), (13, 0), (15, 0)) == [Cell.FREE, Cell.DROP]
    assert world.limit().reason == "drop"
    assert World().dig((14, 16), (-1, 1), 0.1).limit().reason == "cap"


def test_h35_the_stop_is_before_a_drops_hidden_lip():
    world = World().dig((14, 99), EVERYWHERE, 0.6)
    world.state[world.within((14, 17), EVERYWHERE) & (world.z < 0.2)] = 0
    assert world.limit().clear_m == pytest.approx(14 - 3.7, abs=0.5)


def test_without_top_m_the_smallest_step_is_a_voxel_unless_a_class_tells():
    world = World().solid((12, 12.4), (0, 0.4), 0.19)
    assert vt.costmap(world.occupancy()).smallest_step_m == 0.15
    assert vt.costmap(world.occupancy()).blocked.sum() == 1
    blunt = vt.costmap(world.occupancy(top=False))
    assert (blunt.smallest_step_m, blunt.blocked.sum()) == (0.4, 0)
    named = vt.Occupancy(GRID, world.state, semantics=(world.top_m > 0.1).astype(np.uint8))
    assert vt.costmap(named, class_names=("road", "barrier")).blocked.sum() == 1


@pytest.mark.parametrize("layers", [(0, 1), (1,)], ids=["solid earth", "two layers"])
def test_a_thick_road_is_still_the_road(layers):
    world = World().solid((20, 21), (-1, 1), 1)
    world.state[:, :, layers] = 2
    costs = vt.costmap(world.occupancy(top=False))
    assert cells_at(costs, (10, 0), (20.2, 0)) == [Cell.FREE, Cell.OBSTACLE]


def test_h14_an_off_centre_costmap_goes_to_a_ros_map_cell_for_cell(tmp_path):
    world = World(vt.GridSpec((-2, -6, -1), 0.4, (40, 25, 9)))
    world.solid((8, 8.4), (1.2, 1.6), 1).hide((4, 4.8), (-4, -3.6)).dig((10, 11), (-3, -2), 0.6)
    costs = vt.costmap(world.occupancy())
    _, image = vt.write_ros_map(costs, tmp_path / "map.yaml")
    greys = np.frombuffer(image.read_bytes()[-40 * 25 :], np.uint8).reshape(25, 40)[::-1].T
    assert set(costs.cells.ravel()) == set(Cell)
    np.testing.assert_array_equal(greys, np.array([205, 254, 0, 0])[costs.cells])


def test_a_column_is_not_free_where_the_grid_ends_below_the_vehicles_roof():
    low = World(vt.GridSpec.around_ego(half_width_m=8, height_m=1.6)).occupancy()  # up to 0.6 m
    assert (vt.costmap(low).cells == Cell.UNOBSERVED).all()
    assert (vt.costmap(low, vt.Vehicle(height_m=0.6)).cells == Cell.FREE).all()
