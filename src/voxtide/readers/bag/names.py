"""What the names of frames and topics mean by convention (REP 103 and 105, and common drivers)."""

import re

_FIXED = re.compile(r"odom(etry)?|map|world|earth|utm|enu")
_OTHER_FIXED = ("camera_init", "local_origin", "global")
_BASES = ("base_link", "base_footprint", "base", "body", "vehicle", "chassis", "ego", "ego_vehicle")
_RANGER = re.compile(
    r"lidar|velo|laser|ouster|livox|hesai|pandar|robosense|vlp|hdl|luminar|depth|^os\d?_sensor"
)
_DERIVED = re.compile(
    r".*maps?|debug|voxels?|markers?|clusters?|key(point|frame|pose)s?|features?|corners?|surf"
    r"|trajectory|radar.*"
)
_COMPENSATED = re.compile(r"deskew|undistort|compensated|rectified|concatenated")


def words(name: str) -> list[str]:
    """Return the lower-case words of a name."""
    return re.findall(r"[a-z]+|\d+", name.lower())


def is_fixed(frame: str) -> bool:
    """Return whether a frame stays put in the world."""
    return _own(frame) in _OTHER_FIXED or any(map(_FIXED.fullmatch, words(_own(frame))))


def is_continuous(frame: str) -> bool:
    """Return whether a fixed frame drifts rather than jumps."""
    return "odom" in _own(frame)


def base_rank(frame: str) -> int | None:
    """Return how good a vehicle frame this is (0 is best), or None if it is not one."""
    own = _own(frame)
    if own in _BASES:
        return _BASES.index(own)
    return len(_BASES) if own.endswith("_base_link") and not is_ranger(own) else None


def is_ranger(frame: str) -> bool:
    """Return whether a frame is a LiDAR's or a depth camera's."""
    return bool(_RANGER.search(_own(frame))) and not is_fixed(frame) and "imu" not in words(frame)


def is_optical(frame: str) -> bool:
    """Return whether a frame has z forward and y down."""
    return "optical" in _own(frame)


def is_derived(topic: str) -> bool:
    """Return whether a cloud topic is a map, a debugging aid or radar, rather than a scan."""
    return any(map(_DERIVED.fullmatch, words(topic)))


def is_compensated(topic: str) -> bool:
    """Return whether a cloud topic says that the ego's motion is already out."""
    return bool(_COMPENSATED.search(topic.lower()))


def is_command(topic: str) -> bool:
    """Return whether a pose topic says where to go, or where something else is."""
    return bool(re.search(r"goal|initial|target|setpoint|waypoint|command|desired", topic.lower()))


def namespace(topic: str) -> str:
    """Return `/a/b/` of `/a/b/c`."""
    return topic[: topic.rindex("/") + 1]


def _own(frame: str) -> str:
    """Return a frame's name without its robot's prefix."""
    return frame.rpartition("/")[2].lower()
