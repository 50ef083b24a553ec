import numpy as np
import pytest

from voxtide.core.errors import VoxtideError
from voxtide.core.poses import make_pose
from voxtide.jobs.plan.routes import driven_route, given_route
from voxtide.jobs.plan.timing import ages_s, driver_speeds_mps


def along_x(xs):
    return np.array([make_pose((x, 0, 0)) for x in xs]), np.arange(len(xs)) / 10


def circle(laps, count, radius_m=20.0):
    angles = np.linspace(0, 2 * np.pi * laps, count)
    points = radius_m * np.column_stack([np.sin(angles), 1 - np.cos(angles)])
    poses = [make_pose((x, y, 0), yaw_rad=a) for (x, y), a in zip(points, angles, strict=True)]
    return np.array(poses), points


def test_a_standing_ego_looks_ahead_whatever_its_jitter():
    poses, times_s = along_x(np.zeros(200))
    poses[:, :2, 3] = np.random.default_rng(0).normal(0, 0.03, (200, 2))
    route = driven_route(poses, times_s, 50)
    assert all(route(index).tolist() == [[0, 0], [1, 0]] for index in range(200))
    assert driver_speeds_mps(times_s, poses[:, :3, 3])[2:-2].max() < 0.5


def test_the_path_ends_where_the_driver_changes_gear():
    route = driven_route(*along_x([*range(10), *range(10, -1, -1)]), 50)
    assert route(0)[:, 0].tolist() == list(range(11))
    assert route(12)[-1, 0] == -8
    assert route(20)[-1, 0] < 0


def test_frames_out_of_order_give_the_same_path():
    poses, times_s = along_x(range(9))
    order = [0, 1, 5, 3, 4, 2, 6, 7, 8]
    assert driven_route(poses[order], times_s[order], 50)(0)[:, 0].tolist() == list(range(9))
    assert driver_speeds_mps(times_s[order], poses[order, :3, 3]) == pytest.approx(10)


def test_a_long_log_gives_short_paths():
    assert len(driven_route(*along_x(range(6000)), 50)(0)) == 51


def test_late_frames_and_frames_before_a_gap_are_stale():
    assert ages_s(np.array([0, 0.1, 0.3, 0.2, 0.4, 1.4])) == pytest.approx([0, 0, 0, 0.1, 0.9, 0])


def test_a_given_path_is_followed_lap_by_lap_far_from_the_origin():
    poses, points = circle(2, 200)
    poses[:, :2, 3] += 1e7
    route = given_route(poses, points + 1e7, 30, "path")
    for index in (0, 90, 99, 120):
        assert np.hypot(*(route(index) - (0, 20)).T) == pytest.approx(20, abs=0.05)
    assert route(199)[-1, 1] < 2  # straight on, not round again


def test_a_path_in_another_frame_is_refused():
    with pytest.raises(VoxtideError, match="world frame"):
        given_route(along_x([500, 501])[0], np.array([(0.0, 0), (30, 0)]), 50, "path")
