"""What the manual supposes that its reader has: tiny logs and labels, and a few variables."""

import shutil
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

import voxtide as vt
from benchmarks.bag_writer import BagWriter
from tests.planning.forecasts import junction
from tests.readers.argoverse2.test_log import write as write_feather
from tests.readers.nuscenes.test_log import DataSet
from voxtide.core.poses import invert, make_pose, transform

FRAMES = 5
SENSORS = vt.SimOptions(lidar="32", azimuth_steps=240, cameras="stereo", image_size=(48, 96))


@cache
def _drive():
    return vt.simulate("demo", frames=FRAMES, options=SENSORS)


def _mount(frame):
    return invert(frame.world_from_ego) @ frame.sweeps[0].world_from_sensor


def _place(pose):
    wxyz = Rotation.from_matrix(pose[:3, :3]).as_quat(scalar_first=True)
    return {"rotation": wxyz.tolist(), "translation": pose[:3, 3].tolist()}


def _log(path, made):
    vt.simulate_to(path, "demo", frames=FRAMES, options=SENSORS)
    shutil.move(path / "truth", path.with_name("truth"))


def _mapped(path, made):
    vt.map_log(made("LOG"), path, vt.MapOptions(flow=True))


def _truth(path, made):
    vt.convert_labels(made("LOG").with_name("truth"), path, "occ3d")


def _gts(path, made):
    """Occ3D's tree, in which nuScenes' first scene is held out."""
    shutil.copytree(next(made("TRUTH").glob("gts/*")), path / "gts" / "scene-0061")
    (path / "annotations.json").write_text('{"val_split": ["scene-0061"], "scene_infos": {}}')


def _predictions(path, made):
    vt.convert_labels(made("LOG").with_name("truth"), path, "occ3d-prediction")


def _bag(path, made):
    """Two LiDARs, in a tf tree from `map` down."""
    rear_from_front = make_pose((0.5, 0, 0))
    with BagWriter(path.parent, path.suffix[1:]) as bag:
        bag.static("map", "odom", np.eye(4))
        bag.static("base_footprint", "base_link", np.eye(4))
        bag.static("base_link", "front", _mount(_drive()[0]))
        bag.static("front", "rear", invert(rear_from_front))
        for frame in _drive():
            time_ns, points = 10**18 + frame.timestamp_ns, frame.sweeps[0].points
            bag.tf(time_ns, "odom", "base_footprint", frame.world_from_ego)
            bag.cloud("/front/points", time_ns, "front", points)
            bag.cloud("/rear/points", time_ns, "rear", transform(rear_from_front, points))
    (bag.path if bag.ros1 else next(bag.path.glob("*.mcap"))).rename(path)


def _nuscenes(path, made):
    """Two scenes of two key frames, with a camera."""
    tables, frames = DataSet(path, "v1.0-trainval"), list(_drive()[:2])
    tables.sensor("LIDAR_TOP", **_place(_mount(frames[0])))
    lens = [[4, 0, 2], [0, 4, 1.5], [0, 0, 1]]
    tables.sensor("CAM_FRONT", [2, 0, 1.5], [1, -1, 1, -1], camera_intrinsic=lens)
    for scene, start_ms in (("scene-0061", 0), ("scene-0103", 9000)):
        samples_ms = {f"{start_ms + 100 * i:032x}": start_ms + 100 * i for i in range(len(frames))}
        tables.scene(scene, **samples_ms)
        for frame, (sample, time_ms) in zip(frames, samples_ms.items(), strict=True):
            for channel in ("LIDAR_TOP", "CAM_FRONT"):
                tables.capture(channel, time_ms, sample, points=frame.sweeps[0].points)
                tables.rows["ego_pose"][-1] |= _place(frame.world_from_ego)
    tables.write()


def _argoverse(path, made):
    """One sweep."""
    folder, frame = path / "sensor/val/7fab2350-7eaf-3b7e-a39d-6937a4c1bede", _drive()[0]
    x, y, z = transform(_mount(frame), frame.sweeps[0].points).astype(np.float16).T
    lasers = np.arange(len(x)) % 64
    write_feather(
        folder / "sensors/lidar/1.feather", x=x, y=y, z=z, intensity=lasers, laser_number=lasers
    )
    write_feather(folder / "city_SE3_egovehicle.feather", [(1, 0, 0, 0, 0, 0, 0)], timestamp_ns=[1])
    write_feather(
        folder / "calibration/egovehicle_SE3_sensor.feather",
        [(1, 0, 0, 0, *_mount(frame)[:3, 3])] * 2,
        sensor_name=["up_lidar", "down_lidar"],
    )


def _like(name):
    return lambda path, made: shutil.copytree(made(name), path)


FILES = {
    "LOG": _log,
    "my-log": _like("LOG"),
    "other-log": _like("LOG"),
    "drive.bag": _bag,
    "drive.mcap": _bag,
    "nuscenes": _nuscenes,
    "av2": _argoverse,
    "out": _mapped,
    "TRUTH": _truth,
    "occ3d/gts": _gts,
    "PREDICTION": _predictions,
    "results": _like("PREDICTION"),
    "old-results": _like("PREDICTION"),
}
"""Each writes the first part of its name, given a function that returns the path of another."""


def variables():
    """Return what a snippet may use without defining it."""
    log, occupancy = _drive(), junction()  # it has flow and a forecast
    path_xy = np.linspace((0, 0), (20, 0), 11)
    return {
        "vt": vt,
        "log": log,
        "frame": log[0],
        "occupancy": occupancy,
        "occupancies": [occupancy],
        "path_xy": path_xy,
        "trajectories": np.stack([np.c_[path_xy * scale, np.zeros(11)] for scale in (0.5, 1)]),
        "times_s": np.linspace(0, 2, 11),
    }
