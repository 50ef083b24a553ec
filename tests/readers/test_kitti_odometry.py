import numpy as np
import pytest
from scipy.spatial import KDTree

from voxtide import VoxtideError
from voxtide.core.poses import invert, transform
from voxtide.readers import open_log


@pytest.fixture
def made(tmp_path, street):
    """Scans 0 and 2 of a camera that moves 1 m a frame along its z."""
    sequence = tmp_path / "sequences" / "04"
    for folder in (sequence / "velodyne", sequence / "labels", tmp_path / "poses"):
        folder.mkdir(parents=True)
    (sequence / "calib.txt").write_text("Tr: 0 -1 0 0 0 0 -1 0 1 0 0 -0.3\n")
    (sequence / "times.txt").write_text("0\n1.1e-01\n2.2e-01\n3.3e-01\n")
    poses = [f"1 0 0 0 0 1 0 0 0 0 1 {i}\n" for i in range(4)]
    (tmp_path / "poses" / "04.txt").write_text("".join(poses))
    labels = np.resize(np.array([10, 252 + (7 << 16), 255, 60, 99], "<u4"), len(street))
    for number in (0, 2):
        street.tofile(sequence / f"velodyne/{number:06d}.bin")
        labels.tofile(sequence / f"labels/{number:06d}.label")
    return sequence


def test_camera_poses_become_lidar_poses_and_points_are_untouched(made, street, tmp_path):
    frame = open_log(tmp_path)[1]
    np.testing.assert_allclose(frame.world_from_ego[:3], np.c_[np.eye(3), (2, 0, 0)], atol=1e-12)
    np.testing.assert_array_equal(frame.sweeps[0].points, street[:, :3])
    assert frame.timestamp_ns == 220_000_000


def test_labels_become_classes_and_moving_flags(made):
    log = open_log(made)
    sweep = log[0].sweeps[0]
    names = [log.class_names[index] for index in sweep.classes[:5]]
    assert names == ["car", "car", "motorcyclist", "road", "unlabeled"]
    assert sweep.moving[:5].tolist() == [False, True, True, False, False]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("calib.txt", "P0: 1 0 0 0 0 1 0 0 0 0 1 0", r"calib\.txt has no 'Tr:'"),
        ("calib.txt", None, r"calib\.txt does not exist"),
        ("../../poses/04.txt", None, "has no poses"),
        ("poses.txt", "1 0 0 0 0 1 0 0 0 0 1 0", r"poses\.txt ends at line 1.*needs row 3"),
        ("labels/000000.label", "1234", r"000000\.label has 4 bytes"),
    ],
)
def test_broken_sequence_names_the_cause(made, name, text, message):
    if text is None:
        (made / name).unlink()
    else:
        (made / name).write_text(text)
    with pytest.raises(VoxtideError, match=message):
        open_log(made)[0]


@pytest.mark.parametrize("name", ["00", "08"])
def test_real_buildings_coincide_and_the_body_has_no_class(data, name):
    log = open_log(data(f"semantickitti/sequences/{name}"))
    sweeps = [frame.sweeps[0] for frame in log]
    building = log.class_names.index("building")
    first, last = (s.points_world()[s.classes == building] for s in (sweeps[0], sweeps[5]))
    assert np.median(KDTree(first).query(last)[0]) < 0.15
    for sweep in sweeps:
        x, y, z = sweep.points.T
        assert sweep.on_body[(abs(x) < 3) & (abs(y) < 1.8) & (z > -1.4)].all()
        assert set(sweep.classes[sweep.on_body]) == {0}


def test_real_camera_looks_forward_where_there_is_an_image(data):
    log = open_log(data("semantickitti/sequences/00"))
    assert [index for index, frame in enumerate(log) if frame.cameras] == [0, 5]
    (camera,) = log[5].cameras
    ahead = transform(invert(camera.world_from_camera) @ log[5].world_from_ego, np.r_[20.0, 0, 0])
    pixel = camera.intrinsics @ ahead / ahead[2]
    np.testing.assert_allclose(pixel[1::-1], np.divide(camera.image().shape[:2], 2), atol=15)
