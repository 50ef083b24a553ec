import math

import numpy as np
import pytest

import voxtide as vt
from tests.planning.worlds import AHEAD, EVERYWHERE, GRID, World, stops_in
from voxtide.core.poses import invert, transform

TO_CENTRE_M = 3.7 + 0.4  # the front and the margin


def van(gap_m=0.85):
    """A van on the right, with its shadow in front of it."""
    side = (-0.95 - gap_m - 2, -0.95 - gap_m)
    return World().solid((12, 18), side, 2.2).hide((18, 24), side)


@pytest.mark.parametrize("size_m", [0.2, 0.4, 0.8])
@pytest.mark.parametrize("x_m", [8, 16, 24])
def test_a_wall_and_the_unknown_give_the_stopping_formula(size_m, x_m):
    grid, clear_m = vt.GridSpec.around_ego(size_m), x_m + size_m / 2 - 3.7 - size_m
    wall = World(grid).solid((x_m, x_m + size_m), EVERYWHERE, 2).limit()
    unknown = World(grid).hide((x_m, 99), EVERYWHERE).limit()
    for limit, reason, state in ((wall, "obstacle", 2), (unknown, "unobserved", 0)):
        assert limit.reason == reason
        assert limit.clear_m == pytest.approx(clear_m)
        assert limit.speed_mps == pytest.approx(stops_in(clear_m))
        assert (limit.costmap.occupancy.state[tuple(limit.voxels.T)] == state).all()
        assert grid.centres_m(limit.voxels[0])[0] == pytest.approx(x_m + size_m / 2)


def test_the_profile_falls_to_zero_at_an_obstacle_and_stays_there():
    limit = World().solid((20, 20.4), (-1, 1), 2).limit()
    expected = [stops_in(max(20.2 - TO_CENTRE_M - x, 0)) for x in AHEAD[:, 0]]
    np.testing.assert_allclose(limit.profile_mps, expected, atol=1e-6)
    assert "2.00 m high" in limit.why


@pytest.mark.parametrize(("state", "speed_mps"), [(0, 0.0), (1, 13.9), (2, 0.0)])
def test_a_grid_of_one_state(state, speed_mps):
    occupancy = vt.Occupancy(GRID, np.full(GRID.shape, state, np.uint8))
    assert vt.speed_limit(occupancy, AHEAD).speed_mps == pytest.approx(speed_mps, abs=1e-6)


@pytest.mark.parametrize("layer", range(7))
def test_with_no_road_in_sight_anything_at_the_vehicles_height_blocks(layer):
    state = np.ones(GRID.shape, np.uint8)
    state[140, 100, layer] = 2
    assert vt.speed_limit(vt.Occupancy(GRID, state), AHEAD).reason == "obstacle"


def test_outside_the_grid_is_unobserved():
    limit = World(vt.GridSpec.around_ego(half_width_m=16)).limit()
    assert limit.reason == "edge"
    assert stops_in(16 - 3.7 - 0.4) < limit.speed_mps <= stops_in(16 - 3.7)
    assert World().limit(AHEAD + 100).speed_mps == 0


def test_h33_specks_rings_and_the_blind_disc_do_not_slow_it():
    world, rng = World(), np.random.default_rng(0)
    range_m = np.hypot(world.x, world.y)
    specks = (rng.random(GRID.shape[:2]) < 0.03)[..., None]
    for where in (range_m < 5, specks, (range_m % 3 < 0.3) & (range_m > 6)):
        state = np.where(where, 0, world.state)
        assert vt.speed_limit(vt.Occupancy(GRID, state), AHEAD).speed_mps == 13.9


def test_h33_the_space_behind_a_van_slows_it():
    limit = van().limit()
    assert limit.reason == "occlusion"
    assert stops_in(18 - TO_CENTRE_M - 0.5) < limit.speed_mps < stops_in(18 - 3.7)
    assert np.allclose(GRID.centres_m(limit.voxels[0])[:2], (18.2, -2.2), atol=0.45)
    assert limit.profile_mps[:50].min() == 1.0  # it creeps past
    assert limit.profile_mps[45] > 5


def test_an_occlusion_counts_only_if_a_person_fits_and_can_get_there_in_time():
    assert World().solid((12, 18), (-3.8, -1.8), 2.2).limit().reason == "cap"
    assert World().hide((18, 18.4), (-8, -1.8)).limit().reason == "cap"
    assert World().hide((18, 18.8), (-8, -1.8)).limit().reason == "occlusion"
    # Stopping 14 m on takes 2.4 s, in which someone covers 4.8 m, after a start of 0.8 m.
    assert van(gap_m=5.0).limit().reason == "occlusion"
    assert van(gap_m=6.6).limit().reason == "cap"
    runner = vt.Caution(person_speed_mps=4)
    assert van(gap_m=6.6).limit(caution=runner).reason == "occlusion"


def test_nobody_walks_through_a_wall_but_they_do_through_its_door():
    def behind(*walls):
        world = World().hide(EVERYWHERE, (-99, -2.4))
        for x_m in walls:
            world.solid(x_m, (-2.4, -2), 2)
        return world.limit()

    assert behind(EVERYWHERE).reason == "cap"
    assert behind((-99, 14), (14.4, 99)).reason == "cap"
    assert behind((-99, 14), (15.2, 99)).reason == "occlusion"


def test_the_rim_that_a_mapper_leaves_along_a_wall_hides_nobody():
    world = World().solid(EVERYWHERE, (-3.2, -2.8), 2).hide(EVERYWHERE, (-99, -2))
    assert world.limit().reason == "cap"


def test_what_may_be_a_person_counts_unless_flow_says_otherwise():
    def beside(height_m, flow_mps=None):
        return World().solid((14, 14.8), (-2.8, -2), height_m, flow_mps=flow_mps).limit().reason

    assert (beside(1.7), beside(4), beside(0.5)) == ("person", "cap", "cap")
    assert beside(1.7, (0, 1.5)) == "mover"
    assert beside(1.7, (0, -1.5)) == beside(1.7, (1.5, 0)) == "cap"
    assert beside(1.7, (np.nan, np.nan)) == beside(1.7, (np.inf, 0)) == "person"


def test_a_caution_counts_whether_the_costmap_or_the_limit_is_given_it():
    world, child = World(), vt.Caution(person_height_m=0.7)
    world.state[world.within((14, 20), (-3, 3)) & (world.state == 1) & (world.z < 1)] = 0
    usual, careful = (vt.costmap(world.occupancy(), caution=c) for c in (vt.Caution(), child))
    assert vt.speed_limit(usual, AHEAD).reason == "cap"
    for limit in (vt.speed_limit(usual, AHEAD, caution=child), vt.speed_limit(careful, AHEAD)):
        assert limit.speed_mps == pytest.approx(stops_in(14.6 - TO_CENTRE_M), abs=0.3)
    slow = vt.Caution(cap_mps=3)
    assert vt.speed_limit(vt.costmap(world.occupancy(), caution=slow), AHEAD).speed_mps == 3
    assert vt.speed_limit(usual, AHEAD, caution=slow).speed_mps == 3


def test_trajectories_are_checked_with_the_costmaps_caution():
    occupancy = World().hide((18, 18.4), (-3, 3)).solid((18, 18.4), (3, 9), 2).occupancy()
    slim = vt.costmap(occupancy, caution=vt.Caution(person_width_m=0.3))
    assert vt.check_trajectories(occupancy, AHEAD[None, :60] + (0, 1)).clear
    assert vt.check_trajectories(slim, AHEAD[None, :60] + (0, 1)).enters_unobserved


@pytest.mark.parametrize("names", [("road", "debris"), ("Drivable area", "debris on road")])
@pytest.mark.parametrize("vehicle", [None, vt.Vehicle(width_m=2)])
def test_what_only_its_class_tells_from_the_road_binds_any_vehicle(names, vehicle):
    world = World()
    occupancy = vt.Occupancy(GRID, world.state, semantics=world.within((14, 15), (-1, 1)))
    limit = vt.speed_limit(vt.costmap(occupancy, class_names=names), AHEAD, vehicle)
    assert limit.reason == "obstacle"
    assert limit.clear_m == pytest.approx(14.2 - TO_CENTRE_M - 1)


def test_the_footprint_follows_a_bend():
    turn = np.linspace(0, math.pi / 2, 40)
    bend = np.column_stack([15 * np.sin(turn), 15 - 15 * np.cos(turn)])
    assert World().solid((20, 21), (-1, 1), 3).limit(bend).reason == "cap"
    limit = World().solid((10.8, 11.2), (4.4, 4.8), 3).limit(bend)
    assert limit.reason == "obstacle"
    assert limit.clear_m == pytest.approx(15 * math.pi / 4 + 0.4 - TO_CENTRE_M, abs=0.5)


@pytest.mark.parametrize("path", [AHEAD[:1], AHEAD[:5], AHEAD[[0, 0, 72]]])
def test_a_short_or_coarse_path_goes_straight_on(path):
    limit = World().solid((20, 20.4), (-1, 1), 2).limit(path)
    assert limit.speed_mps == pytest.approx(stops_in(20.2 - TO_CENTRE_M))


def test_h37_age_only_lowers_the_limit():
    speeds = [van().limit(age_s=age_s).speed_mps for age_s in (0, 0.1, 0.5, 3, math.inf)]
    assert speeds == sorted(set(speeds), reverse=True)


def test_hiding_space_never_raises_the_limit_above_that_with_a_wall_there():
    rng = np.random.default_rng(1)
    for _ in range(10):
        x_m, y_m = rng.uniform(7, 28), rng.uniform(-2, 0)
        where = (x_m, x_m + 2), (y_m, y_m + 2)
        assert World().hide(*where).limit().speed_mps <= World().solid(*where, 3).limit().speed_mps


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"path": [1, 2, 3]}, r"\(N, 2\)"),
        ({"path": [[0, 0], [np.nan, 0]]}, "not finite"),
        ({"path": "road"}, "array of numbers"),
        ({"margin_m": 0.2}, "0.283 m from the centre"),
        ({"age_s": -1}, "age_s"),
    ],
)
def test_bad_input_is_named(settings, words):
    with pytest.raises(vt.VoxtideError, match=words):
        World().limit(**settings)


@pytest.mark.parametrize("settings", [{"width_m": 0}, {"front_m": 9}, {"step_m": math.nan}])
def test_an_impossible_vehicle_is_refused(settings):
    with pytest.raises(vt.VoxtideError):
        vt.Vehicle(**settings)


def test_a_lead_car_on_nuscenes_leaves_no_trail_that_stops_the_ego(data):
    frames, mapper, speeds = list(vt.open_log(data("nuscenes"))), vt.Mapper(0.4, 57.0), []
    places_m = np.array([frame.world_from_ego[:3, 3] for frame in frames])
    for index, frame in enumerate(frames):
        mapper.update(frame)
        path_xy = transform(invert(frame.world_from_ego), places_m[index:])[:, :2]
        speeds.append(
            vt.speed_limit(mapper.occupancy(GRID, frame.world_from_ego), path_xy).speed_mps
        )
    assert np.mean(np.array(speeds) > 1.5) > 0.9
