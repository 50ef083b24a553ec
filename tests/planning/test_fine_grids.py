import numpy as np
import pytest

import voxtide as vt
from tests.planning.worlds import AHEAD, World, stops_in

SIZES_M = (0.2, 0.1)


def grid(size_m):
    return vt.GridSpec((-4, -4, -1), size_m, tuple(round(m / size_m) for m in (24, 8, 3.2)))


def smeared(size_m):
    """A road at z = 0.03, of which earlier poses put copies 0.2 and 0.4 m lower."""
    world = World(grid(size_m), lambda x, y: 0 * x + 0.03)
    for level_m in (-0.17, -0.37):
        copy = World(world.grid, lambda x, y, z=level_m: 0 * x + z)
        road = copy.state == 2
        world.state[road], world.top_m[road] = 2, copy.top_m[road]
    return world


@pytest.mark.parametrize("size_m", SIZES_M)
def test_a_smeared_road_is_drivable_but_a_block_on_it_is_not(size_m):
    world = smeared(size_m)
    assert world.limit().reason == "edge"
    limit = world.solid((12, 12.6), (-0.4, 0.4), 0.3).limit()
    assert limit.reason == "obstacle"
    assert limit.speed_mps == pytest.approx(stops_in(12 - 3.7 - 1), abs=0.2)


@pytest.mark.parametrize("size_m", SIZES_M)
def test_a_speck_under_the_road_is_no_drop_but_a_slot_as_narrow_is(size_m):
    assert World(grid(size_m)).dig((12, 12.2), (0, 0.2), 0.5).limit().reason == "edge"
    assert World(grid(size_m)).dig((12, 14), (0, 0.2), 0.5).limit().reason == "drop"


def test_a_small_robot_stops_for_a_hole_that_a_car_spans():
    robot = vt.Vehicle(length_m=0.6, width_m=0.5, height_m=0.5, front_m=0.3, step_m=0.05)
    occupancy = World(grid(0.1)).dig((12, 12.2), (0, 0.2), 0.5).occupancy()
    assert vt.speed_limit(occupancy, AHEAD, robot).reason == "drop"


def test_a_surface_with_gaps_between_its_beams_is_one_obstacle():
    world = World(grid(0.1))
    for y_m in (0.0, 0.3, 0.6, 0.9, 2.0):
        world.solid((12, 12.1), (y_m, y_m + 0.1), 1.0)
    found = vt.ObjectTracker().update(world.occupancy()).unexplained
    assert np.allclose(sorted(each.length_m for each in found), [0.1, 1.0])
