from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from tests.odometry.land import Listed, flat, flattened, frames_of, ground_scan, pose_on, ramp
from tests.sim.steady import steady_drive
from voxtide import open_log
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Box, Camera
from voxtide.core.poses import invert, make_pose, transform
from voxtide.readers import poses_text
from voxtide.readers.pose_choice import with_poses


@pytest.fixture(scope="module")
def drive_by():
    sweeps = [frame.sweeps[0] for frame in steady_drive(16)[::2]]  # 1 m a frame
    return [s.points[::5] for s in sweeps], np.array([s.world_from_sensor for s in sweeps])


def poseless(scans):
    return with_poses(Listed(frames_of(scans, [np.eye(4)] * len(scans)), "missing"), "auto")


def poses_of(log):
    return np.array([frame.world_from_ego for frame in log])


def worst_m(poses, true):
    return np.abs(invert(poses[0]) @ poses - invert(true[0]) @ true)[:, :3, 3].max()


def on_ramp(pose_source):
    true = [pose_on(ramp, x) for x in np.arange(0, 48, 2.0)]
    scans = [ground_scan(ramp, pose, seed) for seed, pose in enumerate(true)]
    return Listed(frames_of(scans, [flattened(pose, True) for pose in true]), pose_source), true


@pytest.mark.parametrize("scale", [1.0, 0.1])
def test_a_tilted_sensor_at_speed_gets_its_poses_in_a_level_world(drive_by, scale):
    mount = make_pose(roll_rad=0.1, pitch_rad=0.25)
    log = poseless([transform(invert(mount), scan * scale) for scan in drive_by[0]])
    poses = poses_of(log)
    assert log.pose_source == "estimated"
    assert "KISS-ICP" in log.notes[-1]
    assert np.abs(poses[:, :3, 3] / scale - np.outer(range(8), (1, 0, 0))).max() < 0.15


def test_invalid_points_and_an_empty_scan_do_not_lose_the_track(drive_by):
    junk = [(np.nan, 0, 0), (np.inf, 1, 1), (1e30, 0, 0), *[(0, 0, 0)] * 500]
    scans = [np.vstack([scan, junk]) for scan in drive_by[0]]
    scans[4] = np.empty((0, 3))
    assert worst_m(poses_of(poseless(scans)), drive_by[1]) < 0.1


def test_the_body_of_a_log_with_no_poses_is_marked_from_the_first_frame(drive_by):
    bonnet = np.random.default_rng(0).uniform((1, -0.7, -0.8), (2.2, 0.7, -0.75), (600, 3))
    for frame in poseless([np.vstack([bonnet, scan]) for scan in drive_by[0]]):
        assert frame.sweeps[0].on_body[:600].all()
        assert not frame.sweeps[0].on_body[600:].any()


def test_a_scan_from_elsewhere_is_an_error_from_its_frame_on(drive_by):
    elsewhere = np.random.default_rng(0).uniform((-40, -40, -2), (40, 40, 6), (20000, 3))
    log = poseless([*drive_by[0][:3], elsewhere, drive_by[0][4]])
    assert log[2].world_from_ego[0, 3] == pytest.approx(2, abs=0.1)
    with pytest.raises(VoxtideError, match="pose of frame 3 cannot be estimated"):
        log[4]


def test_bare_ground_is_an_error_and_not_a_standstill():
    with pytest.raises(VoxtideError, match="flat ground"):
        poseless([ground_scan(flat, np.eye(4), seed) for seed in range(2)])[1]


def test_threads_and_order_change_no_byte_and_no_scan_is_read_twice(drive_by):
    source = Listed(frames_of(*drive_by))
    log = with_poses(source, "estimate")
    assert sum(source.reads) == 0
    in_order = poses_of(log)
    assert poses_text(log)
    assert source.reads == [1] * 8
    with ThreadPoolExecutor(4) as pool:
        shuffled = pool.map(with_poses(source, "estimate").__getitem__, range(7, -1, -1))
    assert poses_of(shuffled)[::-1].tobytes() == in_order.tobytes()


def test_saved_poses_read_back_exactly(drive_by, write_folder):
    log = poseless(drive_by[0][:3])
    folder = write_folder([np.pad(scan, ((0, 0), (0, 1))) for scan in drive_by[0][:3]], [])
    (folder / "poses.txt").write_text(poses_text(log))
    assert np.array_equal(poses_of(open_log(folder)), poses_of(log))


def test_refining_removes_noise_from_rounded_poses_far_from_the_origin(drive_by):
    true = make_pose((5e5, 5e6, 0), yaw_rad=0.7) @ drive_by[1]
    noise = np.random.default_rng(0).normal(0, 0.15, (7, 4))
    noisy = [np.eye(4), *(make_pose(row[:3], yaw_rad=row[3] / 10) for row in noise)]
    given = (true @ noisy).round(4)
    poses = poses_of(with_poses(Listed(frames_of(drive_by[0], given)), "refine"))
    assert np.array_equal(poses[0], given[0])
    assert worst_m(poses, true) < 0.06 < 0.2 < worst_m(given, true)


def test_one_frame_needs_no_poses_and_more_cannot_be_refined_without(drive_by):
    frames = frames_of(*drive_by)
    single = Listed(frames[:1], "missing")
    assert with_poses(single, "auto") is single
    with pytest.raises(VoxtideError, match="has no poses"):
        with_poses(Listed(frames, "missing"), "refine")


@pytest.mark.parametrize("pose_source", ["planar", "given"])
def test_h11_planar_poses_on_a_slope_are_levelled_unless_told_otherwise(pose_source):
    source, true = on_ramp(pose_source)
    log = with_poses(source, "auto")
    assert log.pose_source == "levelled"
    assert log[-1].world_from_ego[2, 3] == pytest.approx(true[-1][2, 3], abs=0.1)
    assert with_poses(source, "given") is source


def test_a_flat_log_and_one_whose_scans_contradict_its_poses_are_left_alone(drive_by):
    tilted = transform(make_pose(pitch_rad=0.03), drive_by[0][0])
    for scans in (drive_by[0], [tilted] * 8):
        source = Listed(frames_of(scans, drive_by[1]))
        assert with_poses(source, "auto") is source


def test_cameras_and_boxes_move_with_the_ego_and_a_bad_frame_spoils_only_itself():
    source, _ = on_ramp("planar")
    offset, last = make_pose((5, 1, 1), yaw_rad=1), source.frames[-1]
    placed = last.world_from_ego @ offset
    camera, box = Camera("front", placed, np.eye(3), 0, list), Box(placed, (1, 1, 1), "car", "a")
    source.frames[-1] = replace(last, cameras=(camera,), boxes=(box,))
    source.frames[5] = VoxtideError("cut short")
    log = with_poses(source, "auto")
    frame = log[-1]
    assert frame.world_from_ego[2, 3] > 1
    assert frame.cameras[0].world_from_camera == pytest.approx(frame.world_from_ego @ offset)
    assert frame.boxes[0].world_from_box == pytest.approx(frame.world_from_ego @ offset)
    with pytest.raises(VoxtideError, match="cut short"):
        log[5]


def test_a_real_drive_that_starts_at_full_speed_keeps_its_first_poses(data):
    path = data("kitti-raw/2011_09_26/2011_09_26_drive_0001_sync")
    assert worst_m(poses_of(open_log(path, poses="estimate")), poses_of(open_log(path))) < 0.05


def test_the_track_is_found_again_after_turning_back_over_bare_ground(drive_by):
    scans, true = drive_by
    bare = scans[2][scans[2][:, 2] < -1.7]
    log = poseless([*scans[:3], *[bare] * 6, scans[1], scans[0]])
    assert worst_m(poses_of(log)[[0, -2, -1]], true[[0, 1, 0]]) < 0.1
