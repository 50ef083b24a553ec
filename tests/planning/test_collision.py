import numpy as np
import pytest

import voxtide as vt

SIZE_M = 0.4
GRID = vt.GridSpec((-12.2, -9.0, -1.0), SIZE_M, (75, 50, 10))
CAR = vt.Vehicle()


def street(obstacles=(), flows=None, unseen=None, vehicle=CAR):
    """Return the costmap of a level road with posts in the given columns."""
    state = np.ones(GRID.shape, np.uint8)
    state[..., :2], state[..., 2] = 0, 2
    flow_mps = np.zeros((*GRID.shape, 2), np.float32)
    for index, (i, j) in enumerate(obstacles):
        state[i, j, 3:6] = 2
        if flows is not None:
            flow_mps[i, j, 3:6] = flows[index]
    if unseen is not None:
        state[unseen] = 0
    return vt.costmap(vt.Occupancy(GRID, state, flow_mps=flow_mps), vehicle)


def column(x_m, y_m):
    return tuple(GRID.locate([[x_m, y_m, 0]])[0][0, :2])


def straight(*xs_m, y_m=0.0):
    return np.array([[[x_m, y_m, 0.0] for x_m in xs_m]])


def finely(poses, times_s, count=150):
    """Return (P, count, 4) x, y, yaw and time along the moves that end in each pose."""
    ends = np.column_stack([poses[:, :2], np.unwrap(poses[:, 2]), times_s])
    return np.linspace(np.vstack([ends[:1], ends[:-1]]), ends, count, axis=1)


def corners(samples, vehicle):
    half = vehicle.width_m / 2 * 1j
    outline = np.array([vehicle.front_m, -vehicle.rear_m]).repeat(2) + half * np.r_[-1, 1, 1, -1]
    x, y, yaw = (samples[..., k, None] for k in range(3))
    return x + 1j * y + np.exp(1j * yaw) * outline


def exactly(samples, vehicle, centres_m, flows_mps):
    """Return each move's overlap with any square (by separating axes), and distance to a centre."""
    centres = centres_m @ [1, 1j] + samples[..., 3, None] * (flows_mps @ [1, 1j])
    body = corners(samples, vehicle)[..., None, :] - centres[..., None]
    square = SIZE_M / 2 * np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
    way, apart = np.exp(1j * samples[..., 2, None, None]), False
    for axis in (1, 1j, way, 1j * way):
        ours, theirs = (body / axis).real, (square / axis).real
        apart = apart | (ours.min(-1) > theirs.max(-1)) | (ours.max(-1) < theirs.min(-1))
    edges = np.roll(body, -1, axis=-1) - body
    seen = -body / edges
    distances = np.abs(body + np.clip(seen.real, 0, 1) * edges).min(-1) * ~(seen.imag > 0).all(-1)
    return (~apart).any(axis=(1, 2)), distances.min(axis=(1, 2))


def wild(rng, count=25, poses=5):
    steps = rng.normal(size=(count, poses, 3)) * rng.choice([0, 0.2, 1, 4], (count, 1, 3))
    return np.cumsum(steps, axis=1) + rng.uniform([-14, -10, -9], [19, 12, 9], (count, 1, 3))


@pytest.mark.parametrize("seed", range(12))
def test_nothing_that_exact_geometry_finds_is_missed_and_little_else_is_found(seed):
    rng = np.random.default_rng(seed)
    length_m, width_m = rng.uniform(0.3, [9, 3])
    vehicle = vt.Vehicle(length_m=length_m, width_m=width_m, front_m=rng.uniform(0, length_m))
    cells = np.unique(np.vstack([rng.integers(0, (75, 50), (6, 2)), (0, 0), (74, 30)]), axis=0)
    flows_mps = (rng.uniform(1, 8, cells.shape) * rng.choice([-1, 1], cells.shape)) * (seed % 2)
    flows_mps[:3] = 0
    margin_m, poses, times_s = (0.283, 0.4, 1.0)[seed % 3], wild(rng), np.arange(5) * 0.4
    costs = street(cells, flows_mps, vehicle=vehicle)
    found = vt.check_trajectories(costs, poses, times_s, margin_m=margin_m)
    measured = vt.check_trajectories(costs, poses, times_s, margin_m=margin_m, clearance_up_to_m=2)
    centres_m = (cells + 0.5) * SIZE_M + GRID.lower_m[:2]
    assert 0 < found.collides.sum() < len(poses)
    for t, trajectory in enumerate(poses):
        samples = finely(trajectory, times_s)
        overlaps, distances_m = exactly(samples, vehicle, centres_m, flows_mps)
        blur_m = np.abs(np.diff(corners(samples, vehicle), axis=1)).max() / 2 + 0.016 * (seed % 2)
        for first in (found.obstacle_pose[t], measured.obstacle_pose[t]):
            passed = np.s_[: first if first >= 0 else None]
            assert not overlaps[passed].any()
            assert (distances_m[passed] >= margin_m).all()
            assert first < 0 or distances_m[first] < margin_m + 0.01 + blur_m
        room_m = np.clip(distances_m.min() - margin_m, 0, 2)
        assert room_m - 0.01 - blur_m <= measured.clearance_m[t] <= room_m + 1e-5


def test_whatever_leaves_the_grid_enters_unobserved_space():
    poses = wild(np.random.default_rng(0), 200)
    firsts = vt.check_trajectories(street(), poses).unobserved_pose
    assert 0 < (firsts < 0).sum() < len(poses)
    for trajectory, first in zip(poses, firsts, strict=True):
        points = corners(finely(trajectory, np.zeros(5)), CAR)
        inside_m = np.minimum(15 - abs(points.real - 2.8), 10 - abs(points.imag - 1)).min((1, 2))
        assert (inside_m[: first if first >= 0 else None] > 0).all()
        assert first < 0 or inside_m[first] < 0.25


def test_a_pole_under_the_middle_of_the_vehicle_collides():
    assert vt.check_trajectories(street([column(1.4, 0)]), straight(0)).obstacle_pose == [0]


def test_a_pole_between_two_far_poses_collides():
    assert vt.check_trajectories(street([column(2, 0)]), straight(-9, -8, 9)).obstacle_pose == [2]


def test_a_fast_thin_object_does_not_tunnel_between_times():
    costs = street([column(1, -8)], [(0, 60)])
    assert vt.check_trajectories(costs, straight(0, 0), [0, 1]).obstacle_pose == [1]
    assert vt.check_trajectories(costs, straight(0, 0)).clear.all()


def test_each_trajectory_may_have_its_own_times():
    costs, poses = street([column(1, -8)], [(0, 4)]), straight(0, 0).repeat(2, axis=0)
    assert vt.check_trajectories(costs, poses, [[0, 1], [0, 2]]).collides.tolist() == [False, True]


def test_the_space_that_a_mover_leaves_is_unobserved():
    found = vt.check_trajectories(street([column(8, 0)], [(0, 5)]), straight(0, 2, 6), [0, 1, 2])
    assert (found.obstacle_pose, found.unobserved_pose) == ([-1], [2])


@pytest.mark.parametrize("flow_mps", [np.nan, np.inf, 0.0])
def test_a_column_stays_if_any_of_it_has_no_known_motion(flow_mps):
    costs = street([column(8, 0)], [[(0, 5), (flow_mps, flow_mps), (0, 5)]])
    assert vt.check_trajectories(costs, straight(0, 2, 6), [0, 1, 2]).obstacle_pose == [2]


def test_a_speck_of_unobserved_space_passes_unless_asked_for_and_a_pocket_does_not():
    i, j = column(9, 0)
    speck, pocket = street(unseen=np.s_[i, j]), street(unseen=np.s_[i : i + 6, j - 3 : j + 3])
    poses = straight(0, 2, 8)
    assert vt.check_trajectories(speck, poses).clear.all()
    assert vt.check_trajectories(speck, poses, unobserved=speck.cells == 0).unobserved_pose == [2]
    found = vt.check_trajectories(pocket, poses)
    assert (found.obstacle_pose, found.unobserved_pose) == ([-1], [2])


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("value", [np.nan, np.inf, -1e300])
def test_a_pose_that_is_no_number_is_never_clear(axis, value):
    poses = straight(0, 1, 2, 3)
    poses[0, 2, axis] = value
    found = vt.check_trajectories(street(), poses)
    assert (found.obstacle_pose, found.unobserved_pose) == ([2], [2])
    assert axis == 2 or vt.check_trajectories(street(), poses[..., :2]).collides.all()


def test_headings_follow_the_points_and_hold_while_the_vehicle_stands():
    north = [[[0, 0], [0, 0], [0, 0], [0, 2], [0, 2], [0, 2]]]
    assert vt.check_trajectories(street([column(3, 0), column(3, 2)]), north).clear.all()
    assert vt.check_trajectories(street([column(0, 5.4)]), north).obstacle_pose == [3]


def test_no_trajectories_give_no_answers():
    assert vt.check_trajectories(street().occupancy, np.empty((0, 5, 2))).clear.shape == (0,)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"margin_m": 0.28}, "margin"),
        ({"trajectories": np.zeros((5, 3))}, "shape"),
        ({"trajectories": [[[0, 0]], [[0, 0], [1, 1]]]}, "numbers"),
        ({"times_s": [0]}, "shape"),
        ({"times_s": [1, 0]}, "never fall"),
        ({"times_s": [0, np.nan]}, "never fall"),
        ({"unobserved": np.zeros((3, 3), bool)}, "booleans"),
        ({"clearance_up_to_m": -1}, "zero or more"),
    ],
)
def test_bad_input_is_refused_with_its_cause(options, cause):
    with pytest.raises(vt.VoxtideError, match=cause):
        vt.check_trajectories(street(), **{"trajectories": straight(0, 1), **options})
