import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from voxtide import VoxtideError
from voxtide.core.poses import make_pose
from voxtide.readers import open_log

MANUAL = (Path(__file__).parents[2] / "docs" / "rig.md").read_text()
RIG, BOXES = (re.search(rf"```{kind}\n(.*?)```", MANUAL, re.S)[1] for kind in ("toml", "csv"))
COLUMNS = "track_id,x,y,z,length,width,height,yaw_rad"


@pytest.fixture
def log(tmp_path):
    """The manual's example, driving along x at 10 m/s from x = 100."""
    for name in ("roof", "roof_labels", "bumper", "front/images", "front/masks", "front/depth"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "rig.toml").write_text(RIG)
    (tmp_path / "boxes.csv").write_text(BOXES)
    np.savetxt(tmp_path / "poses.txt", [make_pose((100 + i, 0, 0))[:3].ravel() for i in range(3)])
    (tmp_path / "times.txt").write_text("5.0\n5.1\n5.2")
    (tmp_path / "bumper_times.txt").write_text("5.02\n5.12")
    for i in range(3):
        np.float32([[10, 0, 0, 1], [0, 0, -0.5, 1]]).tofile(tmp_path / f"roof/{i}.bin")
        np.uint32([2 + (9 << 16), 0]).tofile(tmp_path / f"roof_labels/{i}.label")
        Image.new("RGB", (6, 4), (i, 2, 3)).save(tmp_path / f"front/images/{i}.png")
        Image.new("L", (6, 4), i).save(tmp_path / f"front/masks/{i}.png")
        Image.fromarray(np.uint16([[0, 40_000]])).save(tmp_path / f"front/depth/{i}.png")
    for name in "ab":
        np.float32([[8, 1, 0, 1], [0, 0, 0, 0]]).tofile(tmp_path / f"bumper/{name}.bin")
    return tmp_path


def edit(log, old, new):
    assert old in RIG
    (log / "rig.toml").write_text(RIG.replace(old, new))


def test_h12_each_ray_starts_at_its_own_sensor(log):
    roof, bumper = open_log(log)[1].sweeps
    np.testing.assert_allclose(roof.origin_world(), (102.2, 0, 1.8))
    np.testing.assert_allclose(roof.points_world()[0], (102.2, 10, 1.8))
    assert (bumper.sensor, bumper.timestamp_ns) == ("bumper", 5_120_000_000)
    np.testing.assert_allclose(bumper.origin_world(), (104.9, 0, 0.4))
    np.testing.assert_allclose(bumper.points_world()[0], (109.2, 1, 0), atol=1e-6)
    assert not bumper.points[1].any()
    assert len(open_log(log)[2].sweeps) == 1


def test_outline_classes_and_ground_are_the_rigs(log):
    opened = open_log(log)
    assert (opened.ground_z_m, opened.class_names) == (-0.3, ("others", "road", "car"))
    assert opened[0].sweeps[0].on_body.tolist() == [False, True]
    assert opened[0].sweeps[0].classes.tolist() == [2, 0]


def test_classes_may_be_a_field_and_points_may_be_in_the_world(write_folder):
    path = write_folder([], [make_pose((5, 0, 0), yaw_rad=np.pi / 2)])
    fields = [("x", "f4"), ("y", "f4"), ("z", "f4"), ("label", "u2")]
    np.save(path / "0.npy", np.array([(5, 3, 0, 1)], fields))
    (path / "rig.toml").write_text('class_names = ["a", "b"]\n[lidar]\npoints_in = "world"')
    sweep = open_log(path)[0].sweeps[0]
    np.testing.assert_allclose(sweep.points, [(3, 0, 0)], atol=1e-6)
    assert sweep.classes.tolist() == [1]


def test_camera_looks_ahead_with_its_own_pictures(log):
    (camera,) = open_log(log)[2].cameras
    np.testing.assert_allclose(camera.project([(120, 0, 1.4)]), [(320, 240)])
    assert camera.project([(120, 1, 2)]).max() < 320
    assert (camera.image()[0, 0].tolist(), camera.mask()[0, 0]) == ([2, 2, 3], 2)
    np.testing.assert_array_equal(camera.depth(), [[np.nan, 40]])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("quaternion_xyzw = [-0.5, 0.5, -0.5, 0.5]", "rpy_deg = [-90, 0, -90]"),
        (
            "quaternion_xyzw = [-0.5, 0.5, -0.5, 0.5]",
            "Quaternion_WXYZ = [0.51, -0.51, 0.51, -0.51]",
        ),
        ("[500, 500, 320, 240]", "[[500, 0, 320], [0, 500, 240], [0, 0, 1]]"),
        ('"front/images"', r"'Front\Images'"),
        ("[[camera]]", "[CAMERA]"),
    ],
)
def test_rig_means_the_same_however_it_is_typed(log, old, new):
    wanted = open_log(log)[0].cameras[0].project([(120, 3, 2)])
    edit(log, old, new)
    np.testing.assert_allclose(open_log(log)[0].cameras[0].project([(120, 3, 2)]), wanted)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("distortion", "distorsion", "Did you mean distortion"),
        ("rpy_deg", "rpy", "rpy_deg or rpy_rad"),
        ("rpy_deg", "rpy_rad", "For degrees"),
        ("deskewed = true", 'deskewed = "yes"', r"lidar\[1\].deskewed: Expected `bool`"),
        ("deskewed = true", "xyz_m = [1, 2, 3]", "Keep one"),
        ("deskewed = true", "ground_z_m = 0", "Move it above"),
        ("[0, -1, 0, 0]", "[0, 1, 0, 0]", "not a rotation"),
        ("[1.2, 0.0, 1.8]", "[nan, 0, 0]", "xyz_m"),
        ("-0.3", "-0,3", "not TOML.*line 3"),
        ('"poses.txt"', '"../poses.txt"', "outside"),
        ('"front/masks"', '"front/mask"', "is not in"),
        ('frame = "ego"', 'frame = "map"', "world, ego, roof, bumper"),
    ],
)
def test_bad_rig_is_named_with_a_remedy(log, old, new, message):
    edit(log, old, new)
    with pytest.raises(VoxtideError, match=rf"rig\.toml.*{message}"):
        open_log(log)


def test_other_clock_wrong_labels_and_unnamed_ids_are_refused(log):
    np.uint8([0, 1, 2]).tofile(log / "roof_labels/0.label")
    np.uint8([0, 3]).tofile(log / "roof_labels/1.label")
    for index, message in enumerate(["one label for each", "class id 3"]):
        with pytest.raises(VoxtideError, match=message):
            open_log(log)[index]
    (log / "bumper_times.txt").write_text("9\n9.1")
    with pytest.raises(VoxtideError, match="one clock"):
        open_log(log)


def test_boxes_are_in_the_world_and_their_text_stays_text(log):
    car, cone = open_log(log)[1].boxes
    wanted = make_pose((112, 2, 0.5), yaw_rad=np.pi / 2)
    np.testing.assert_allclose(car.world_from_box, wanted, atol=1e-12)
    assert (car.size_m, car.track_id) == ((4.5, 1.9, 1.6), "007")
    assert (cone.category, cone.track_id) == ("cone, fallen", "1e3")


@pytest.mark.parametrize(
    ("frame", "text", "centre"),
    [
        ("world", f"time,{COLUMNS}\n5.07,a,0,0,0,1,1,1,0\n5.1,a,1,2,3,1,1,1,0", (1, 2, 3)),
        ("Roof", f"index,{COLUMNS}\n1,a,1,0,0,1,1,1,0", (102.2, 1, 1.8)),
        ("ego", f"file,{COLUMNS}\n001.BIN,a,1,0,0,1,1,1,0\n9.bin,a,1,0,0,1,1,1,0", (102, 0, 0)),
        (
            "ego",
            f"Run 7\n\nFrame;{COLUMNS.replace(',', ';')}\r\n1;a;1,5;0;0;1;1;1;0",
            (102.5, 0, 0),
        ),
    ],
)
def test_boxes_find_their_frame_by_time_index_or_name(log, frame, text, centre):
    edit(log, 'frame = "ego"', f'frame = "{frame}"')
    (log / "boxes.csv").write_text(text)
    assert [len(f.boxes) for f in open_log(log)] == [0, 1, 0]
    np.testing.assert_allclose(open_log(log)[1].boxes[0].world_from_box[:3, 3], centre)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("yaw_deg", "yaw", "radians or degrees"),
        ("1e3", "007", "line 4 has the track and the frame of line 3"),
        ('"cone, fallen"', "cone, fallen", "line 4 does not have the 10 cells"),
        ("0.3,0.3", "0.3,-1", "line 4: a size"),
        ("length", "long", "no header"),
    ],
)
def test_bad_boxes_are_named(log, old, new, message):
    (log / "boxes.csv").write_text(BOXES.replace(old, new))
    with pytest.raises(VoxtideError, match=rf"boxes\.csv.*{message}"):
        open_log(log)
