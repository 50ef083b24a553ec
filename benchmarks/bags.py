"""Open a bag and read every cloud: ours, against rosbags with NumPy.

The bag is the KITTI drive, five times over. The peer deserialises every message and decodes
points and intensity. "Clouds only" does that much with our reader. "Whole frames" is `open_log`,
which also gives poses and learns and marks the ego's body. Each is the best of three.
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from rosbags.highlevel import AnyReader

import voxtide as vt
from benchmarks.bag_writer import DATATYPES, write_frames
from benchmarks.data import KITTI_DRIVE
from benchmarks.measure import timed
from voxtide.readers.bag.messages import CLOUD
from voxtide.readers.bag.point_cloud import decode_cloud
from voxtide.readers.bag.recording import Recording

REPEATS = 5
NAMES = {"bag": "ROS 1", "bag-lz4": "ROS 1, lz4", "db3": "ROS 2, SQLite"}
NAMES |= {"mcap": "MCAP", "mcap-storage": "MCAP, zstd"}
CODES = {number: code for code, number in DATATYPES.items()}


def ours(path):
    for _ in vt.open_log(path):
        pass


def our_clouds(path):
    bag = Recording(path, [path] if path.is_file() else list(path.glob(f"{path.name}*")))
    for topic in bag.of_type(CLOUD):
        for row in range(len(topic)):
            decode_cloud(bag.message(topic, row), topic.name)


def peer(path):
    with AnyReader([path]) as reader:
        for connection, _, data in reader.messages():
            message = reader.deserialize(data, connection.msgtype)
            if connection.msgtype.endswith("PointCloud2"):
                layout = {
                    field.name: (CODES[field.datatype], field.offset) for field in message.fields
                }
                rows = message.data.view(np.dtype(layout))
                np.column_stack([rows["x"], rows["y"], rows["z"]]), rows["intensity"].copy()


def repeated(frames):
    for index in range(REPEATS * len(frames)):
        frame = frames[index % len(frames)]
        yield replace(frame, sweeps=(replace(frame.sweeps[0], timestamp_ns=(index + 1) * 10**8),))


def rows():
    frames = list(vt.open_log(KITTI_DRIVE))
    for kind, name in NAMES.items():
        with TemporaryDirectory() as folder:
            path = write_frames(Path(folder), kind, repeated(frames))
            open_s, ours_s, clouds_s, peer_s = (
                min(timed(read, path) for _ in range(3))
                for read in (vt.open_log, ours, our_clouds, peer)
            )
        yield {
            "Bag": name,
            "Clouds": REPEATS * len(frames),
            "Open (s)": f"{open_s:.3f}",
            "Whole frames (s)": f"{ours_s:.2f}",
            "Clouds only (s)": f"{clouds_s:.2f}",
            "rosbags (s)": f"{peer_s:.2f}",
        }
