import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import voxtide as vt
from voxtide.core.errors import VoxtideError
from voxtide.core.poses import invert, transform

pa = pytest.importorskip("pyarrow")
feather = pytest.importorskip("pyarrow.feather")

TIME_NS = 315_966_265_259_836_001  # no float64 holds it
SCAN = f"sensors/lidar/{TIME_NS}.feather"
AHEAD, LEFT, UPSIDE_DOWN = (1, 0, 0, 0), (1, 0, 0, 1), (0, 1, 0, 0)


def write(path, poses=(), **columns):
    names = ("qw", "qx", "qy", "qz", "tx_m", "ty_m", "tz_m")
    path.parent.mkdir(parents=True, exist_ok=True)
    columns |= dict(zip(names, np.array(poses, float).T, strict=False))
    feather.write_feather(pa.table(columns), path)


@pytest.fixture
def folder(tmp_path):
    """Return a log whose ego faces the city's +y and drives along it at 10 m/s."""
    folder = tmp_path / "val" / "one"
    x, y, z = np.array([(10, 0, 0), (0, 200, 1), (3, 0, 0.5)], np.float16).T
    write(folder / SCAN, x=x, y=y, z=z, intensity=[1, 2, 3], laser_number=[31, 32, 0])
    write(
        folder / "city_SE3_egovehicle.feather",
        [(*LEFT, 5000, 2000, 60), (*LEFT, 5000, 2001, 60)],
        timestamp_ns=[TIME_NS, TIME_NS + 10**8],
    )
    write(
        folder / "calibration/egovehicle_SE3_sensor.feather",
        [(*AHEAD, 1, 0, 1.6), (*UPSIDE_DOWN, 1, 0, 1.5), (*AHEAD, 2, 0, 1)],
        sensor_name=["up_lidar", "down_lidar", "ring"],
    )
    return folder


def test_each_lidar_has_its_own_rows_and_origin(folder):
    (frame,) = vt.open_log(folder)
    up, down = frame.sweeps
    assert (frame.timestamp_ns, frame.boxes, frame.cameras) == (TIME_NS, (), ())
    assert_allclose(up.origin_world(), (5000, 2001, 61.6))
    assert_allclose(down.origin_world(), (5000, 2001, 61.5))
    assert_allclose(up.points_world(), [(5000, 2010, 60), (5000, 2003, 60.5)], atol=1e-5)
    assert_allclose(down.points_world(), [(4800, 2000, 61)], atol=1e-5)
    assert (up.intensity.tolist(), up.on_body.tolist()) == ([1, 3], [False, True])


def test_boxes_are_carried_from_the_ego_frame_of_their_time(folder):
    write(
        folder / "annotations.feather",
        [(*AHEAD, 9, 9, 9), (*AHEAD, 10, 0, 1)],
        timestamp_ns=[TIME_NS - 1, TIME_NS],
        track_uuid=["a", "b"],
        category=["DOG", "BUS"],
        length_m=[1, 12.0],
        width_m=[1, 2.5],
        height_m=[1, 3.0],
    )
    (box,) = vt.open_log(folder)[0].boxes
    assert (box.category, box.track_id, box.size_m) == ("BUS", "b", (12, 2.5, 3))
    assert_allclose(box.world_from_box[:3, [0, 3]].T, [(0, 1, 0), (5000, 2010, 61)], atol=1e-9)


def test_camera_is_the_nearest_picture_at_its_own_pose(folder):
    lens = {"fx_px": [7.0], "fy_px": [8.0], "cx_px": [2.0], "cy_px": [1.0]}
    write(folder / "calibration/intrinsics.feather", sensor_name=["ring"], **lens)
    (pictures := folder / "sensors/cameras/ring").mkdir(parents=True)
    for offset_ms in (-30, 20):
        Image.new("RGB", (4, 3)).save(pictures / f"{TIME_NS + offset_ms * 10**6}.jpg")
    (camera,) = vt.open_log(folder)[0].cameras
    assert (camera.timestamp_ns, camera.image().shape) == (TIME_NS + 20_000_000, (3, 4, 3))
    assert_allclose(camera.world_from_camera[:3, 3], (5000, 2002.2, 61))
    assert camera.intrinsics.tolist() == [[7, 0, 2], [0, 8, 1], [0, 0, 1]]


def test_split_is_several_logs(folder):
    shutil.copytree(folder, folder.with_name("two"))
    with pytest.raises(VoxtideError, match="holds 2 logs"):
        vt.open_log(folder.parent)
    assert vt.open_log(folder.parent, scene="two").name == "two"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-40]), "is cut or is not a Feather"),
        (lambda path: path.write_bytes(b""), "is cut or is not a Feather"),
        (lambda path: write(path, x=[1.0]), "has no column y"),
        (lambda path: write(path, x=["a"]), "column x holds string"),
        (lambda path: path.rename(path.with_stem(str(TIME_NS + 10**9))), "no pose at"),
    ],
)
def test_broken_sweep_names_the_cause(folder, spoil, message):
    spoil(folder / SCAN)
    with pytest.raises(VoxtideError, match=message):
        vt.open_log(folder)[0]


def test_buffer_that_claims_a_terabyte_is_refused(folder):
    write(folder / SCAN, x=np.zeros(1000))
    packed, frame_start = (folder / SCAN).read_bytes(), b"\x04\x22\x4d\x18"
    true, false = (size.to_bytes(8, "little") + frame_start for size in (8000, 10**12))
    assert true in packed
    (folder / SCAN).write_bytes(packed.replace(true, false))
    with pytest.raises(VoxtideError, match="is cut or is not a Feather"):
        vt.open_log(folder)[0]


def test_real_beams_keep_their_elevation_about_their_own_lidar(data):
    frame = vt.open_log(data("argoverse2"))[0]
    lasers = feather.read_table(min(data("argoverse2").glob("*/*/sensors/lidar/*")))["laser_number"]
    lasers = lasers.to_numpy()
    for sweep, own in zip(frame.sweeps, (lasers[lasers < 32], lasers[lasers >= 32]), strict=True):
        elevation = np.arcsin(sweep.points[:, 2] / np.linalg.norm(sweep.points, axis=1))
        assert np.median([elevation[own == laser].std() for laser in set(own)]) < np.radians(0.1)


def test_real_boxes_hold_the_official_point_counts(data):
    frame = vt.open_log(data("argoverse2"))[0]
    rows = feather.read_table(next(data("argoverse2").glob("*/*/annotations.feather"))).to_pylist()
    rows = [row for row in rows if row["timestamp_ns"] == frame.timestamp_ns]
    points = np.concatenate([sweep.points_world() for sweep in frame.sweeps])
    counts = [
        (np.abs(transform(invert(b.world_from_box), points)) <= np.divide(b.size_m, 2)).all(1).sum()
        for b in frame.boxes
    ]
    assert_allclose(counts, [row["num_interior_pts"] for row in rows], atol=1, rtol=0.01)
