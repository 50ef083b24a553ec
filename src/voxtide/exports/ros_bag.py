"""`nav_msgs/OccupancyGrid` messages and their tf in one MCAP file."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.core.extras import needs_extra
from voxtide.core.poses import make_pose, quaternion_of
from voxtide.exports.columns import Band
from voxtide.exports.flatten import Flat, as_raster
from voxtide.exports.raster import Raster
from voxtide.store.files import SCRATCH_SUFFIX

TOPIC = "/map"
_WORLD, _EGO = "map", "base_link"
_GRID, _TF = "nav_msgs/msg/OccupancyGrid", "tf2_msgs/msg/TFMessage"


def write_mcap(
    frames: Flat | Iterable[Flat],
    path: str | PathLike[str],
    *,
    band: Band | None = None,
    topic: str = TOPIC,
) -> None:
    """Write each frame's map in the frame `map`, and the ego's pose as `base_link` on /tf."""
    with needs_extra("formats", "Writing an MCAP"):
        from rosbags.rosbag2 import StoragePlugin, Writer
        from rosbags.typesys import Stores, get_typestore

    path, store = Path(path), get_typestore(Stores.ROS2_HUMBLE)
    # rosbags writes a folder, of which the MCAP alone is kept.
    with TemporaryDirectory(SCRATCH_SUFFIX, ".", path.parent) as scratch:
        folder = Path(scratch, "bag")
        with Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP) as bag:
            tf = bag.add_connection("/tf", _TF, typestore=store)
            grids = bag.add_connection(topic, _GRID, typestore=store, offered_qos_profiles=_qos())
            for frame in [frames] if isinstance(frames, Flat) else frames:
                raster = as_raster(frame, band)
                for channel, message in zip((tf, grids), _messages(store, raster), strict=True):
                    content = store.serialize_cdr(message, channel.msgtype)
                    bag.write(channel, raster.timestamp_ns, content)
        (folder / "bag.mcap").replace(path)


def _qos() -> list[Any]:
    """Latch the topic: RViz and Nav2 take no map from a volatile publisher."""
    from rosbags import interfaces as ros

    unset = ros.QosTime(0, 0)
    delivery = ros.QosReliability.RELIABLE, ros.QosDurability.TRANSIENT_LOCAL
    liveliness = ros.QosLiveliness.AUTOMATIC, unset
    return [ros.Qos(ros.QosHistory.KEEP_LAST, 1, *delivery, unset, unset, *liveliness, False)]


def _messages(store: Any, raster: Raster) -> tuple[Any, Any]:
    def new(name: str, *fields: Any) -> Any:
        return store.types[name.replace("/", "/msg/")](*fields)

    def pose(kind: str, position: str, matrix: F64) -> Any:
        turn = new("geometry_msgs/Quaternion", *quaternion_of(matrix))
        return new(f"geometry_msgs/{kind}", new(f"geometry_msgs/{position}", *matrix[:3, 3]), turn)

    seconds, nanoseconds = divmod(raster.timestamp_ns, 10**9)
    if not 0 <= seconds < 2**31:
        raise VoxtideError(
            f"A frame's time is {seconds} s, and ROS holds 0 to {2**31 - 1} s. "
            "Map the log again with its times in that range."
        )
    stamp = new("builtin_interfaces/Time", seconds, nanoseconds)
    header = new("std_msgs/Header", stamp, _WORLD)
    ego = pose("Transform", "Vector3", raster.world_from_ego)
    origin = pose("Pose", "Point", make_pose(raster.corner_m, yaw_rad=raster.yaw_rad))
    info = new("nav_msgs/MapMetaData", stamp, raster.cell_size_m, *raster.values.shape, origin)
    return (
        new("tf2_msgs/TFMessage", [new("geometry_msgs/TransformStamped", header, _EGO, ego)]),
        new("nav_msgs/OccupancyGrid", header, info, raster.values.T.ravel()),
    )
