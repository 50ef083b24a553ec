from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from voxtide import VoxtideError
from voxtide.core.options import ReadOptions
from voxtide.core.poses import make_pose
from voxtide.readers import default_grid, open_log
from voxtide.readers.folder import FolderLog
from voxtide.readers.search import find_logs

POSES = [make_pose((i, 2, 3), yaw_rad=0.3 * i, roll_rad=0.1) for i in range(3)]
IDENTITY = "1 0 0 0 0 1 0 0 0 0 1 0\n"


@pytest.fixture
def folder(write_folder, street):
    return write_folder([street] * 3, POSES)


def poses_of(path):
    return [frame.world_from_ego for frame in open_log(path)]


def times_of(path):
    return [frame.timestamp_ns for frame in open_log(path)]


@pytest.mark.parametrize("subfolder", ["", "scans", "velodyne"])
def test_scans_come_in_natural_order_at_ten_hertz(write_folder, street, subfolder):
    path = write_folder([street[: 100 + i] for i in range(12)], POSES * 4, subfolder=subfolder)
    assert [len(f.sweeps[0].points) for f in open_log(str(path))] == list(range(100, 112))
    assert times_of(path) == [i * 100_000_000 for i in range(12)]


def test_scans_named_by_their_time_come_in_time_order(write_folder, street):
    path = write_folder([street[: 100 + i] for i in range(3)], POSES)
    for index, name in enumerate(["9.25", "9.5", "10"]):
        (path / f"{index}.bin").rename(path / f"{name}.bin")
    assert [len(f.sweeps[0].points) for f in open_log(path)] == [100, 101, 102]


def test_letter_case_and_hidden_files_do_not_matter(folder):
    (folder / "poses.txt").rename(folder / "Poses.TXT")
    (folder / "1.bin").rename(folder / "1.BIN")
    (folder / "._1.bin").write_bytes(b"x")
    (folder / "TIMES.txt").write_text("5\n6\n7.5\n")
    assert times_of(folder) == [5_000_000_000, 6_000_000_000, 7_500_000_000]


@pytest.mark.parametrize(
    ("header", "order"),
    [
        ("", range(8)),
        ("# timestamp tx ty tz qx qy qz qw", range(8)),
        ("t,x,y,z,qw,qx,qy,qz", [0, 1, 2, 3, 7, 4, 5, 6]),
        ("qx qy qz qw X Y Z time", [4, 5, 6, 7, 1, 2, 3, 0]),
    ],
)
def test_tum_poses_give_the_same_transforms_and_their_times(folder, header, order):
    rows = [
        [i / 4, *pose[:3, 3], *Rotation.from_matrix(pose[:3, :3]).as_quat() * 1.01]
        for i, pose in enumerate(POSES)
    ]
    np.savetxt(folder / "poses.txt", np.array(rows)[:, order], header=header, comments="")
    np.testing.assert_allclose(poses_of(folder), POSES, atol=1e-12)
    assert times_of(folder) == [0, 250_000_000, 500_000_000]


def test_sixteen_numbers_are_a_pose(folder):
    np.savetxt(folder / "poses.txt", np.reshape(POSES, (3, 16)))
    np.testing.assert_array_equal(poses_of(folder), POSES)


def test_utm_sized_poses_stay_exact(write_folder, street):
    offset_m = np.array([11_724_271.102612, 5_123_267.823220, 18.5])
    near = open_log(write_folder([street] * 3, POSES, "near"))
    far = open_log(write_folder([street] * 3, make_pose(offset_m) @ POSES, "far"))
    moved_m = far[2].sweeps[0].points_world() - near[2].sweeps[0].points_world()
    assert np.abs(moved_m - offset_m).max() < 1e-8


def test_every_row_is_kept_and_an_empty_scan_is_an_empty_sweep(write_folder, street):
    street[:3, :3] = [[np.nan] * 3, [0, 0, 0], [1e30, np.inf, 0]]
    log = open_log(write_folder([street, street[:0], street, street], [*POSES, make_pose()]))
    np.testing.assert_array_equal(log[0].sweeps[0].points, street[:, :3])
    assert log[1].sweeps[0].points_world().shape == (0, 3)


def test_tiny_scan_takes_the_width_of_its_log(write_folder, street):
    wide = np.column_stack([street, np.arange(len(street)) % 32])
    log = open_log(write_folder([wide, wide[:4], wide], POSES))
    np.testing.assert_array_equal(log[1].sweeps[0].points, street[:4, :3])


def test_truncated_scan_fails_only_its_own_frame(folder, street):
    (folder / "2.bin").write_bytes(street.tobytes()[:-6])
    log = open_log(folder)
    assert len(log[0].sweeps[0].points) == len(street)
    with pytest.raises(VoxtideError, match=r"2\.bin is truncated"):
        log[2]


def test_threads_read_the_same_frames(folder, street):
    with ThreadPoolExecutor(6) as pool:
        frames = list(pool.map(open_log(folder).__getitem__, [0, 1, 2] * 4))
    np.testing.assert_array_equal([frame.world_from_ego for frame in frames], POSES * 4)
    assert all(np.array_equal(frame.sweeps[0].points, street[:, :3]) for frame in frames)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("poses.txt", IDENTITY * 2, r"poses\.txt has 2 poses.* 3 scans"),
        ("poses.txt", IDENTITY * 4, "4 poses"),
        ("poses.txt", IDENTITY * 2 + "\n2" + IDENTITY[1:], r"poses\.txt, line 4 is not a rotation"),
        ("poses.txt", "-" + IDENTITY * 3, "line 1 is not a rotation"),
        ("poses.txt", "1 2 3\n" * 3, "line 1 has 3 numbers"),
        ("poses.txt", "0 1 2 3 0 0 0 0\n" * 3, "line 1: the quaternion has length 0"),
        ("times.txt", "0\n1\n", r"times\.txt has 2 times"),
        ("times.txt", "0\n2\n1\n", r"times\.txt, line 3: the time 1 is not after 2"),
        ("times.txt", "0,0\n0,1\n0,2\n", "decimal point"),
        ("times.txt", "0\n50\n100\n", "could be in s or ms.*time_ms"),
        ("poses.txt", "0 " + IDENTITY + "1 " + IDENTITY, "numbers its 2 poses.*3 scans"),
        ("poses.txt", "x y z roll pitch yaw\n" + "0 0 0 0 0 1\n" * 3, "radians or degrees"),
        ("poses.txt", "x y z q0 q1 q2 q3\n" + "0 0 0 1 0 0 0\n" * 3, "first or last"),
        ("poses.txt", "x,x,y,z,yaw_rad\n" + "0,0,0,0,0\n" * 3, "could both be x"),
        ("poses.txt", "x[ft],y,z,yaw_rad\n" + "0,0,0,0\n" * 3, r"x\[ft\]' is not in m"),
        ("poses.txt", f"0.bin {IDENTITY}2.bin {IDENTITY}", r"no pose named after .*1\.bin"),
    ],
)
def test_bad_file_is_named_with_its_line(folder, name, text, message):
    (folder / name).write_text(text)
    with pytest.raises(VoxtideError, match=message):
        open_log(folder)


def test_root_opens_its_only_log_and_lists_several(tmp_path, write_folder, street):
    write_folder([street] * 3, POSES, "day/a", "scans")
    (tmp_path / "firmware.bin").write_bytes(b"stray")
    assert open_log(tmp_path).name == "a"
    write_folder([street] * 3, POSES, "day/b")
    with pytest.raises(VoxtideError, match=r"2 logs.*\n.*a\n.*b"):
        open_log(tmp_path)


def test_path_that_is_no_log_says_what_was_looked_for(tmp_path):
    with pytest.raises(VoxtideError, match=r"(?s)not a log.*oxts.*calib\.txt.*poses\.txt"):
        open_log(tmp_path)
    with pytest.raises(VoxtideError, match="does not exist"):
        open_log(tmp_path / "typo")


def test_scans_in_two_places_and_two_pose_files_are_named(folder):
    (folder / "more").mkdir()
    (folder / "more" / "0.bin").touch()
    with pytest.raises(VoxtideError, match="several places"):
        open_log(folder)
    (folder / "more" / "0.bin").unlink()
    (folder / "poses.txt").rename(folder / "odometry.txt")
    (folder / "slam.tum").touch()
    with pytest.raises(VoxtideError, match=r"(?s)several files of poses.*odometry.*slam"):
        open_log(folder)


def test_default_grid_puts_the_road_a_metre_above_its_floor(write_folder, street):
    log = open_log(write_folder([street[:0], street * np.nan, street], POSES))
    grid = default_grid(log)
    assert (grid.lower_m, grid.shape) == ((-40, -40, -2.7), (200, 200, 16))
    assert default_grid(log, 0.2, 10, 4).shape == (100, 100, 20)


def test_default_grid_is_centred_on_the_ego_where_there_is_no_road(write_folder, street):
    assert default_grid(open_log(write_folder([street[:0]] * 3, POSES))).lower_m[2] == -3.2


EPOCH_NS = 1_700_000_000_000_000_000
ROS = "field.pose.pose"


def pose_lines(form):
    lines = []
    for i, pose in enumerate(POSES):
        turn = Rotation.from_matrix(pose[:3, :3])
        parts = {
            "p": pose[:3, 3],
            "mm": pose[:3, 3] * 1000,
            "xyzw": turn.as_quat(),
            "wxyz": np.roll(turn.as_quat(), 1),
            "deg": turn.as_euler("xyz", degrees=True),
            "m": pose[:3].ravel(),
            "r": pose[:3, :3].ravel(),
        }
        text = {key: ",".join(map(repr, value.tolist())) for key, value in parts.items()}
        lines.append(form.format(i=i, ns=EPOCH_NS + i * 10**8, **text))
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("header", "form", "start_ns"),
    [
        ("", "{p},{xyzw}", 0),
        ("", "{i},{m}", 0),
        ("", "{i},{p},{xyzw}", 0),
        ("", "scans/00{i}.bin,{m},0,0,0,1", 0),
        ("", "{m}\n", 0),
        ("", "{ns},{m}", EPOCH_NS),
        ("", "1700000000{i}00,{p},{xyzw}", EPOCH_NS),
        ("", "1700000000{i}00000,{p},{xyzw}", EPOCH_NS),
        ("", "2023-11-14 22:13:20.{i},{p},{xyzw}", EPOCH_NS),
        ("time_ms,x,y,z,w,x,y,z", "{i}00,{p},{wxyz}", 0),
        ("Roll (deg),Pitch (deg),Yaw (deg),note,X_mm,Y_mm,Z_mm", '{deg},"a, b",{mm}', 0),
        ("r11,r12,r13,r21,r22,r23,r31,r32,r33,tx,ty,tz", "{r},{p}", 0),
        ("sec,nanosec,x,y,z,qx,qy,qz,qw", "1700000000,{i}00000000,{p},{xyzw}", EPOCH_NS),
        (
            "#timestamp [ns], p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], q_RS_w [], q_RS_x [], "
            "q_RS_y [], q_RS_z [], v_RS_R_x [m s^-1]",
            "{ns},{p},{wxyz},7",
            EPOCH_NS,
        ),
        (
            "%time,field.header.stamp,field.header.frame_id,field.child_frame_id,"
            + "".join(f"{ROS}.position.{a}," for a in "xyz")
            + "".join(f"{ROS}.orientation.{a}," for a in "xyzw")
            + "field.twist.twist.linear.x",
            "{i},{ns},odom,,{p},{xyzw},7",
            EPOCH_NS,
        ),
    ],
)
def test_pose_files_of_every_form_give_the_same_log(folder, header, form, start_ns):
    (folder / "poses.txt").unlink()
    (folder / "Trajectory.csv").write_text(f"{header}\n{pose_lines(form)}")
    np.testing.assert_allclose(poses_of(folder), POSES, atol=1e-12)
    assert times_of(folder) == [start_ns + i * 10**8 for i in range(3)]


def test_one_matrix_file_for_each_scan_or_all_in_one(folder):
    np.savetxt(folder / "poses.txt", np.concatenate(POSES))
    np.testing.assert_array_equal(poses_of(folder), POSES)
    (folder / "poses.txt").unlink()
    (folder / "poses").mkdir()
    for index, pose in enumerate([*POSES, np.eye(4)]):
        np.savetxt(folder / "poses" / f"pose_{index:04}.txt", pose)
    np.testing.assert_array_equal(poses_of(folder), POSES)


def write_turning(folder, times_s):
    """Write TUM poses at 10 m/s along x and 1 rad/s."""
    rows = [(1.7e9 + t, 10 * t, 0, 0, 0, 0, np.sin(t / 2), np.cos(t / 2)) for t in times_s]
    np.savetxt(folder / "poses.txt", rows, "%.6f %g %g %g %g %g %.12f %.12f")


@pytest.mark.parametrize(
    "name", ["1700000000.{}13", "1700000000{}13000000", "top_2023-11-14-22-13-20-{}13", None]
)
def test_h7_poses_at_another_rate_are_interpolated_at_the_scans_times(folder, name):
    write_turning(folder, np.arange(20) * 0.04)
    if name is None:
        (folder / "times.txt").write_text("".join(f"1700000000.{i}13\n" for i in range(3)))
    for index in range(3 if name else 0):
        (folder / f"{index}.bin").rename(folder / f"{name.format(index)}.bin")
    wanted = [make_pose((10 * t, 0, 0), yaw_rad=t) for t in (0.013, 0.113, 0.213)]
    np.testing.assert_allclose(poses_of(folder), wanted, atol=1e-9)


def test_h7_gap_and_uncovered_times_are_named(folder):
    (folder / "times.txt").write_text("1700000000\n1700000000.5\n1700000001")
    write_turning(folder, [0, 0.1, 0.2, 0.9, 1.0])
    with pytest.raises(VoxtideError, match=r"poses\.txt has a gap of 0\.700 s"):
        open_log(folder)
    write_turning(folder, np.arange(30, 50) / 10)
    with pytest.raises(VoxtideError, match="before the first"):
        open_log(folder)
    write_turning(folder, np.arange(1, 20) / 10)
    assert len(log := open_log(folder)) == 2
    assert "0.bin" in log.notes[0]


def test_labels_and_a_stray_map_are_not_scans(folder):
    (folder / "labels").mkdir()
    (folder / "ids").mkdir()
    for index in range(3):
        np.zeros(6000, np.uint32).tofile(folder / "labels" / f"{index}.bin")
        np.zeros(6000, np.uint32).tofile(folder / f"{index}_label.bin")
        np.save(folder / "ids" / f"{index}.npy", np.zeros(6000, np.uint8))
    for name in ("map.pcd", "map_0.05.ply", "result.bin"):
        (folder / name).touch()
    np.testing.assert_array_equal(poses_of(folder), POSES)


def test_saved_map_is_not_taken_for_a_log(folder):
    (folder / "out" / "frames").mkdir(parents=True)
    (folder / "poses.txt").rename(folder / "out" / "poses.txt")
    (folder / "out" / "meta.json").write_text("{}")
    np.savez(folder / "out" / "frames" / "000000.npz", state=np.zeros((2, 2, 2)))
    assert [source.address for source in find_logs(folder, ReadOptions())] == [str(folder)]


def test_scans_subfolder_opens_with_the_poses_above_it(write_folder, street):
    path = write_folder([street] * 3, POSES, subfolder="scans")
    np.testing.assert_array_equal(poses_of(path / "scans"), POSES)


def test_no_poses_are_declared_missing_and_one_scan_is_a_log(folder, street):
    np.testing.assert_array_equal(open_log(folder / "1.bin")[0].sweeps[0].points, street[:, :3])
    (folder / "poses.txt").unlink()
    log = FolderLog(folder, ReadOptions())
    assert (log.pose_source, len(log)) == ("missing", 3)
    np.testing.assert_array_equal(log[2].world_from_ego, np.eye(4))


def test_scans_in_utm_coordinates_come_back_to_the_sensor(write_folder, street):
    poses = make_pose((5e5, 5e6, 30)) @ POSES
    path = write_folder([], poses)
    for index, pose in enumerate(poses):
        np.save(path / f"{index}.npy", street[:, :3] @ pose[:3, :3].T + pose[:3, 3])
    np.testing.assert_allclose(open_log(path)[2].sweeps[0].points, street[:, :3], atol=1e-5)
    with pytest.raises(VoxtideError, match="world frame"):
        open_log(path / "0.npy")[0]


def test_h4_timed_points_are_deskewed_unless_the_rig_or_an_option_says_not(write_folder):
    path = write_folder([], [make_pose((i, 0, 0)) for i in range(3)])
    rows = np.zeros(2000, [(name, "f4") for name in ("x", "y", "z", "time")])
    rows["time"] = np.linspace(0, 0.1, 2000)
    rows["x"], rows["y"] = 20 - 10 * rows["time"], np.linspace(-9, 9, 2000)  # a wall, at 10 m/s
    for index in range(3):
        np.save(path / f"{index}.npy", rows)
    np.testing.assert_allclose(open_log(path)[1].sweeps[0].points[:, 0], 20, atol=1e-3)
    np.testing.assert_array_equal(open_log(path, deskew=False)[1].sweeps[0].points[:, 0], rows["x"])
    (path / "rig.toml").write_text("[[lidar]]\ndeskewed = true")
    np.testing.assert_array_equal(open_log(path)[1].sweeps[0].points[:, 0], rows["x"])


def test_real_folders_open_as_they_lie(data):
    indoor, utm = open_log(data("indoor")), open_log(data("utm-log"))
    assert (len(indoor), len(utm)) == (12, 3)
    np.testing.assert_array_equal(
        indoor[10].world_from_ego, np.loadtxt(data("indoor/poses/10.txt"))
    )
    assert utm[1].timestamp_ns == 1_635_265_289_568_000_000
    assert utm[1].world_from_ego[0, 3] == 11724271.102709329
    assert len(utm[0].sweeps[0].points) == 80787
