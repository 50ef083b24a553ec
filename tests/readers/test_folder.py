from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from voxtide import VoxtideError
from voxtide.core.poses import make_pose
from voxtide.readers import default_grid, open_log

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
        ("poses.txt", IDENTITY * 2, r"poses\.txt has 2 poses \(lines 1 to 2\).* 3 scans"),
        ("poses.txt", IDENTITY * 4, "4 poses"),
        ("poses.txt", IDENTITY * 2 + "\n2" + IDENTITY[1:], r"poses\.txt, line 4 is not a rotation"),
        ("poses.txt", "-" + IDENTITY * 3, "line 1 is not a rotation"),
        ("poses.txt", "1 2 3\n" * 3, "line 1 has 3 numbers"),
        ("poses.txt", "0 1 2 3 0 0 0 0\n" * 3, "line 1: the quaternion has length 0"),
        ("times.txt", "0\n1\n", r"times\.txt has 2 times"),
        ("times.txt", "0\n2\n1\n", r"times\.txt, line 3: the time 1 is not after 2"),
        ("times.txt", "0,0\n0,1\n0,2\n", "decimal point"),
        ("times.txt", "1700000000000\n" * 3, "line 1.*seconds"),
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


def test_missing_poses_and_scans_in_two_places_are_named(folder):
    (folder / "more").mkdir()
    (folder / "more" / "0.bin").touch()
    with pytest.raises(VoxtideError, match="several places"):
        open_log(folder)
    (folder / "poses.txt").unlink()
    with pytest.raises(VoxtideError, match=r"no poses\.txt"):
        open_log(folder)


def test_default_grid_puts_the_road_a_metre_above_its_floor(write_folder, street):
    log = open_log(write_folder([street[:0], street * np.nan, street], POSES))
    grid = default_grid(log)
    assert (grid.lower_m, grid.shape) == ((-40, -40, -2.7), (200, 200, 16))
    assert default_grid(log, 0.2, 10, 4).shape == (100, 100, 20)


def test_default_grid_is_centred_on_the_ego_where_there_is_no_road(write_folder, street):
    assert default_grid(open_log(write_folder([street[:0]] * 3, POSES))).lower_m[2] == -3.2
