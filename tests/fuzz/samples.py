"""Small sound inputs for every parser. Each function fills a folder and returns what to open."""

import json
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
from PIL import Image

import voxtide as vt
from benchmarks.bag_writer import KINDS, BagWriter
from tests.readers.argoverse2 import test_log as argoverse
from tests.readers.bag import scenes
from tests.readers.bag.test_cameras import RGB, info
from tests.readers.clouds import test_formats as clouds
from tests.readers.nuscenes import test_log as nuscenes
from tests.readers.test_kitti_raw import TRACKLETS
from tests.readers.test_rig import BOXES, RIG
from voxtide.core.poses import make_pose
from voxtide.formats import FORMATS
from voxtide.formats.writer import TreeWriter
from voxtide.store.frames import save_occupancy
from voxtide.store.meta import Meta, write_meta

SCAN = np.random.default_rng(0).uniform((-9, -9, -2, 0), (9, 9, 1, 1), (20, 4)).astype("<f4")
POSES = np.array([make_pose((0.1 * i, 0, 0.01 * i), yaw_rad=0.01 * i) for i in range(3)])
POSE_FILES = {
    "poses.txt": "".join(f"1 0 0 0.{i} 0 1 0 0 0 0 1 0\n" for i in range(3)),
    "poses.tum": "".join(f"1700000000.{i} 0.{i} 2 3 0 0 0 1\n" for i in range(3)),
    "poses.csv": "time_ms,x,y,z_cm,yaw_deg\n" + "".join(f"{i}00,0.{i},0,0,5\n" for i in range(3)),
    "odom.csv": "sec,nanosec,x,y,z,qx,qy,qz,qw\n"
    + "".join(f"17,{i}00000000,0.{i},0,0,0,0,0,1\n" for i in range(3)),
    "traj.txt": "".join(f"2024-05-01 12:00:00.{i} 0.{i} 2 3 0 0 0 1\n" for i in range(3)),
    "poses.npy": clouds.saved(np.save, POSES),
}
PNG = clouds.saved(Image.fromarray(RGB).save, "PNG")
JPEG = clouds.saved(Image.fromarray(RGB).save, "JPEG")
GREY = clouds.saved(Image.new("L", (6, 4), 1).save, "PNG")
PROJECTION = "7 0 6 0 0 7 1 0 0 0 1 0"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def scan(name, folder):
    return write(folder, {name: (clouds.FILES | clouds.LAS_FILES)[name]}) / name


def plain(name, folder):
    return write(folder, {name: POSE_FILES[name]} | {f"{i}.bin": SCAN for i in range(3)})


def rig(folder):
    files = {"rig.toml": RIG, "boxes.csv": BOXES, "poses.txt": POSE_FILES["poses.txt"]}
    files |= {"times.txt": "5.0\n5.1\n5.2", "bumper_times.txt": "5.02\n", "bumper/a.bin": SCAN}
    files |= {f"roof/{i}.bin": SCAN for i in range(3)} | {"roof_labels/0.label": bytes(20)}
    files |= {"front/images/0.jpg": JPEG, "front/masks/0.png": GREY}
    return write(folder, files | {"front/depth/0.npy": clouds.saved(np.save, np.ones((4, 6)))})


def kitti_raw(folder):
    stamps = "".join(f"2011-09-26 13:04:32.{i}00000001\n" for i in range(2))
    place = "R: 1 0 0 0 1 0 0 0 1\nT: -1 0 0\n"
    files = {"calib_imu_to_velo.txt": place, "calib_velo_to_cam.txt": place}
    files["calib_cam_to_cam.txt"] = f"R_rect_00: 1 0 0 0 1 0 0 0 1\nP_rect_02: {PROJECTION}\n"
    files |= {"tracklet_labels.xml": TRACKLETS, "image_02/data/0.png": PNG}
    files |= {f"{name}/timestamps.txt": stamps for name in ("oxts", "velodyne_points", "image_02")}
    for i in range(2):
        files[f"oxts/data/{i}.txt"] = f"49 8.00000{i} 112" + " 0.1" * 27
        files[f"velodyne_points/data/{i}.bin"] = SCAN
    return write(folder, files)


def kitti_odometry(folder):
    files = {"calib.txt": f"Tr: 0 -1 0 0 0 0 -1 0 1 0 0 -0.3\nP2: {PROJECTION}\n"}
    files |= {"times.txt": "0\n1.1e-01\n2.2e-01\n", "poses.txt": POSE_FILES["poses.txt"]}
    files |= {"velodyne/0.bin": SCAN, "velodyne/2.bin": SCAN, "labels/0.label": bytes(80)}
    return write(folder, files | {"image_2/0.png": PNG})


def tables(folder):
    made = nuscenes.DataSet(folder)
    made.sensor("LIDAR_TOP", [1, 0, 2], nuscenes.RIGHT)
    lens = {"camera_intrinsic": [[5, 0, 2], [0, 5, 1], [0, 0, 1]], "camera_distortion": [0.1] * 5}
    made.sensor("CAM_FRONT", [1, 0, 1], **lens)
    made.scene("scene-1", a=0, b=500)
    made.capture("LIDAR_TOP", 0, "a", info_filename="info.json")
    made.capture("LIDAR_TOP", 125, "b", False)
    made.capture("CAM_FRONT", 10, "a")
    made.add("category", "c", name="vehicle.car", index=1)
    made.add("instance", "car", category_token="c")
    made.add("lidarseg", "s", sample_data_token="LIDAR_TOP0", filename="labels.bin")
    for sample in "ab":
        made.box(sample, "car", [0, 0, 1], nuscenes.AHEAD)
    made.write()
    sources = [{"sensor_token": "sensor LIDAR_TOP", "idx_begin": 0, "length": 3}]
    return write(folder, {"labels.bin": b"\1\1\1", "info.json": json.dumps({"sources": sources})})


def argoverse2(folder):
    time_ns, ahead, save = argoverse.TIME_NS, (1, 0, 0, 0, 1, 0, 1), argoverse.write
    x, y, z, _ = SCAN.T
    save(folder / argoverse.SCAN, x=x, y=y, z=z, intensity=z, laser_number=range(20, 40))
    save(folder / "city_SE3_egovehicle.feather", [ahead] * 2, timestamp_ns=[time_ns, time_ns + 9])
    sensors = ["up_lidar", "down_lidar", "ring"]
    save(folder / "calibration/egovehicle_SE3_sensor.feather", [ahead] * 3, sensor_name=sensors)
    lens = {f"{name}_px": [5.0] for name in ("fx", "fy", "cx", "cy")}
    save(folder / "calibration/intrinsics.feather", sensor_name=["ring"], **lens)
    box = {f"{name}_m": [2.0] for name in ("length", "width", "height")}
    box |= {"timestamp_ns": [time_ns], "track_uuid": ["a"], "category": ["DOG"]}
    save(folder / "annotations.feather", [ahead], **box)
    return write(folder, {f"sensors/cameras/ring/{time_ns}.jpg": JPEG})


def bag(kind, folder):
    rows = np.rec.fromarrays([*SCAN.T[:3], np.linspace(0, 0.09, 20, dtype="f4")], names="x,y,z,t")
    with BagWriter(folder, kind) as writer:
        scenes.write_tf(writer, scenes.TIMES_NS[:3])
        writer.static("base_link", "eye", scenes.EGO_FROM_LIDAR)
        for time_ns in scenes.TIMES_NS[:2]:
            writer.cloud("/points", time_ns, "lidar", rows)
        header, packed = writer.header(time_ns, "eye"), np.frombuffer(PNG, np.uint8)
        raw = writer.make("sensor_msgs/Image", header, 4, 6, "rgb8", 0, 18, RGB.ravel())
        writer.write("/left/image_raw", raw)
        writer.write("/right/rect", writer.make("sensor_msgs/CompressedImage", header, "", packed))
        for side in ("left", "right"):
            writer.write(f"/{side}/camera_info", info(writer, header))
    return writer.path


def _street(grid):
    state = np.ones(grid.shape, np.uint8)
    state[:4, :3, 1] = 2
    return vt.Occupancy(grid, state, semantics=state * 2)


def tree(name, folder):
    benchmark = FORMATS[name].benchmark
    street = _street(benchmark.grid)
    if name == "openocc":
        flow = np.zeros((*street.grid.shape, 2), np.float32)
        street = replace(street, flow_mps=flow, instance=street.state.astype(np.int32))
    TreeWriter(folder, FORMATS[name]).write(street, benchmark.class_names, "scene-1", "f00")
    index = {"val_split": ["scene-1"], "scene_infos": {"scene-1": {"f00": {"timestamp": "1"}}}}
    return write(folder, {"annotations.json": json.dumps(index)} if name == "occ3d" else {})


def submission(folder):
    files = tree("occ3d-prediction", folder / "files")
    shutil.make_archive(folder / "submission", "zip", files)
    shutil.rmtree(files)
    return folder / "submission.zip"


def output(folder):
    street = _street(vt.GridSpec((0, 0, 0), 0.5, (5, 4, 3)))
    ones = np.ones(street.grid.shape, np.float32)
    layers = {"probability": ones, "top_m": ones, "flow_mps": np.stack([ones, ones], -1)}
    layers |= {"instance": ones.astype(np.int32), "recent": street.state, "ignored": ones < 0}
    (folder / "frames").mkdir()
    save_occupancy(replace(street, **layers), folder / "frames/000000.npz")
    options = {"scene": "a", "frame_names": ["b"], "ordered": True}
    write_meta(Meta(street.grid, tuple("abcde"), "convert", options), folder / "meta.json")
    return folder


_SCANS = [name for name in clouds.FILES | clouds.LAS_FILES if "2" not in name]
LOGS = {
    **{name: partial(scan, name) for name in _SCANS},
    **{name: partial(plain, name) for name in POSE_FILES},
    **{make.__name__: make for make in (rig, kitti_raw, kitti_odometry, tables, argoverse2)},
    **{kind: partial(bag, kind) for kind in KINDS},
}
LABELS = {name: partial(tree, name) for name in FORMATS}
LABELS |= {"submission": submission, "output": output}
