"""Picture topics with their CameraInfo, as cameras."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from voxtide.core.arrays import F64, I64, U8
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Camera
from voxtide.readers.bag import messages, names
from voxtide.readers.bag.pictures import decode_picture, picture_size
from voxtide.readers.bag.recording import Recording, Topic
from voxtide.readers.bag.rig import Rig
from voxtide.readers.bag.survey import Stream
from voxtide.readers.bag.tf import Chain
from voxtide.readers.bag.timeline import period_ns
from voxtide.readers.nearest import nearest_each
from voxtide.readers.sound import as_intrinsics, is_tame

_FISHEYES = ("equidistant", "fisheye", "kannala_brandt")
_MODELS = ("", "plumb_bob", "radtan", "rational_polynomial", *_FISHEYES)


@dataclass(frozen=True, eq=False)
class BagCamera:
    """A stream of pictures, and which of them goes with each frame."""

    bag: Recording
    stream: Stream
    name: str
    world_from_camera: Chain
    intrinsics: F64
    distortion: F64 | None
    fisheye: bool
    by_frame: I64

    def at(self, frame: int) -> Camera | None:
        """Return the camera of a frame, if it has a picture and a pose near that time."""
        index = self.by_frame[frame]
        stamp_ns = int(self.stream.stamps_ns[index])
        if index < 0 or not self.world_from_camera.covers(stamp_ns):
            return None
        pose, image = self.world_from_camera.at(stamp_ns), partial(self._picture, index)
        return Camera(
            self.name, pose, self.intrinsics.copy(), stamp_ns, image, self.distortion, self.fisheye
        )

    def _picture(self, index: int) -> U8:
        place = self.stream.topic, int(self.stream.rows[index])
        return decode_picture(self.bag.message(*place), self.bag.name_of(*place))


def picture_topics(bag: Recording) -> list[Topic]:
    """Return the picture topics that have a CameraInfo."""
    return [topic for topic in bag.of_type(*messages.IMAGES) if _info_topic(bag, topic)]


def find_cameras(
    bag: Recording, rig: Rig, streams: list[Stream], base: Chain, times_ns: I64, notes: list[str]
) -> list[BagCamera]:
    """Return a camera for each CameraInfo, from the best of its picture topics."""
    found: dict[str, BagCamera] = {}
    for stream in sorted(streams, key=lambda stream: "mono" in stream.topic.name):
        info = _info_topic(bag, stream.topic)
        if info is None or info.name in found:
            continue
        try:
            found[info.name] = _camera(bag, rig, stream, info, base, times_ns)
        except VoxtideError as error:  # a map needs no pictures
            notes.append(f"{stream.topic.name} is left out: {error}")
    if bare := [t.name for t in bag.of_type(*messages.IMAGES) if not _info_topic(bag, t)]:
        notes.append(f"Left out, for want of a CameraInfo beside them: {', '.join(bare)}.")
    return list(found.values())


def _info_topic(bag: Recording, picture: Topic) -> Topic | None:
    """Return the CameraInfo in the deepest namespace that holds the pictures."""
    infos = bag.of_type(messages.CAMERA_INFO)
    above = [info for info in infos if picture.name.startswith(names.namespace(info.name))]
    deepest = max((len(names.namespace(info.name)) for info in above), default=0)
    above = [info for info in above if len(names.namespace(info.name)) == deepest]
    words = set(names.words(picture.name))
    return max(above, key=lambda info: len(words & set(names.words(info.name))), default=None)


def _camera(
    bag: Recording, rig: Rig, stream: Stream, topic: Topic, base: Chain, times_ns: I64
) -> BagCamera:
    info = bag.message(topic, len(topic) - 1)
    size = picture_size(bag.message(stream.topic, int(stream.rows[0])))
    if size is None:
        raise VoxtideError("it is not colour or grey pictures, raw or as JPEG or PNG.")
    frame = stream.frame or messages.header_of(info).frame
    if frame not in rig.tree.paths(rig.ego, on_board=True):
        raise VoxtideError(f"tf does not put its frame {frame} on {rig.ego}.")
    is_rectified = any(word.startswith("rect") for word in names.words(stream.topic.name))
    intrinsics, distortion, frame_from_camera = _calibration(info, is_rectified)
    chain = base.then(rig.tree.chain(rig.ego, frame)).then(Chain(((frame_from_camera, False),)))
    name = topic.name.removesuffix("camera_info").strip("/_").replace("/", "_") or "camera"
    fisheye = distortion is not None and info.distortion_model in _FISHEYES
    by_frame = nearest_each(stream.stamps_ns, times_ns, period_ns(times_ns) // 2)
    intrinsics = as_intrinsics(_for_size(intrinsics, info, size), "its CameraInfo")
    return BagCamera(bag, stream, name, chain, intrinsics, distortion, fisheye, by_frame)


def _calibration(info: Any, is_rectified: bool) -> tuple[F64, F64 | None, F64]:
    """Return the intrinsics, the distortion, and the camera's pose in its tf frame."""
    k, d, p = (np.array(getattr(info, c if hasattr(info, c) else c.upper())) for c in "kdp")
    k, p = k.reshape(3, 3), p.reshape(3, 4)
    if not is_tame(np.concatenate([k, d, p], axis=None)).all():
        raise VoxtideError("its CameraInfo holds NaN, infinity or a number that is too large.")
    k[2] = p[2, :3] = 0, 0, 1  # some drivers leave these unfilled
    frame_from_camera = np.eye(4)
    if is_rectified and p[0, 0] > 0 and p[1, 1] > 0:
        intrinsics = as_intrinsics(p[:, :3], "its CameraInfo")
        # A stereo pair shares the left camera's frame, and P holds the right one's offset.
        frame_from_camera[:2, 3] = -p[:2, 3] / (p[0, 0], p[1, 1])
        return intrinsics, None, frame_from_camera
    if not (k[0, 0] > 0 and k[1, 1] > 0):
        raise VoxtideError("its CameraInfo has no focal length.")
    if d.any() and info.distortion_model not in _MODELS:
        raise VoxtideError(f"its distortion model, {info.distortion_model}, is unknown.")
    return k, d if d.any() and not is_rectified else None, frame_from_camera


def _for_size(intrinsics: F64, info: Any, size: tuple[int, int]) -> F64:
    """Return the intrinsics of pictures that are a region of the sensor, binned or scaled."""
    roi = info.roi
    full = roi.width or info.width or size[0], roi.height or info.height or size[1]
    scale = np.divide(size, full)
    picture_from_sensor = np.diag([*scale, 1.0])
    picture_from_sensor[:2, 2] = (0.5 - np.array([roi.x_offset, roi.y_offset])) * scale - 0.5
    return np.asarray(picture_from_sensor @ intrinsics)
