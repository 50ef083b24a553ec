import numpy as np
import pytest

from tests.odometry.land import crest, flat, flattened, ground_scan, pose_on, ramp
from voxtide.core.poses import make_pose, transform
from voxtide.odometry.level import Leveller


def level(scans, given):
    leveller = Leveller()
    return np.array([leveller.step(scan, pose, 0) for scan, pose in zip(scans, given, strict=True)])


def layering_m(height, scans, poses, true):
    """Return the most that a scan's ground rises or falls against that of one 10 m earlier."""
    worst_m, back = 0.0, round(10 / (true[1][0, 3] - true[0][0, 3]))
    for i in range(back, len(scans)):
        as_earlier = true[i - back] @ np.linalg.inv(poses[i - back]) @ poses[i]
        x, _, z = transform(as_earlier, scans[i]).T
        worst_m = max(worst_m, np.abs(z - height(x)).mean())
    return worst_m


@pytest.mark.parametrize("keep_tilt", [True, False])
@pytest.mark.parametrize(("height", "step_m"), [(ramp, 5.0), (crest, 5.0), (crest, 0.5)])
def test_h11_a_sloping_road_is_one_surface(height, step_m, keep_tilt):
    true = [pose_on(height, x) for x in np.arange(-10, 60, step_m)]
    scans = [ground_scan(height, pose, seed) for seed, pose in enumerate(true)]
    given = np.array([flattened(pose, keep_tilt) for pose in true])
    poses = level(scans, given)
    assert layering_m(height, scans, given, true) > 0.25
    assert layering_m(height, scans, poses, true) < 0.04
    assert np.array_equal(poses[0], given[0])
    assert np.array_equal(poses[:, :2, 3], given[:, :2, 3])
    assert np.abs(poses[:, 1, 0]).max() < 1e-12  # yaw


def test_a_truck_that_keeps_pace_does_not_hold_the_height_down():
    true = [pose_on(ramp, x) for x in np.arange(-10, 60, 2.0)]
    bed = np.random.default_rng(0).uniform((-10, 2, 1), (10, 5, 1), (2000, 3))
    scans = [ground_scan(ramp, pose, seed) for seed, pose in enumerate(true)]
    given = [flattened(pose, False) for pose in true]
    with_truck = level([np.vstack([scan, bed]) for scan in scans], given)
    assert with_truck[-1, 2, 3] > 2.5
    assert with_truck[:, 2, 3] == pytest.approx(level(scans, given)[:, 2, 3], abs=0.05)


def test_flat_ground_leaves_poses_exactly_as_given():
    given = [make_pose((5e6 + 0.7 * i, 0.02 * i * i, 0), yaw_rad=0.05 * i) for i in range(40)]
    scans = [ground_scan(flat, np.eye(4), seed) for seed in range(40)]
    assert np.array_equal(level(scans, given), given)


def test_miscalibrated_beams_do_not_bend_a_long_road():
    true = [pose_on(crest, x) for x in np.arange(-20, 1200, 4.0)]
    scans = [ground_scan(crest, pose, i, np.radians(0.2)) for i, pose in enumerate(true)]
    poses = level(scans, [flattened(pose, False) for pose in true])
    assert np.degrees(np.abs(poses[50:, 2, :2]).max()) < 1.5
