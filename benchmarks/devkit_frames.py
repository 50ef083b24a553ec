"""Read a log with its data set's own library, or with voxtide, and save what was found.

A script, because each devkit runs in an interpreter of its own: READER LOG OUT.npz.
Every reader gives each frame's ego pose, points and boxes in the world.
"""

import sys
from pathlib import Path
from time import perf_counter

import numpy as np

PASSES = 7


def moved(pose, points):
    return points @ pose[:3, :3].T + pose[:3, 3]


def voxtide(path):
    import voxtide as vt
    from voxtide.readers.nuscenes import rows

    rows._index.cache_clear()  # each pass reads the tables afresh, as the devkit's does
    for frame in vt.open_log(path, poses="given", deskew=False):
        boxes = [(box.world_from_box, box.size_m) for box in frame.boxes]
        yield frame.world_from_ego, [sweep.points_world() for sweep in frame.sweeps], boxes


def pykitti(path):
    import pykitti

    drive = pykitti.raw(str(path.parents[1]), path.parent.name, path.name.split("_")[-2])
    imu_from_lidar = np.linalg.inv(drive.calib.T_velo_imu)
    for record, scan in zip(drive.oxts, drive.velo, strict=True):
        yield record.T_w_imu, [moved(record.T_w_imu @ imu_from_lidar, scan[:, :3])], []


def nuscenes(path):
    from nuscenes import NuScenes
    from nuscenes.utils.data_classes import LidarPointCloud
    from nuscenes.utils.geometry_utils import transform_matrix
    from pyquaternion import Quaternion

    def pose(table, row):
        record = tables.get(table, row[f"{table}_token"])
        return transform_matrix(record["translation"], Quaternion(record["rotation"]))

    tables = NuScenes(path.name, str(path.parent), verbose=False)
    token = tables.get("sample", tables.scene[0]["first_sample_token"])["data"]["LIDAR_TOP"]
    while token:
        row, boxes = tables.get("sample_data", token), []
        cloud = LidarPointCloud.from_file(tables.get_sample_data_path(token))
        for box in tables.get_boxes(token):
            world_from_box = box.orientation.transformation_matrix
            world_from_box[:3, 3] = box.center
            boxes.append((world_from_box, box.wlh[[1, 0, 2]]))
        world_from_ego = pose("ego_pose", row)
        points = moved(world_from_ego @ pose("calibrated_sensor", row), cloud.points[:3].T)
        yield world_from_ego, [points], boxes
        token = row["next"]


def av2(path):
    from av2.structures.cuboid import CuboidList
    from av2.structures.sweep import Sweep
    from av2.utils.io import read_city_SE3_ego

    poses, cuboids = read_city_SE3_ego(path), CuboidList.from_feather(path / "annotations.feather")
    for file in sorted(path.glob("sensors/lidar/*.feather")):
        sweep = Sweep.from_feather(file)
        pose = poses[sweep.timestamp_ns]
        boxes = [
            (pose.compose(c.dst_SE3_object).transform_matrix, (c.length_m, c.width_m, c.height_m))
            for c in cuboids.cuboids
            if c.timestamp_ns == sweep.timestamp_ns
        ]
        points, is_up = pose.transform_point_cloud(sweep.xyz), sweep.laser_number < 32
        yield pose.transform_matrix, [points[is_up], points[~is_up]], boxes


def corners(world_from_box, size_m):
    return moved(world_from_box, (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * size_m)


def time_pass(frames):
    """Return the seconds to open a log and read its first frame, and for each later frame."""
    start = perf_counter()
    next(frames)
    opened = perf_counter()
    count = sum(1 for _ in frames)
    return opened - start, (perf_counter() - opened) / count


if __name__ == "__main__":
    read, path = globals()[sys.argv[1]], Path(sys.argv[2])
    poses, clouds, boxes = zip(*read(path), strict=True)
    np.savez(
        sys.argv[3],
        seconds=np.median([time_pass(read(path)) for _ in range(PASSES)], axis=0),
        poses=[corners(pose, 100.0) for pose in poses],  # so that a turn counts in metres too
        points=np.concatenate([part for parts in clouds for part in parts]),
        boxes=[corners(*box) for found in boxes for box in found],
    )
