import numpy as np
import pytest

import voxtide as vt
from benchmarks.bag_writer import BagWriter
from tests.learn.fit.yard import STEREO, Yard
from tests.readers.bag.scenes import EGO_FROM_LIDAR, TIMES_NS, ego, write_tf
from tests.readers.bag.test_cameras import RGB, info
from voxtide.core.options import ReadOptions
from voxtide.readers.pictures import require_lidar
from voxtide.readers.search import open_pictures


def linked(folder, source, *names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / name).symlink_to(source / name)
    return folder


def test_a_kitti_drive_without_its_scans_has_the_same_cameras_and_poses(drive, tmp_path):
    linked(tmp_path, drive.parent, *(path.name for path in drive.parent.glob("calib*")))
    linked(tmp_path / "drive", drive, "oxts", "image_02", "image_03")
    log, whole = vt.open_log(tmp_path), vt.open_log(drive)
    assert (len(log), log[7].sweeps, log[7].timestamp_ns) == (40, (), whole[7].timestamp_ns)
    poses = ([camera.world_from_camera for camera in each[7].cameras] for each in (log, whole))
    np.testing.assert_array_equal(*poses)
    require_lidar(whole, "Mapping")
    with pytest.raises(vt.VoxtideError, match=r"Mapping needs LiDAR.*voxtide fit"):
        require_lidar(log, "Mapping")
    with pytest.raises(vt.VoxtideError, match="needs LiDAR"):
        vt.open_log(tmp_path, poses="refine")


def test_a_kitti_sequence_of_pictures_opens(data, tmp_path):
    linked(tmp_path, data("semantickitti/sequences/08"), "calib.txt", "poses.txt", "times.txt")
    Yard({"image_2": STEREO["left"]}, 2).save(tmp_path / "made")
    (tmp_path / "made/image_2").rename(tmp_path / "image_2")
    log = vt.open_log(tmp_path)
    assert (log.format, len(log), log[1].sweeps) == ("KITTI odometry", 2, ())
    np.testing.assert_array_equal(
        log.ego_pose(1), vt.open_log(data("semantickitti/sequences/08")).ego_pose(1)
    )


def test_a_rig_of_cameras_takes_no_mask_for_a_scan(tmp_path):
    Yard(STEREO, 2, 3.0).save(tmp_path)
    (tmp_path / "ids").mkdir()
    for index in range(2):
        np.save(tmp_path / f"ids/{index}.npy", np.zeros((80, 176), np.uint8))
    rig = tmp_path / "rig.toml"
    rig.write_text(f'class_names = ["road"]\n{rig.read_text()}masks = "ids"\n')
    frame = vt.open_log(tmp_path)[1]
    assert (frame.sweeps, frame.timestamp_ns, frame.world_from_ego[0, 3]) == ((), 10**8, 0.3)
    assert [camera.mask is not None for camera in frame.cameras] == [False, True]


def test_scans_that_a_rig_names_may_be_gone_only_if_just_the_pictures_are_wanted(tmp_path):
    with (Yard(STEREO, 2).save(tmp_path) / "rig.toml").open("a") as rig:
        rig.write('[[lidar]]\nscans = "gone"\n')
    assert len(open_pictures(tmp_path, ReadOptions())[1].cameras) == 2
    with pytest.raises(vt.VoxtideError, match="'gone' is not in"):
        vt.open_log(tmp_path)


def test_a_bag_of_pictures_and_tf_has_a_frame_for_each_picture_with_a_pose(tmp_path):
    with BagWriter(tmp_path, "bag") as bag:
        write_tf(bag)
        bag.static("base_link", "eye", EGO_FROM_LIDAR)
        for time_ns in (*TIMES_NS[1:3], TIMES_NS[-1] + 10**10):
            header = bag.header(time_ns, "eye")
            raw = bag.make("sensor_msgs/Image", header, 4, 6, "rgb8", 0, 18, RGB.ravel())
            bag.write("/left/image_raw", raw)
            bag.write("/left/camera_info", info(bag, header))
    log = vt.open_log(bag.path)
    assert [(frame.timestamp_ns, frame.sweeps) for frame in log] == [(t, ()) for t in TIMES_NS[1:3]]
    pose = log[1].cameras[0].world_from_camera
    np.testing.assert_allclose(pose, ego(TIMES_NS[2]) @ EGO_FROM_LIDAR, atol=1e-6)
