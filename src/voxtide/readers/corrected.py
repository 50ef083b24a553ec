"""A reader's log, with its poses replaced by ones worked out from the scans."""

import math
from dataclasses import replace
from threading import RLock
from typing import Protocol

import numpy as np

from voxtide.core.arrays import F32, F64
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Frame, Sweep
from voxtide.core.log import Log
from voxtide.core.poses import invert
from voxtide.readers.body import LazyBody
from voxtide.readers.returns import points_ego

_MAX_HELD = 48
_BEHIND = 4  # threads may ask a little out of order
_BODY_TRAVEL_M, _BODY_FRAMES, _BODY_LOOK_AHEAD = 10.0, 40, 100


class Odometry(Protocol):
    """Gives each scan's pose from that scan and those before it."""

    def step(self, points_ego: F64, given: F64, timestamp_ns: int) -> F64: ...


class CorrectedLog(Log):
    """Poses are found once, in order, as far as the frames that have been asked for."""

    def __init__(self, log: Log, odometry: Odometry, max_points: int | None = None) -> None:
        self._describe_as(log)
        self._log, self._odometry, self._max_points = log, odometry, max_points
        self._lock = RLock()
        self._poses: list[F64 | VoxtideError] = []
        self._held: dict[int, Frame] = {}  # read for their poses, and soon to be asked for
        self._lost: VoxtideError | None = None

    def __len__(self) -> int:
        return len(self._log)

    def ego_pose(self, index: int) -> F64:
        index = range(len(self))[index]
        with self._lock:
            self._advance(index, wanted=len(self))
            pose = self._poses[index]
        if isinstance(pose, VoxtideError):
            raise pose
        return pose.copy()

    def _read(self, index: int) -> Frame:
        return with_ego_at(self._unmoved(index), self.ego_pose(index))

    def _unmoved(self, index: int) -> Frame:
        with self._lock:
            self._held = {i: frame for i, frame in self._held.items() if i >= index - _BEHIND}
            self._advance(index, wanted=index)
            frame = self._held.pop(index, None)
        return frame or self._log[index]

    def _advance(self, last: int, wanted: int) -> None:
        """Find the poses up to `last`, holding on to the frames from about `wanted` on."""
        for index in range(len(self._poses), last + 1):
            if self._lost is not None:
                self._poses.append(self._lost)
                continue
            try:
                frame = self._log[index]
            except VoxtideError as error:  # it spoils its own frame only
                self._poses.append(error)
                continue
            self._poses.append(self._step(index, frame))
            if wanted - _BEHIND <= index and wanted < len(self) and len(self._held) < _MAX_HELD:
                self._held[index] = frame

    def _step(self, index: int, frame: Frame) -> F64 | VoxtideError:
        points = points_ego(frame, self._max_points)
        try:
            return self._odometry.step(points, frame.world_from_ego.copy(), frame.timestamp_ns)
        except VoxtideError as error:
            self._lost = VoxtideError(
                f"{self.name}: the pose of frame {index} cannot be estimated, as {error}. Give "
                "poses with the log, or check that its scans are in order, close in time and in "
                "the sensor's frame."
            )
            return self._lost


class PoselessLog(CorrectedLog):
    """A log that came with no poses, so that its reader could not learn the ego's body either."""

    def __init__(self, log: Log, odometry: Odometry) -> None:
        super().__init__(log, odometry)
        self._lesson: list[int] = []  # the first frames that are apart from each other
        self._searched = 0
        self._bodies: dict[str, LazyBody] = {}

    def _unmoved(self, index: int) -> Frame:
        frame = super()._unmoved(index)
        with self._lock:
            if not self._has_lesson_near(index) or not self._lesson:
                return frame
            bodies = [self._body(sweep) for sweep in frame.sweeps]
        return replace(frame, sweeps=tuple(map(_marked, frame.sweeps, bodies)))

    def _has_lesson_near(self, index: int) -> bool:
        """Look ahead for enough travel to learn from, though not through a long wait at the start.

        The answer depends on `index` alone, not on which frames were read before.
        """
        horizon = index + _BODY_LOOK_AHEAD
        while not self._is_lesson_over() and self._searched <= horizon:
            self._advance(self._searched, wanted=index)
            pose = self._poses[self._searched]
            if not isinstance(pose, VoxtideError) and (
                not self._lesson or self._apart_m(self._lesson[-1], self._searched) > 0.05
            ):
                self._lesson.append(self._searched)
            self._searched += 1
        return self._is_lesson_over() and self._searched <= horizon + 1

    def _is_lesson_over(self) -> bool:
        return self._searched == len(self) or (
            len(self._lesson) >= _BODY_FRAMES
            or (
                len(self._lesson) >= 8
                and self._apart_m(self._lesson[0], self._lesson[-1]) >= _BODY_TRAVEL_M
            )
        )

    def _apart_m(self, first: int, second: int) -> float:
        return math.dist(self.ego_pose(first)[:3, 3], self.ego_pose(second)[:3, 3])

    def _body(self, sweep: Sweep) -> LazyBody:
        def read_points(step: int) -> F32:
            index = self._lesson[step]
            sweeps = (self._held.get(index) or self._log[index]).sweeps
            points = (other.points for other in sweeps if other.sensor == sweep.sensor)
            return next(points, np.empty((0, 3), np.float32))

        if sweep.sensor not in self._bodies:
            ego_from_sensor = sweep.world_from_sensor  # the reader's ego pose is the identity
            poses = np.array([self.ego_pose(index) for index in self._lesson])
            self._bodies[sweep.sensor] = LazyBody(poses @ ego_from_sensor, read_points)
        return self._bodies[sweep.sensor]


def _marked(sweep: Sweep, body: LazyBody) -> Sweep:
    on_body = body.contains(sweep.points)
    return replace(sweep, on_body=on_body if sweep.on_body is None else on_body | sweep.on_body)


def with_ego_at(frame: Frame, world_from_ego: F64) -> Frame:
    """Return a frame whose sensors and boxes have kept their places around a new ego pose."""
    if np.array_equal(world_from_ego, frame.world_from_ego):
        return frame
    ego_from_old = invert(frame.world_from_ego)

    def move(pose: F64) -> F64:
        is_ego = np.array_equal(pose, frame.world_from_ego)
        return world_from_ego.copy() if is_ego else world_from_ego @ (ego_from_old @ pose)

    return replace(
        frame,
        world_from_ego=world_from_ego,
        sweeps=tuple(replace(s, world_from_sensor=move(s.world_from_sensor)) for s in frame.sweeps),
        cameras=tuple(
            replace(c, world_from_camera=move(c.world_from_camera)) for c in frame.cameras
        ),
        boxes=tuple(replace(b, world_from_box=move(b.world_from_box)) for b in frame.boxes),
    )
