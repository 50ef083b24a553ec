"""A bag as frames."""

from collections import Counter
from dataclasses import replace

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Body, Frame, Sweep
from voxtide.core.options import ReadOptions
from voxtide.core.poses import OPTICAL_FROM_UPRIGHT, invert
from voxtide.readers.bag import names, sensors, timeline, topics
from voxtide.readers.bag.cameras import find_cameras, picture_topics
from voxtide.readers.bag.recording import Recording
from voxtide.readers.bag.rig import find_rig
from voxtide.readers.bag.sensors import Sensor
from voxtide.readers.bag.survey import Survey
from voxtide.readers.bag.tf import Chain
from voxtide.readers.body import LazyBody
from voxtide.readers.pictures import LogWithPictures
from voxtide.readers.returns import moved_returns

_BODY_POSES = 1000  # the body is learned from a few scans, chosen among this many


class BagLog(LogWithPictures):
    """A frame for each cloud of the busiest sensor, or else picture, with the others' nearest."""

    format = "ROS bag"

    def __init__(self, bag: Recording, options: ReadOptions, needs_scans: bool) -> None:
        self.name = bag.path.resolve().name if bag.path.is_dir() else bag.path.stem
        self._outline = _outline(options.body_m) if options.body_m else None
        notes: list[str] = []
        pictures = picture_topics(bag)
        self.has_lidar = not pictures or topics.has_scans(bag, or_unread=needs_scans)
        survey = Survey(
            bag, topics.cloud_topics(bag, options.topic) if self.has_lidar else [], pictures
        )
        if self.has_lidar:
            scans = survey.clouds if options.topic else topics.live_scans(bag, survey.clouds, notes)
            scans = sorted(scans, key=lambda stream: -len(stream.rows))
            notes.append(f"The scans are {' and '.join(map(str, scans))}.")
            rig = find_rig(bag, survey, scans, options, notes)
            sensors.require_one_rig(bag, rig, scans, chosen=bool(options.topic))
            is_optical = sensors.is_optical(bag, rig, scans[0])
        else:
            scans, lead = [], max(survey.images, key=lambda stream: len(stream.rows))
            rig = find_rig(bag, survey, [lead], options, notes)
            is_optical = rig.ego == lead.frame or names.is_optical(rig.ego)

        # `base` places the ego's tf frame, which `upright` turns into the ego frame.
        base = upright = Chain()
        if is_optical:
            upright = Chain(((OPTICAL_FROM_UPRIGHT, False),))
            base = Chain(((OPTICAL_FROM_UPRIGHT, True),))
            notes.append(f"{rig.ego} has z forward, so the ego frame is turned to have z up.")
        if rig.world is None:
            self.pose_source = "missing"
        else:
            base = rig.tree.chain(rig.world, rig.ego)
        self._world_from_ego = base.then(upright)

        found = [sensors.find_sensor(bag, rig, scan, base, options, notes) for scan in scans]
        self._sensors = [timeline.with_poses(sensor, notes) for sensor in found]
        self._names, self._bodies = _names(self._sensors), list(map(_body, self._sensors))
        if scans:
            self._times_ns, self._scans = timeline.group(
                [s.stream.stamps_ns for s in self._sensors]
            )
        else:
            self._times_ns = timeline.posed_ns(lead, self._world_from_ego, notes)
            self._scans = np.empty((len(self._times_ns), 0), np.int64)
        self._cameras = find_cameras(bag, rig, survey.images, base, self._times_ns, notes)
        self.notes = tuple(notes)

    def __len__(self) -> int:
        return len(self._times_ns)

    def ego_pose(self, index: int) -> F64:
        """Return a frame's `world_from_ego`."""
        return self._world_from_ego.at(int(self._times_ns[index]))

    def _read(self, index: int) -> Frame:
        scans = enumerate(self._scans[index].tolist())
        sweeps = tuple(self._sweep(number, scan) for number, scan in scans if scan >= 0)
        return replace(self.pictures(index), sweeps=sweeps)

    def pictures(self, index: int) -> Frame:
        cameras = tuple(filter(None, (camera.at(index) for camera in self._cameras)))
        return Frame(int(self._times_ns[index]), self.ego_pose(index), (), cameras)

    def _sweep(self, number: int, scan: int) -> Sweep:
        sensor = self._sensors[number]
        (points, cloud), stamp_ns = sensor.read(scan), int(sensor.stream.stamps_ns[scan])
        pose, on_body = sensor.world_from_sensor.at(stamp_ns), self._bodies[number].contains(points)
        if self._outline:
            ego_from_sensor = invert(self._world_from_ego.at(stamp_ns)) @ pose
            on_body |= self._outline.contains(moved_returns(ego_from_sensor, points))
        return Sweep(points, pose, stamp_ns, self._names[number], cloud.intensity, on_body=on_body)


def _names(found: list[Sensor]) -> list[str]:
    """Return each sensor's frame, or its topic where that alone tells it from another."""
    uses = Counter(sensor.frame for sensor in found)
    return [s.frame if s.frame and uses[s.frame] == 1 else s.stream.topic.name for s in found]


def _outline(box_m: tuple[float, ...]) -> Body:
    if len(box_m) != 6 or not all(box_m[axis] < box_m[axis + 3] for axis in range(3)):
        raise VoxtideError(f"--body is {box_m}. Give the least x, y and z, and then the greatest.")
    return Body((box_m[0], box_m[1], box_m[2]), (box_m[3], box_m[4], box_m[5]))


def _body(sensor: Sensor) -> LazyBody:
    step = 1 + len(sensor.stream.rows) // _BODY_POSES
    poses = [sensor.world_from_sensor.at(t) for t in sensor.stream.stamps_ns[::step].tolist()]
    return LazyBody(np.array(poses), lambda index: sensor.read(index * step)[0])
