"""Where each stream's rays start, and whether the streams may share a map."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from voxtide.core.arrays import F32, Array
from voxtide.core.errors import VoxtideError
from voxtide.core.options import ReadOptions
from voxtide.core.poses import transform
from voxtide.ground import estimate_ground_z
from voxtide.readers.bag import names
from voxtide.readers.bag.point_cloud import decode_cloud
from voxtide.readers.bag.recording import Recording
from voxtide.readers.bag.rig import Rig
from voxtide.readers.bag.survey import Stream
from voxtide.readers.bag.tf import Chain
from voxtide.readers.bag.topics import ask_for_topic
from voxtide.readers.clouds import Cloud
from voxtide.readers.files import listed
from voxtide.readers.motion import deskewed
from voxtide.readers.returns import moved_returns

_SAME_SENSOR_M = 0.05  # a driver's frames for one LiDAR's base and its optics are 4 cm apart
_LOWEST_SENSOR_M = 0.5  # over the road; a vehicle's own frame is no higher than its axle


@dataclass(frozen=True, eq=False)
class Sensor:
    """A stream of clouds, and the frame that its rays start from."""

    bag: Recording
    stream: Stream
    frame: str
    world_from_sensor: Chain
    sensor_from_cloud: Chain
    deskews: bool

    def read(self, index: int) -> tuple[F32, Cloud]:
        """Return a scan's points in the sensor's frame at its stamp, and its other fields."""
        cloud, stamp_ns = _cloud(self.bag, self.stream, index), int(self.stream.stamps_ns[index])
        if self.sensor_from_cloud.steps:
            points = moved_returns(self.sensor_from_cloud.at(stamp_ns), cloud.points)
            cloud = replace(cloud, points=points)
        if self.deskews:
            return deskewed(cloud, stamp_ns, self.world_from_sensor.at), cloud
        return cloud.points.astype(np.float32, copy=False), cloud


def find_sensor(
    bag: Recording, rig: Rig, stream: Stream, base: Chain, options: ReadOptions, notes: list[str]
) -> Sensor:
    """Return a stream's sensor, given `base`, the pose of the ego's tf frame."""
    is_fixed, frame = rig.is_fixed(stream.frame), stream.frame
    if is_fixed or names.base_rank(frame) is not None:
        frame = _origin(bag, rig, stream, options)
        notes.append(f"{stream.topic.name} is given in {stream.frame}; its rays start at {frame}.")
    is_skewed = not is_fixed and not names.is_compensated(stream.topic.name)
    world_from_sensor = base.then(rig.tree.chain(rig.ego, frame))
    sensor_from_cloud = rig.tree.chain(frame, stream.frame)
    deskews = options.deskew and is_skewed and rig.world is not None
    return Sensor(bag, stream, frame, world_from_sensor, sensor_from_cloud, deskews)


def require_one_rig(bag: Recording, rig: Rig, streams: list[Stream], *, chosen: bool) -> None:
    """Stop unless the streams are on one vehicle and, if nobody chose them, different sensors."""
    on_board, tied = rig.tree.paths(rig.ego, on_board=True), rig.tree.paths(rig.ego)
    for stream in streams:
        if stream.frame not in (tied if rig.is_fixed(stream.frame) else on_board):
            cause = f"has clouds that cannot be merged: tf does not put {stream.frame} on {rig.ego}"
            ask_for_topic(bag, streams, cause)
    for one, other in [] if chosen else combinations(streams, 2):
        frames = one.frame, other.frame
        has_no_origin = any(rig.is_fixed(f) or names.base_rank(f) is not None for f in frames)
        if has_no_origin or _same_place(rig, *frames):
            cause = f"has {one.topic.name} and {other.topic.name}, which may be one sensor's"
            ask_for_topic(bag, streams, cause)


def is_optical(bag: Recording, rig: Rig, stream: Stream) -> bool:
    """Return whether the ego's tf frame has z forward, by its name or by what is seen from it."""
    if names.is_optical(rig.ego) or rig.ego != stream.frame or "cam" not in rig.ego.lower():
        return names.is_optical(rig.ego)
    x, y, z = _returns(_cloud(bag, stream, 0).points).T
    return bool(len(z) and z.min() > 0 and np.median(z) > np.median(np.hypot(x, y)))


def _origin(bag: Recording, rig: Rig, stream: Stream, options: ReadOptions) -> str:
    """Return the frame of the sensor whose points were moved into the ego's or a fixed frame."""
    if names.is_ranger(rig.ego):
        return rig.ego
    rangers = list(filter(names.is_ranger, rig.tree.paths(rig.ego, on_board=True)))
    words = set(names.words(stream.topic.name))
    named = [frame for frame in rangers if set(names.words(frame)) - {"link", "frame"} <= words]
    for group in (rangers, named):
        if group and all(_same_place(rig, group[0], frame) for frame in group):
            return group[-1]  # the deepest is the optics
    if not rangers and (options.ego_frame or _could_be_sensor(bag, rig, stream)):
        return rig.ego
    remedy = "Give a topic in its sensor's own frame with --topic, or"
    frames = listed(rangers or list(rig.tree.paths(rig.ego, on_board=True)))
    raise VoxtideError(
        f"{bag.path} has {stream}, and tf does not tell where its rays start. {remedy}, if they "
        f"all start at one of these frames, name it with --ego-frame:{frames}"
    )


def _could_be_sensor(bag: Recording, rig: Rig, stream: Stream) -> bool:
    """Return whether the ego is clear of the road, as when a driver calls its frame base_link."""
    ego_from_cloud = rig.tree.chain(rig.ego, stream.frame)
    times_ns = stream.stamps_ns.tolist()
    index = next((i for i, time_ns in enumerate(times_ns) if ego_from_cloud.covers(time_ns)), 0)
    points = _returns(_cloud(bag, stream, index).points)
    ground_z_m = estimate_ground_z(transform(ego_from_cloud.at(times_ns[index]), points))
    return ground_z_m is None or ground_z_m < -_LOWEST_SENSOR_M


def _same_place(rig: Rig, one: str, other: str) -> bool:
    chain = rig.tree.chain(one, other)
    time_ns = max((int(each.times_ns[0]) for each in chain.trajectories), default=0)
    return bool(np.linalg.norm(chain.at(time_ns)[:3, 3]) < _SAME_SENSOR_M)


def _cloud(bag: Recording, stream: Stream, index: int) -> Cloud:
    row = int(stream.rows[index])
    return decode_cloud(bag.message(stream.topic, row), bag.name_of(stream.topic, row))


def _returns(points: Array) -> Array:
    return np.asarray(points[np.isfinite(points).all(axis=1) & points.any(axis=1)])
