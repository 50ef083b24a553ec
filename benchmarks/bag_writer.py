"""Write bags with rosbags, for the benchmark and the tests to read."""

from functools import cache

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from voxtide.core.poses import invert

KINDS = ("bag", "bag-bz2", "bag-lz4", "db3", "db3-file", "db3-message", "mcap", "mcap-storage")
DATATYPES = {"i1": 1, "u1": 2, "i2": 3, "u2": 4, "i4": 5, "u4": 6, "f4": 7, "f8": 8}
XYZI = np.dtype([(name, "<f4") for name in ("x", "y", "z", "intensity")])


@cache
def typestore(ros1):
    if not ros1:
        return get_typestore(Stores.ROS2_HUMBLE)
    store = get_typestore(Stores.ROS1_NOETIC)
    definition = "geometry_msgs/TransformStamped[] transforms"
    store.register(get_types_from_msg(definition, "tf2_msgs/msg/TFMessage"))
    return store


class BagWriter:
    """Messages are received in the order of the calls, on a clock unlike their stamps'."""

    def __init__(self, folder, kind="mcap"):
        container, _, compression = kind.upper().partition("-")
        self.ros1 = container == "BAG"
        self.store, self.connections, self.received_ns = typestore(self.ros1), {}, 10**18
        self.path = folder / (f"{kind}.bag" if self.ros1 else kind)
        if self.ros1:
            self.writer = rosbag1.Writer(self.path)
            if compression:
                self.writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
        else:
            plugin = rosbag2.StoragePlugin[container.replace("DB3", "SQLITE3")]
            self.writer = rosbag2.Writer(self.path, version=8, storage_plugin=plugin)
            if compression:
                mode = rosbag2.CompressionMode[compression]
                self.writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)

    def __enter__(self):
        self.writer.open()
        return self

    def __exit__(self, *_):
        self.writer.close()

    def make(self, kind, *values, **fields):
        return self.store.types[kind.replace("/", "/msg/")](*values, **fields)

    def header(self, stamp_ns, frame):
        stamp = self.make("builtin_interfaces/Time", *divmod(int(stamp_ns), 10**9))
        return self.make("std_msgs/Header", *[0] * self.ros1, stamp, frame)

    def write(self, topic, message, received_ns=None):
        kind = message.__msgtype__
        if topic not in self.connections:
            self.connections[topic] = self.writer.add_connection(topic, kind, typestore=self.store)
        serialise = self.store.serialize_ros1 if self.ros1 else self.store.serialize_cdr
        self.received_ns += 1000
        time_ns = received_ns or self.received_ns
        self.writer.write(self.connections[topic], time_ns, serialise(message, kind))

    def cloud_message(self, stamp_ns, frame, rows):
        """`rows` is a structured array, or (N, 3) or (N, 4) numbers."""
        if rows.dtype.names is None:
            rows = (
                np.pad(rows, ((0, 0), (0, 4 - rows.shape[1]))).astype("<f4", "C").view(XYZI)[:, 0]
            )
        fields = [
            self.make("sensor_msgs/PointField", name, offset, DATATYPES[kind.base.str[1:]], count)
            for name, (kind, offset) in rows.dtype.fields.items()
            for count in [kind.itemsize // kind.base.itemsize]
        ]
        layout = fields, rows.dtype[0].base.str[0] == ">", rows.itemsize, rows.nbytes
        header, data = self.header(stamp_ns, frame), np.frombuffer(rows.tobytes(), np.uint8)
        return self.make("sensor_msgs/PointCloud2", header, 1, len(rows), *layout, data, False)

    def cloud(self, topic, stamp_ns, frame, rows, received_ns=None):
        self.write(topic, self.cloud_message(stamp_ns, frame, rows), received_ns)

    def tf(self, stamp_ns, parent, child, pose, topic="/tf"):
        value = self.make("geometry_msgs/Transform", *self._parts("Vector3", pose))
        header = self.header(stamp_ns, parent)
        stamped = self.make("geometry_msgs/TransformStamped", header, child, value)
        self.write(topic, self.make("tf2_msgs/TFMessage", [stamped]))

    def static(self, parent, child, pose):
        self.tf(0, parent, child, pose, "/tf_static")

    def pose(self, topic, stamp_ns, parent, pose, child=None):
        """Write Odometry, or a PoseStamped if there is no child."""
        header = self.header(stamp_ns, parent)
        value = self.make("geometry_msgs/Pose", *self._parts("Point", pose))
        if child is None:
            return self.write(topic, self.make("geometry_msgs/PoseStamped", header, value))
        zero, unknown = self.make("geometry_msgs/Vector3", 0, 0, 0), np.zeros(36)
        twist = self.make("geometry_msgs/Twist", zero, zero)
        twist = self.make("geometry_msgs/TwistWithCovariance", twist, unknown)
        value = self.make("geometry_msgs/PoseWithCovariance", value, unknown)
        return self.write(topic, self.make("nav_msgs/Odometry", header, child, value, twist))

    def _parts(self, vector, pose):
        xyzw = Rotation.from_matrix(pose[:3, :3]).as_quat()
        position = self.make(f"geometry_msgs/{vector}", *pose[:3, 3])
        return position, self.make("geometry_msgs/Quaternion", *xyzw)


def write_frames(folder, kind, frames):
    """Write one LiDAR's frames as a robot would have recorded them, and return the bag's path."""
    with BagWriter(folder, kind) as bag:
        for index, frame in enumerate(frames):
            (sweep,) = frame.sweeps
            if index == 0:
                ego_from_lidar = invert(frame.world_from_ego) @ sweep.world_from_sensor
                bag.static("base_link", "velodyne", ego_from_lidar)
            world_from_ego = sweep.world_from_sensor @ invert(ego_from_lidar)
            bag.tf(sweep.timestamp_ns, "odom", "base_link", world_from_ego)
            rows = np.column_stack([sweep.points, sweep.intensity])
            bag.cloud("/velodyne_points", sweep.timestamp_ns, "velodyne", rows)
    return bag.path
