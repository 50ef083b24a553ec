"""Which topics are the scans, and why a bag has none."""

from collections.abc import Callable
from typing import NoReturn

from voxtide.core.errors import VoxtideError
from voxtide.readers.bag import messages, names
from voxtide.readers.bag.recording import Recording, Topic
from voxtide.readers.bag.survey import Stream
from voxtide.readers.files import listed

_DRIVER = "Play it through {} and record the PointCloud2 topic, with /tf and /tf_static."
_CAUSES = {  # by a part of the type's name
    "velodyne": "raw Velodyne packets. " + _DRIVER.format("velodyne_pointcloud"),
    "ouster": "raw Ouster packets. " + _DRIVER.format("the ouster_ros driver"),
    "custommsg": "Livox CustomMsg scans. Convert them, or record with the driver's xfer_format 0.",
    "compressedpointcloud": "compressed clouds. " + _DRIVER.format("point_cloud_transport"),
    "packet": "raw packets. " + _DRIVER.format("the sensor's driver"),
    "pandar": "raw Hesai packets. " + _DRIVER.format("the sensor's driver"),
    "rslidar": "raw RoboSense packets. " + _DRIVER.format("the sensor's driver"),
    "pointcloud": "clouds of another type or encoding. Convert them to ROS's PointCloud2.",
    "laserscan": "LaserScan, which sees one plane. " + _DRIVER.format("laser_geometry"),
}


def has_scans(bag: Recording, *, or_unread: bool) -> bool:
    """Return whether a bag has clouds or, with `or_unread`, scans that must first be converted."""
    return bool(bag.of_type(messages.CLOUD) or (or_unread and _unread_scans(bag)))


def cloud_topics(bag: Recording, wanted: tuple[str, ...]) -> list[Topic]:
    """Return the cloud topics that the user named, or else all of them."""
    clouds = bag.of_type(messages.CLOUD)
    if not clouds:
        raise VoxtideError(_why_no_clouds(bag))
    chosen = {"/" + name.lstrip("/") for name in wanted}
    if unknown := chosen - {topic.name for topic in clouds}:
        raise VoxtideError(
            f"{bag.path} has no clouds on {min(unknown)}. Give --topic one of:"
            + listed(list(map(str, clouds)))
        )
    return [topic for topic in clouds if topic.name in chosen or not chosen]


def live_scans(bag: Recording, streams: list[Stream], notes: list[str]) -> list[Stream]:
    """Return the streams that come from sensors, rather than from what was made of them."""
    most = max(len(stream.rows) for stream in streams)
    signs: list[Callable[[Stream], bool]] = [
        lambda stream: names.is_derived(stream.topic.name),
        lambda stream: len(stream.rows) == 1 and most > 2,  # latched
        lambda stream: names.is_fixed(stream.frame),
    ]
    if all(map(signs[0], streams)):
        ask_for_topic(bag, streams, "has only clouds whose names suggest maps, radar or debugging")
    kept = streams
    for is_derived in signs:
        kept = [stream for stream in kept if not is_derived(stream)] or kept
    if others := [stream.topic.name for stream in streams if stream not in kept]:
        notes.append(f"Not taken for live scans, unless named with --topic: {', '.join(others)}.")
    return kept


def ask_for_topic(bag: Recording, streams: list[Stream], cause: str) -> NoReturn:
    """Stop, listing the choices."""
    choices = listed([f"--topic {stream}" for stream in streams])
    raise VoxtideError(f"{bag.path} {cause}. Choose, repeating the flag for several:{choices}")


def _unread_scans(bag: Recording) -> str:
    types = " ".join(topic.type for topic in bag.topics).lower()
    return next((f"only {cause}" for sign, cause in _CAUSES.items() if sign in types), "")


def _why_no_clouds(bag: Recording) -> str:
    if not bag.topics:
        return f"{bag.path} has no messages. Record a PointCloud2 topic, with /tf and /tf_static."
    cause = (
        _unread_scans(bag) or "nor any other scans. Record a 3D LiDAR or a depth camera's cloud."
    )
    topics = listed(list(map(str, bag.topics)))
    return f"{bag.path} has no PointCloud2 messages, {cause} Its topics:{topics}"
