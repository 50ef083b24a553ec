"""The standard message types, which are the same in every ROS release."""

import struct
from functools import cache
from typing import Any, NamedTuple

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

CLOUD = "sensor_msgs/PointCloud2"
TF = "tf2_msgs/TFMessage"
ODOMETRY = "nav_msgs/Odometry"
POSES = ("geometry_msgs/PoseStamped", "geometry_msgs/PoseWithCovarianceStamped")
IMAGES = ("sensor_msgs/Image", "sensor_msgs/CompressedImage")
CAMERA_INFO = "sensor_msgs/CameraInfo"

HEADER_BYTES = 512
MALFORMED = (struct.error, ValueError, IndexError, AssertionError)


class Header(NamedTuple):
    """When a message was taken, or 0 if it does not say, and in which frame."""

    stamp_ns: int
    frame: str


def type_name(recorded: str) -> str:
    """Return one spelling of a type, for both versions of ROS."""
    name = recorded.replace("/msg/", "/")
    return TF if name == "tf/tfMessage" else name


def frame_name(recorded: str) -> str:
    """Return a frame's name as tf2 reads it, without a leading slash."""
    return recorded.strip().lstrip("/")


def header_of(message: Any) -> Header:
    """Return a deserialised message's header."""
    stamp = message.header.stamp
    return Header(stamp.sec * 10**9 + stamp.nanosec, frame_name(message.header.frame_id))


def peek_header(data: bytes, *, ros1: bool) -> Header:
    """Return the header from a message's first bytes."""
    # The first four are a counter in ROS 1, and in CDR they give the byte order.
    sec, nanosec, length = struct.unpack_from("<iII" if ros1 or data[1] & 1 else ">iII", data, 4)
    frame = data[16 : 16 + length].rstrip(b"\0").decode()
    return Header(sec * 10**9 + nanosec, frame_name(frame))


def deserialise(data: bytes, kind: str, *, ros1: bool) -> Any:
    """Return a message, whose arrays are views of `data`."""
    store, kind = typestore(ros1=ros1), kind.replace("/", "/msg/")
    return store.deserialize_ros1(data, kind) if ros1 else store.deserialize_cdr(data, kind)


@cache
def typestore(*, ros1: bool) -> Typestore:
    """Return rosbags' definitions. A bag's own are never compiled."""
    if not ros1:
        return get_typestore(Stores.ROS2_HUMBLE)
    store = get_typestore(Stores.ROS1_NOETIC)
    definition = "geometry_msgs/TransformStamped[] transforms"
    store.register(get_types_from_msg(definition, "tf2_msgs/msg/TFMessage"))
    return store
