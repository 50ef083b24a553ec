import shutil

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from voxtide import VoxtideError
from voxtide.core.poses import invert, transform
from voxtide.kernels.deskew import deskew
from voxtide.readers import default_grid, open_log
from voxtide.readers.kitti_rig import on_car

START_NS = 1_317_042_272_000_000_001  # 2011-09-26 13:04:32.000000001
TRACKLETS = """<boost_serialization><tracklets><count>1</count><item>
<objectType>Car</objectType><h>2</h><w>1.5</w><l>4</l><first_frame>1</first_frame>
<poses><item><tx>10</tx><ty>1</ty><tz>-1.7</tz><rz>0</rz></item></poses>
</item></tracklets></boost_serialization>"""


@pytest.fixture
def made(tmp_path, street):
    """Three frames going east at 10 m/s on the equator, with the LiDAR 1 m ahead of the IMU."""
    drive = tmp_path / "drive"
    (tmp_path / "calib_imu_to_velo.txt").write_text(
        "calib_time: 25-May-2012 16:47:16\nR: 1 0 0 0 1 0 0 0 1\nT: -1 0 0\n"
    )
    for name in ("oxts", "velodyne_points"):
        (drive / name / "data").mkdir(parents=True)
        stamps = [f"2011-09-26 13:04:32.{i}00000001\n" for i in range(5)]
        (drive / name / "timestamps.txt").write_text("".join(stamps))
    street[:4, :3] = [[0, 0, 0], [np.nan] * 3, [0, 10, 0], [2, 0, -0.8]]
    for number in range(3):
        record = np.zeros((1, 30))
        record[0, [1, 8]] = np.degrees(number / 6378137), 10
        np.savetxt(drive / f"oxts/data/{number:010d}.txt", record)
        street.tofile(drive / f"velodyne_points/data/{number:010d}.bin")
    return drive


def blank_line(path, index):
    lines = path.read_text().split("\n")
    lines[index] = ""
    path.write_text("\n".join(lines))


def test_hand_made_drive_has_the_hand_computed_frame(made):
    (made / "tracklet_labels.xml").write_text(TRACKLETS)
    log = open_log(made)
    frame, (sweep,), (box,) = log[1], log[1].sweeps, log[1].boxes
    assert (len(log), frame.timestamp_ns, log[0].boxes) == (3, START_NS + 100_000_000, ())
    np.testing.assert_allclose(frame.world_from_ego[:3, 3], (1, 0, 0), atol=1e-8)
    np.testing.assert_allclose(sweep.origin_world(), (2, 0, 0), atol=1e-8)
    np.testing.assert_allclose(box.world_from_box[:3, 3], (12, 1, -0.7), atol=1e-8)
    assert (box.size_m, box.category) == ((4, 1.5, 2), "Car")
    # The left-hand point fired a quarter turn early, 0.259 m back down the road.
    expected = [[0, 0, 0], [np.nan] * 3, [-0.259, 10, 0]]
    np.testing.assert_allclose(sweep.points[:3], expected, atol=1e-4)
    assert np.flatnonzero(sweep.on_body).tolist() == [3]
    assert open_log(made, deskew=False)[1].sweeps[0].points[2].tolist() == [0, 10, 0]


def test_scans_pair_by_number_across_a_lost_scan_and_blank_times(made):
    (made / "velodyne_points/data/0000000001.bin").unlink()
    blank_line(made / "velodyne_points/timestamps.txt", 1)
    blank_line(made / "oxts/timestamps.txt", 0)
    log = open_log(made)
    assert [frame.timestamp_ns - START_NS for frame in log] == [0, 200_000_000]
    assert log[1].world_from_ego[0, 3] == pytest.approx(2)


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("oxts/data/0000000001.txt", None, r"0000000001\.txt is missing"),
        ("oxts/data/0000000000.txt", lambda text: text[:100], "30 numbers"),
        ("../calib_imu_to_velo.txt", None, r"calib_imu_to_velo\.txt is not in"),
        ("../calib_imu_to_velo.txt", lambda text: text.replace("R: 1", "R: 2"), "not a rotation"),
        ("oxts/timestamps.txt", lambda text: "\n" + text, "disagree"),
        ("oxts/timestamps.txt", lambda text: text.replace("32.1", "32.0"), "line 2.*not after"),
        ("oxts/timestamps.txt", lambda text: text.replace("-09-", "-19-"), "line 1.*not a time"),
    ],
)
def test_broken_drive_names_the_cause(made, name, edit, message):
    if edit is None:
        (made / name).unlink()
    else:
        (made / name).write_text(edit((made / name).read_text()))
    with pytest.raises(VoxtideError, match=message):
        open_log(made)


@pytest.mark.parametrize(
    "text", [TRACKLETS[:-9], '<!DOCTYPE a [<!ENTITY b "c">]>' + TRACKLETS.replace("Car", "&b;")]
)
def test_cut_xml_and_entities_are_refused(made, text):
    (made / "tracklet_labels.xml").write_text(text)
    with pytest.raises(VoxtideError, match=r"tracklet_labels\.xml is not plain XML"):
        open_log(made)


def test_deskew_matches_the_exact_motion():
    points = np.random.default_rng(0).uniform(-50, 50, (500, 3)).astype(np.float32)
    velocity, spin = np.array([20, 1, -0.5]), np.array([0.1, -0.1, 0.7])
    fired_s = -0.02 - 0.1 * np.arctan2(points[:, 1], points[:, 0]) / (2 * np.pi)
    steps = [Rotation.from_rotvec(np.outer(fired_s * (k + 0.5) / 50, spin)) for k in range(50)]
    driven_m = np.mean([step.apply(velocity) for step in steps], axis=0) * fired_s[:, None]
    exact = Rotation.from_rotvec(np.outer(fired_s, spin)).apply(points) + driven_m
    deskew(points, velocity, spin, -0.02, 0.1)
    assert np.abs(points - exact).max() < 3e-3


@pytest.mark.parametrize(("number", "firsts"), [("0001", (0, 1)), ("0005", range(0, 39, 4))])
def test_deskew_makes_real_scans_agree_and_the_opposite_sign_does_harm(data, number, firsts):
    drive = data(f"kitti-raw/2011_09_26/2011_09_26_drive_{number}_sync")
    raw, fixed = open_log(drive, deskew=False), open_log(drive)

    def cloud(index, sign):
        sweep = raw[index].sweeps[0]
        points = sweep.points + sign * (fixed[index].sweeps[0].points - sweep.points)
        upright = (sweep.points[:, 2] > -1.2) & ~sweep.on_body
        return transform(sweep.world_from_sensor, points[upright])

    def gap_m(sign):
        pairs = [(cloud(i, sign), cloud(i + 1, sign)) for i in firsts]
        return np.mean([np.median(KDTree(a).query(b[::20])[0]) for a, b in pairs])

    assert gap_m(1) < gap_m(0) < gap_m(-1)


def test_real_drive_agrees_with_pykitti(drive):
    utils = pytest.importorskip("pykitti.utils")
    records = utils.load_oxts_packets_and_poses(sorted(drive.glob("oxts/data/*.txt")))
    calibration = utils.read_calib_file(drive.parent / "calib_imu_to_velo.txt")
    lidar_from_imu = utils.transform_from_rot_trans(calibration["R"], calibration["T"])
    scans = utils.yield_velo_scans(sorted(drive.glob("velodyne_points/data/*.bin")))
    for frame, record, scan in zip(open_log(drive, deskew=False), records, scans, strict=True):
        np.testing.assert_allclose(frame.world_from_ego, record.T_w_imu, atol=1e-6)
        pose = record.T_w_imu @ np.linalg.inv(lidar_from_imu)
        expected = scan[:, :3] @ pose[:3, :3].T + pose[:3, 3]
        assert np.abs(frame.sweeps[0].points_world() - expected).max() < 1e-6


def test_real_camera_projects_as_the_calibration_says(drive):
    def matrix(name, key, columns):
        lines = (drive.parent / f"calib_{name}.txt").read_text().splitlines()
        (numbers,) = (line.split()[1:] for line in lines if line.startswith(f"{key}:"))
        return np.array(numbers, float).reshape(3, columns)

    point = np.array([12.0, 2.0, -1.0])
    cam0 = matrix("velo_to_cam", "R", 3) @ point + matrix("velo_to_cam", "T", 1)[:, 0]
    rectified = np.append(matrix("cam_to_cam", "R_rect_00", 3) @ cam0, 1)
    frame = open_log(drive)[7]
    assert [camera.name for camera in frame.cameras] == ["image_02", "image_03"]
    for camera in frame.cameras:
        camera_from_lidar = invert(camera.world_from_camera) @ frame.sweeps[0].world_from_sensor
        expected = matrix("cam_to_cam", f"P_rect_{camera.name[-2:]}", 4) @ rectified
        np.testing.assert_allclose(
            camera.intrinsics @ transform(camera_from_lidar, point), expected
        )
        assert camera.image().shape == (375, 1242, 3)


def test_real_boxes_hold_returns(drive):
    frame = open_log(drive)[0]
    assert {box.category for box in frame.boxes} == {"Van", "Cyclist", "Pedestrian"}
    for box in frame.boxes:
        local = transform(invert(box.world_from_box), frame.sweeps[0].points_world())
        assert (np.abs(local) < np.divide(box.size_m, 2)).all(axis=1).sum() > 30


def test_real_drive_with_missing_images_and_long_timestamp_files_opens(data, tmp_path):
    root = data("kitti-raw")
    with pytest.raises(VoxtideError, match=r"(?s)2 logs.*0001_sync.*0005_sync"):
        open_log(root)
    shutil.copytree(root, tmp_path / "one", ignore=shutil.ignore_patterns("*0005_sync"))
    log = open_log(tmp_path / "one")
    assert [len(frame.cameras) for frame in log] == [1, 0, 0]
    assert default_grid(log).lower_m[2] == -1.93


def test_real_returns_around_the_car_are_the_body_and_the_road_is_not(drive):
    for frame in open_log(drive, deskew=False):
        (x, y, z), on_body = frame.sweeps[0].points.T, frame.sweeps[0].on_body
        np.testing.assert_array_equal(on_body, (abs(x) < 3) & (abs(y) < 1.8) & (z > -1.4))
        assert on_body.any()


def test_close_neighbour_is_not_the_car():
    side = np.random.default_rng(0).uniform((-3, -1.32, -1.7), (3, -1.3, 0), (10_000, 3))
    assert not on_car(side.astype(np.float32)).any()
