import numpy as np
import pytest

import voxtide as vt
from benchmarks.bag_writer import BagWriter
from tests.readers.bag.scenes import (
    EGO_FROM_LIDAR,
    PERIOD_NS,
    START_NS,
    TIMES_NS,
    WORLD,
    assert_true_to_world,
    ego,
    read_raw,
    seen,
    write_scans,
    write_tf,
)
from voxtide.core.errors import VoxtideError
from voxtide.core.poses import invert, make_pose, transform

EGO_FROM_REAR = make_pose((-1, 0, 0.7), yaw_rad=3.0)


def test_poses_are_interpolated_through_a_chain_and_the_ends_are_left_out(tmp_path):
    half = make_pose((0, 0, 1))
    with BagWriter(tmp_path, "bag") as bag:
        bag.tf(0, "/mast", "lidar", invert(half) @ EGO_FROM_LIDAR, "/robot/tf_static")
        bag.tf(START_NS - 10**10, "base_link", "/mast", half, "/robot/tf")
        for step, time_ns in enumerate(range(START_NS + 10**7, TIMES_NS[-1], 33_000_000)):
            bag.tf(time_ns, "/odom", "base_link", ego(time_ns), "/robot/tf")
            bag.tf(time_ns, "map", "odom", make_pose((step // 4, 0, 0)), "/robot/tf")
            bag.tf(time_ns, "odom", "base_link", make_pose((step, 9, 0)), "/other/tf")
        write_scans(bag, "/robot/points", "/lidar")
    notes = " ".join(assert_true_to_world(bag.path, TIMES_NS[1:-1]).notes)
    assert "world frame is odom" in notes
    assert "1 cloud before the first pose" in notes
    assert "1 cloud after the last pose" in notes
    in_map = vt.open_log(bag.path, world_frame="map", ego_frame="mast")[-1]
    expected = make_pose((2, 0, 0)) @ ego(TIMES_NS[3]) @ half
    np.testing.assert_allclose(in_map.world_from_ego, expected, atol=1e-6)
    with pytest.raises(VoxtideError, match=r"(?s)no frame earth.*--world-frame.*odom"):
        vt.open_log(bag.path, world_frame="earth")


@pytest.mark.parametrize(
    ("steps", "cause"), [([-3, -2, -1, 0, 20, 21], "gap of 2.000 s"), ([50, 51], "clock")]
)
def test_a_gap_in_the_poses_or_another_clock_is_named(tmp_path, steps, cause):
    with BagWriter(tmp_path) as bag:
        write_tf(bag, [START_NS + step * PERIOD_NS for step in steps])
        write_scans(bag, times_ns=[*TIMES_NS, START_NS + 20 * PERIOD_NS])
    with pytest.raises(VoxtideError, match=cause):
        vt.open_log(bag.path)
    assert len(read_raw(bag.path, poses="estimate")) == 6


def test_clouds_are_ordered_by_stamp_once_each_and_by_receipt_without_one(tmp_path):
    with BagWriter(tmp_path) as bag:
        write_tf(bag)
        write_scans(bag, times_ns=[TIMES_NS[i] for i in (1, 0, 4, 4, 2, 3)])
        bag.cloud("/points", 0, "", WORLD[:0])
        for time_ns in TIMES_NS:
            bag.cloud("/unstamped", 0, "lidar", seen(time_ns), received_ns=time_ns)
    assert_true_to_world(bag.path, topic=("points",))
    assert_true_to_world(bag.path, topic=("/unstamped",))


@pytest.mark.parametrize("child", ["base_link", None])
@pytest.mark.parametrize("tied", [True, False])
def test_a_pose_topic_serves_only_if_tf_ties_it_to_the_sensor(tmp_path, child, tied):
    with BagWriter(tmp_path) as bag:
        if tied:
            bag.static("base_link", "lidar", EGO_FROM_LIDAR)
        for time_ns in TIMES_NS:
            bag.pose("/state", time_ns, "odom", ego(time_ns), child)
            bag.pose("/goal_pose", time_ns, "odom", invert(ego(time_ns)))
        write_scans(bag)
    if tied:
        assert_true_to_world(bag.path)
    else:
        log = read_raw(bag.path)
        assert log.pose_source == "missing"
        assert "/state" in " ".join(log.notes)


def test_a_placeholder_transform_is_no_pose(tmp_path):
    with BagWriter(tmp_path) as bag:
        for time_ns in TIMES_NS:
            bag.tf(time_ns, "map", "lidar", make_pose((0, 0, 1.8)))
        write_scans(bag)
    assert read_raw(bag.path).pose_source == "missing"


@pytest.mark.parametrize("frame", ["depth_optical_frame", "depth_camera_link"])
def test_an_optical_frame_gives_an_upright_ego(tmp_path, frame):
    with BagWriter(tmp_path) as bag:
        bag.cloud("/points", START_NS, frame, np.array([[0.2, 0.5, 3.0]]))
    (read,) = read_raw(bag.path)
    np.testing.assert_array_equal(read.world_from_ego, np.eye(4))
    np.testing.assert_allclose(read.sweeps[0].points_world(), [[3, -0.2, -0.5]], atol=1e-6)


@pytest.mark.parametrize("second_topic", ["/rear/points", "/points"])
def test_two_lidars_share_frames_and_maps_stay_out(tmp_path, second_topic):
    with BagWriter(tmp_path) as bag:
        write_tf(bag, [*TIMES_NS, TIMES_NS[-1] + PERIOD_NS])
        bag.static("base_link", "rear", EGO_FROM_REAR)
        write_scans(bag)
        write_scans(bag, second_topic, "rear", EGO_FROM_REAR, [t + 3 * 10**7 for t in TIMES_NS])
        write_scans(bag, "/debug/points", "lidar")
        write_scans(bag, "/accumulated", "odom")
    assert_true_to_world(bag.path, mounts=(EGO_FROM_LIDAR, EGO_FROM_REAR))


@pytest.mark.parametrize("frame", ["lidar", "base_link", "untied"])
def test_copies_of_a_sensor_and_untied_sensors_need_a_choice(tmp_path, frame):
    with BagWriter(tmp_path) as bag:
        write_tf(bag)
        write_scans(bag)
        write_scans(bag, "/points_filtered", frame)
    with pytest.raises(VoxtideError, match=r"(?s)--topic /points .*--topic /points_filtered"):
        vt.open_log(bag.path)
    assert_true_to_world(bag.path, topic=("/points",))


@pytest.mark.parametrize("frame", ["base_link", "odom"])
@pytest.mark.parametrize("lidars", [0, 1, 2])
def test_rays_of_a_moved_cloud_start_at_the_only_lidar_or_reading_stops(tmp_path, frame, lidars):
    road = np.random.default_rng(0).uniform((-20, -20, 0), (20, 20, 0.01), (3000, 3))
    with BagWriter(tmp_path) as bag:
        for name, mount in [("lidar", EGO_FROM_LIDAR), ("lidar_rear", EGO_FROM_REAR)][:lidars]:
            bag.static("base_link", name, mount)
        for time_ns in TIMES_NS:
            bag.tf(time_ns, "odom", "base_link", ego(time_ns))
            points = WORLD if frame == "odom" else seen(time_ns, np.eye(4))
            bag.cloud("/points", time_ns, frame, points if lidars else road)
    if lidars == 1:
        assert_true_to_world(bag.path)
    else:
        with pytest.raises(VoxtideError, match="where its rays start"):
            vt.open_log(bag.path)


def test_a_scan_is_deskewed_unless_it_is_in_a_fixed_frame_or_that_is_turned_off(tmp_path):
    delays_ns = np.linspace(0, PERIOD_NS, len(WORLD)).astype(int)
    skewed = np.array([seen(TIMES_NS[1] + int(delay))[i] for i, delay in enumerate(delays_ns)])
    rows = np.zeros(len(WORLD), [("x", "f4"), ("y", "f4"), ("z", "f4"), ("t", "u4")])
    with BagWriter(tmp_path) as bag:
        write_tf(bag)
        for topic, frame, points in (("/raw", "lidar", skewed), ("/fixed", "odom", WORLD)):
            rows["x"], rows["y"], rows["z"], rows["t"] = *points.T, delays_ns
            bag.cloud(topic, TIMES_NS[1], frame, rows)
    for topic in ("/raw", "/fixed"):
        assert_true_to_world(bag.path, TIMES_NS[1:2], topic=(topic,))
    (sweep,) = vt.open_log(bag.path, deskew=False)[0].sweeps
    np.testing.assert_allclose(sweep.points, skewed, atol=1e-5)


def test_the_body_is_marked(tmp_path, street):
    bonnet = np.random.default_rng(0).uniform((1, -0.6, -0.7), (2, 0.6, -0.6), (400, 3))
    with BagWriter(tmp_path) as bag:
        for step in range(12):
            pose, time_ns = make_pose((step, 0, 0)), START_NS + step * PERIOD_NS
            bag.tf(time_ns, "odom", "lidar", pose)
            points = np.concatenate([bonnet, transform(invert(pose), street[:, :3])])
            bag.cloud("/points", time_ns, "lidar", points)
    on_body = vt.open_log(bag.path)[3].sweeps[0].on_body
    np.testing.assert_array_equal(np.flatnonzero(on_body), np.arange(400))


def test_a_given_body_is_a_box_in_the_ego_frame(tmp_path):
    inside, outside = [3.0, 0.5, 1.0], [3.0, 1.5, 1.0]
    rows = np.column_stack([transform(invert(EGO_FROM_LIDAR), np.array([inside, outside])), [0, 0]])
    with BagWriter(tmp_path, "bag") as bag:
        write_tf(bag)
        for time_ns in TIMES_NS:
            bag.cloud("/points", time_ns, "lidar", rows)
    log = vt.open_log(bag.path, body_m=(-1, -1, 0.2, 3.7, 1, 2))
    assert all(frame.sweeps[0].on_body.tolist() == [True, False] for frame in log)
    with pytest.raises(VoxtideError, match="least x, y and z"):
        vt.open_log(bag.path, body_m=(3.7, 1, 2, -1, -1, 0.2))
