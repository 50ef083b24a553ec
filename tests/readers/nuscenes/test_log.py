import json
import shutil
from collections import defaultdict

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import voxtide as vt
from voxtide.core.errors import VoxtideError
from voxtide.core.poses import invert, transform
from voxtide.readers.nuscenes.tables import Tables

START_US = 1_532_402_927_647_951
AHEAD, LEFT, RIGHT = [1, 0, 0, 0], [1, 0, 0, 1], [1, 0, 0, -1]  # wxyz, not of unit length
POINTS = [(0, 10, -2), (0, 2, -1), (5, 0, 0)]  # the road ahead, the bonnet, a wall to the right


class DataSet:
    """An ego that faces the world's +y and drives along it at 10 m/s from (100, 200, 0)."""

    def __init__(self, root, version="v1.0-mini"):
        self.root, self.folder, self.rows = root, root / version, defaultdict(list)

    def add(self, table, token, **fields):
        self.rows[table].append({"token": token, **fields})

    def sensor(self, channel, translation, rotation=AHEAD, **fields):
        modality = "camera" if "CAM" in channel else "lidar"
        self.add("sensor", f"sensor {channel}", channel=channel, modality=modality)
        place = {"translation": translation, "rotation": rotation}
        self.add("calibrated_sensor", channel, sensor_token=f"sensor {channel}", **place, **fields)

    def scene(self, name, **samples_ms):
        self.add("scene", name, name=name)
        for token, time_ms in samples_ms.items():
            self.add("sample", token, scene_token=name, timestamp=START_US + time_ms * 1000)

    def capture(self, channel, time_ms, sample, key=True, points=POINTS, width=5, **fields):
        token, suffix = f"{channel}{time_ms}", "png" if "CAM" in channel else "pcd.bin"
        row = {"filename": f"{'samples' if key else 'sweeps'}/{token}.{suffix}"}
        row |= {"timestamp": START_US + time_ms * 1000, "is_key_frame": key} | fields
        links = {"ego_pose_token": token, "calibrated_sensor_token": channel}
        self.add("sample_data", token, sample_token=sample, **links, **row)
        self.add("ego_pose", token, translation=[100, 200 + time_ms / 100, 0], rotation=LEFT)
        path = self.root / row["filename"]
        path.parent.mkdir(parents=True, exist_ok=True)
        if "CAM" in channel:
            Image.new("RGB", (4, 3), (time_ms % 256, 0, 0)).save(path)
        else:
            np.pad(points, ((0, 0), (0, width - 3)), constant_values=7).astype("<f4").tofile(path)

    def box(self, sample, track, translation, rotation):
        place = {"translation": translation, "rotation": rotation, "size": [2, 4, 1.5]}
        links = {"sample_token": sample, "instance_token": track}
        self.add("sample_annotation", sample + track, **links, **place)

    def write(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        for table, rows in self.rows.items():
            (self.folder / f"{table}.json").write_text(json.dumps(rows[::-1]))

    def open(self, **options):
        self.write()
        return vt.open_log(self.root, poses="given", **options)


@pytest.fixture
def made(tmp_path):
    made = DataSet(tmp_path)
    made.sensor("LIDAR_TOP", [1, 0, 2], RIGHT)
    made.scene("scene-1", a=0, b=500)
    for time_ms, sample, key in ((0, "a", True), (125, "b", False), (500, "b", True)):
        made.capture("LIDAR_TOP", time_ms, sample, key)
    return made


@pytest.fixture
def t4(tmp_path):
    t4 = DataSet(tmp_path / "0", "annotation")
    t4.sensor("LIDAR_CONCAT", [0, 0, 0])
    t4.scene("only", a=0)
    return t4


def add_info(t4, *sources, width=5):
    sources = [{"sensor_token": f"sensor {s}", "idx_begin": i, "length": n} for s, i, n in sources]
    t4.capture("LIDAR_CONCAT", 0, "a", width=width, info_filename="info.json")
    (t4.root / "info.json").write_text(json.dumps({"num_pts_feats": width, "sources": sources}))


def test_every_sweep_is_a_frame_at_its_own_pose(made):
    log = made.open()
    assert [(f.is_key, f.token) for f in log] == [(True, "a"), (False, ""), (True, "b")]
    assert log[1].timestamp_ns == (START_US + 125_000) * 1000
    (sweep,) = log[1].sweeps
    assert_allclose(sweep.origin_world(), (100, 202.25, 2))
    expected = [(100, 212.25, 0), (100, 204.25, 1), (105, 202.25, 2)]
    assert_allclose(sweep.points_world(), expected, atol=1e-9)
    assert sweep.on_body.tolist() == [False, True, False]
    assert sweep.intensity.tolist() == [7, 7, 7]
    assert (log.format, log.ground_z_m, log.pose_source) == ("nuScenes", 0, "planar")
    assert (log[0].boxes, log.class_names, log.notes) == ((), (), ())


def test_poses_with_height_are_not_planar(made):
    made.rows["ego_pose"][1]["translation"][2] = 0.01
    assert made.open().pose_source == "given"


def test_boxes_of_a_sweep_lie_between_their_key_frames(made):
    made.add("category", "c", name="vehicle.car")
    made.add("instance", "car", category_token="c")
    made.box("a", "car", [0, 0, 1], AHEAD)
    made.box("b", "car", [8, 0, 1], [-1, 0, 0, -1])  # a quarter turn left, with the sign flipped
    made.box("a", "gone", [1, 1, 1], AHEAD)
    made.box("b", "new", [3, 3, 3], AHEAD)
    boxes = {box.track_id: box for box in made.open()[1].boxes}
    assert {t: b.category for t, b in boxes.items()} == {"car": "vehicle.car", "new": "unknown"}
    car, angle = boxes["car"], np.pi / 8
    assert_allclose(car.world_from_box[:3, 3], (2, 0, 1))
    assert_allclose(car.world_from_box[:2, 0], (np.cos(angle), np.sin(angle)))
    assert car.size_m == (4, 2, 1.5)
    assert_allclose(boxes["new"].world_from_box[:3], np.c_[np.eye(3), (3, 3, 3)])


def test_cameras_have_their_own_time_and_pose(made):
    lens = {"camera_intrinsic": np.diag([9, 9, 1]).tolist(), "camera_distortion": [0.1, 0, 0, 0]}
    made.sensor("CAM_FRONT", [2, 0, 1], **lens)
    for time_ms, sample, key in ((20, "a", True), (100, "b", False), (520, "b", True)):
        made.capture("CAM_FRONT", time_ms, sample, key)
    (made.root / "samples/CAM_FRONT520.png").unlink()
    log = made.open()
    assert [[c.image()[0, 0, 0] for c in frame.cameras] for frame in log] == [[20], [100], []]
    (camera,) = log[0].cameras
    assert camera.timestamp_ns - log[0].timestamp_ns == 20_000_000
    assert_allclose(camera.world_from_camera[:3, 3], (100, 202.2, 1))
    assert (camera.intrinsics[0, 0], camera.distortion[0]) == (9, 0.1)


def test_lidarseg_is_mapped_by_name_and_checked_against_the_scan(made):
    for index, name in ((3, "flat.driveable_surface"), (1, "vehicle.car"), (9, "noise")):
        made.add("category", name, name=name, index=index)
    made.add("lidarseg", "l", sample_data_token="LIDAR_TOP0", filename="seg.bin")
    assert "lidarseg files are absent" in made.open().notes[0]
    (made.root / "seg.bin").write_bytes(bytes([3, 1, 9]))
    log = made.open()
    names = [log.class_names[index] for index in log[0].sweeps[0].classes]
    assert names == ["driveable_surface", "car", "others"]
    assert log[0].sweeps[0].on_body.tolist() == [False, True, True]
    assert log[1].sweeps[0].classes is None
    (made.root / "seg.bin").write_bytes(bytes(2))
    with pytest.raises(VoxtideError, match=r"seg\.bin has 2 labels, but its scan has 3"):
        log[0]


def test_scenes_and_versions_are_logs_of_their_own(made):
    made.scene("scene-2", c=9000)
    made.capture("LIDAR_TOP", 9000, "c")
    assert [frame.token for frame in made.open(scene="scene-2")] == ["c"]
    shutil.copytree(made.folder, made.root / "v1.0-trainval")
    (made.root / "v1.0-trainval/sample_data.json").write_text("listing does not read this")
    with pytest.raises(VoxtideError, match=r"(?s)4 logs.*v1.0-trainval --scene scene-1"):
        vt.open_log(made.root)
    assert len(vt.open_log(made.folder, scene="scene-1", poses="given")) == 3


def test_tables_give_key_poses_without_any_scan(made):
    made.write()
    shutil.rmtree(made.root / "samples")
    scans = Tables(made.folder).key_scans("scene-1")
    assert [(s.row.sample_token, s.world_from_ego[1, 3]) for s in scans] == [("a", 200), ("b", 205)]
    assert_allclose(scans[0].ego_from_sensor[:3, 3], (1, 0, 2))


def test_download_without_sweeps_gives_the_key_frames(made):
    shutil.rmtree(made.root / "sweeps")
    log = made.open()
    assert [frame.token for frame in log] == ["a", "b"]
    assert "Only key frames" in log.notes[0]
    shutil.rmtree(made.root / "samples")
    with pytest.raises(VoxtideError, match="No scan of scene-1 is there"):
        made.open()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows["ego_pose"].pop(), r"ego_pose\.json has no row 'LIDAR_TOP500'"),
        (lambda rows: rows.pop("sensor"), r"sensor\.json does not exist"),
        (lambda rows: rows["sample_data"].clear(), "lists no LiDAR scan"),
        (lambda rows: rows["ego_pose"][0].update(rotation=[0] * 4), "all zeros"),
        (lambda rows: rows["sample"][0].update(timestamp=1e18), "not in microseconds"),
        (lambda rows: rows["sample_data"][0].pop("filename"), "missing required field `filename`"),
    ],
)
def test_broken_tables_name_the_cause(made, spoil, message):
    spoil(made.rows)
    with pytest.raises(VoxtideError, match=message):
        made.open()


def test_lyft_has_renamed_folders_float_times_more_lidars_and_a_cut_scan(tmp_path):
    lyft = DataSet(tmp_path, "train_data")
    lyft.sensor("LIDAR_TOP", [1, 0, 2])
    lyft.sensor("LIDAR_FRONT_LEFT", [3, 1, 0.5])
    lyft.scene("host-a011", a=0)
    lyft.capture("LIDAR_TOP", 0, "a", filename="lidar/1.bin", timestamp=START_US + 0.25)
    lyft.capture("LIDAR_FRONT_LEFT", 10, "a", filename="lidar/2.bin")
    (tmp_path / "lidar").rename(tmp_path / "train_lidar")
    log = lyft.open()
    assert (log.format, len(log), log[0].timestamp_ns) == ("Lyft", 1, START_US * 1000 + 250)
    assert_allclose([s.origin_world() for s in log[0].sweeps], [(100, 201, 2), (99, 203.1, 0.5)])
    np.ones(265_728, "<f4").tofile(tmp_path / "train_lidar/2.bin")
    with pytest.raises(VoxtideError, match=r"2\.bin is truncated.*cut it to 1062900 bytes"):
        log[0]


def test_each_ray_of_a_concatenated_cloud_starts_at_its_own_sensor(t4):
    t4.sensor("TOP", [1, 0, 2], RIGHT)
    t4.sensor("REAR", [-1, 0, 0.5], [0, 0, 0, 1])
    add_info(t4, ("REAR", 2, 1), ("SILENT", 0, 0), ("TOP", 0, 2), width=7)
    log = t4.open()
    top, rear = log[0].sweeps
    assert (log.format, log.notes, top.sensor, rear.sensor) == ("T4", (), "TOP", "REAR")
    assert_allclose([top.origin_world(), rear.origin_world()], [(100, 201, 2), (100, 199, 0.5)])
    assert_allclose(top.points_world(), [(90, 200, -2), (98, 200, -1)], atol=1e-5)
    assert_allclose(rear.points_world(), [(100, 205, 0)], atol=1e-5)


def test_sources_that_do_not_match_the_cloud_are_refused(t4):
    add_info(t4, ("TOP", 0, 10**12))
    with pytest.raises(VoxtideError, match=r"info\.json do not cover the 3 points"):
        t4.open()[0]


def test_cloud_without_sources_never_starts_on_the_road(t4):
    t4.capture("LIDAR_CONCAT", 0, "a")
    t4.capture("LIDAR_CONCAT", 100, "", key=False)
    t4.capture("LIDAR_CONCAT", 200, "", key=False, is_valid=False)
    log = t4.open()
    assert [frame.sweeps[0].origin_world()[2] for frame in log] == [2, 2]
    assert "on a usual roof" in log.notes[0]
    t4.sensor("LOW", [3, 0, 0.5])
    t4.sensor("HIGH", [0.5, 0, 3])
    (sweep,) = t4.open()[0].sweeps
    assert_allclose(sweep.origin_world(), (100, 200.5, 3))
    assert_allclose(sweep.points_world()[2], (100, 205, 0), atol=1e-5)


def test_real_boxes_hold_the_official_point_counts(data):
    frame = vt.open_log(data("nuscenes"), poses="given")[0]
    rows = json.loads(data("nuscenes/v1.0-mini/sample_annotation.json").read_text())
    rows = [row for row in rows if row["sample_token"] == frame.token]
    points, counts = frame.sweeps[0].points_world(), {}
    for box in frame.boxes:
        local = transform(invert(box.world_from_box), points)
        counts[box.track_id] = (np.abs(local) <= np.divide(box.size_m, 2)).all(axis=1).sum()
    assert counts == {row["instance_token"]: row["num_lidar_pts"] for row in rows}
    assert (len(counts), len(frame.cameras)) == (66, 6)


def test_real_body_is_removed_and_the_road_is_kept(data):
    log = vt.open_log(data("nuscenes"), poses="given")
    assert (len(log), log.pose_source) == (39, "planar")
    for frame in log:
        (sweep,) = frame.sweeps
        x, y, z = transform(invert(frame.world_from_ego), sweep.points_world()).T
        assert sweep.on_body.sum() > 5000
        assert not sweep.on_body[z < 0.15].any()
        assert sweep.on_body[(x > -1.3) & (x < 4) & (np.abs(y) < 1.2) & (z > 0.3)].all()


def test_real_t4_with_dangling_tokens_is_the_nuscenes_frame_that_it_wraps(data):
    (frame,) = vt.open_log(data("t4"), poses="given")
    original = vt.open_log(data("nuscenes"), poses="given")[0]
    assert_allclose(frame.sweeps[0].points_world(), original.sweeps[0].points_world(), atol=1e-6)
    assert [box.category for box in frame.boxes] == ["human.pedestrian.adult"]
    assert frame.cameras[0].image().shape == (900, 1600, 3)
