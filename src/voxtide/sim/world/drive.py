"""Driving the ego step by step, for closed-loop tests."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.sim.motion import Motion
from voxtide.sim.scene import Actor, Scene
from voxtide.sim.world.ego import FRONT_M, LENGTH_M, WIDTH_M, ego_states
from voxtide.sim.world.footprints import overlap
from voxtide.sim.world.names import DEBRIS
from voxtide.sim.world.paths import lane
from voxtide.sim.world.scenes import build_site

_CHECK_S = 0.02
"""Contact is tested this often within a step."""


class Drive:
    """A scene in which the caller sets the ego's speed along its lane.

    The route is `length_m` long, and others move for `duration_s`. Only the scene's subject ever
    enters the ego's lane.
    """

    def __init__(
        self,
        name: str = "street",
        seed: int = 0,
        *,
        speed_mps: float = 0.0,
        length_m: float = 100.0,
        duration_s: float = 30.0,
        debris: Sequence[str] = DEBRIS,
    ) -> None:
        if not (0 < length_m <= 50_000 and 0 <= speed_mps <= 100):
            raise VoxtideError(
                f"The route is {length_m:g} m long and starts at {speed_mps:g} m/s. "
                "Give a length of up to 50,000 m and a speed from 0 to 100 m/s."
            )
        site = build_site(name, seed, duration_s, debris, length_m)
        self.time_s, self.speed_mps, self.travelled_m = 0.0, speed_mps, 0.0
        self.collided = False
        """Whether the ego has ever touched an actor, an obstacle or a pothole in its lane."""
        self._scene, self._road, self._length_m = site.scene(name), site.road, length_m
        self._obstacles = np.array(site.obstacles).reshape(-1, 5)
        self._actors = {actor.instance: actor for actor in site.actors}
        self._cues = {cue: self._actors[cue.instance] for cue in site.cues}
        for actor in self._cues.values():
            waiting = Motion(np.zeros(1), actor.motion.states[:1])
            self._actors[actor.instance] = replace(actor, motion=waiting)
        self._instances = np.array(list(self._actors))
        self._ranges = np.array([_range(actor) for actor in site.actors]).reshape(-1, 2, 2)
        self._samples, self._count = np.empty((7, 64)), 0
        self._record(-1.0, -speed_mps, 0.0)
        self._record(0.0, 0.0, 0.0)

    @property
    def scene(self) -> Scene:
        """The scene as driven so far. Its meshes are the same objects at every step."""
        return replace(self._scene, actors=tuple(self._actors.values()), ego=self._ego)

    @property
    def finished(self) -> bool:
        """Whether the ego has reached the end of its route, where it stays."""
        return self.travelled_m >= self._length_m

    def advance(self, dt_s: float, speed_mps: float) -> None:
        """Drive on at a speed for a time. The caller keeps to its vehicle's limits."""
        if not (0 < dt_s <= 60 and 0 <= speed_mps <= 100):
            raise VoxtideError(
                f"A step of {dt_s:g} s at {speed_mps:g} m/s cannot be driven. "
                "Give a time of up to 60 s and a speed from 0 to 100 m/s."
            )
        step_m = min(speed_mps * dt_s, self._length_m - self.travelled_m)
        acceleration_mps2, start_s = (speed_mps - self.speed_mps) / dt_s, self.time_s
        self._cue(step_m, dt_s)
        self.time_s, self.travelled_m = start_s + dt_s, self.travelled_m + step_m
        self.speed_mps = 0.0 if self.finished else speed_mps
        self._record(self.time_s, self.travelled_m, acceleration_mps2)
        self.collided |= self._touches(np.linspace(start_s, self.time_s, int(dt_s / _CHECK_S) + 2))

    def path_ahead(self, length_m: float = 40.0) -> F64:
        """Return (N, 2) points of the lane in the ego's frame, about 0.5 m apart."""
        s_m = self._s_m + np.linspace(0, length_m, int(np.ceil(length_m / 0.5)) + 1)
        world = self._road.point(*lane(self._road.layout.ego_d_m).at(s_m).T)
        world_from_ego = self._ego.at(self.time_s)
        return np.asarray((world - world_from_ego[:3, 3]) @ world_from_ego[:3, :2])

    @property
    def _s_m(self) -> float:
        return self._road.route_m[0] + self.travelled_m

    @property
    def _ego(self) -> Motion:
        return Motion(self._samples[0, : self._count], self._samples[1:, : self._count].T)

    def _record(self, time_s: float, travelled_m: float, acceleration_mps2: float) -> None:
        if self._count == self._samples.shape[1]:
            self._samples = np.tile(self._samples, 2)
        values = np.array([self._road.route_m[0] + travelled_m, self.speed_mps, acceleration_mps2])
        state = ego_states(self._road, *values[:, None])[0]
        if self._count:
            state[5] = np.unwrap([self._samples[6, self._count - 1], state[5]])[1]
        self._samples[:, self._count] = time_s, *state
        self._count += 1

    def _cue(self, step_m: float, dt_s: float) -> None:
        for cue in list(self._cues):
            is_passed = cue.s_m < self._s_m + step_m
            if not (is_passed or (step_m == 0 and cue.halt_m[0] < self._s_m < cue.halt_m[1])):
                continue
            actor, share = self._cues.pop(cue), (cue.s_m - self._s_m) / step_m if is_passed else 0
            delay_s = self.time_s + dt_s * share - cue.time_s
            motion = Motion(actor.motion.times_s + delay_s, actor.motion.states)
            self._actors[cue.instance] = replace(actor, motion=motion)

    def _touches(self, times_s: F64) -> bool:
        ego = _rectangles(self._ego, times_s, (LENGTH_M, WIDTH_M), FRONT_M - LENGTH_M / 2)
        low, high = ego[:, :2].min(axis=0) - LENGTH_M, ego[:, :2].max(axis=0) + LENGTH_M
        near = ((self._ranges[:, 0] < high) & (self._ranges[:, 1] > low)).all(axis=1)
        actors = (self._actors[instance] for instance in self._instances[near])
        if any(overlap(ego, _rectangles(one.motion, times_s, one.size_m)).any() for one in actors):
            return True
        centres, reach_m = self._obstacles[:, :2], self._obstacles[:, 3:].sum(axis=1, keepdims=True)
        near = ((centres - reach_m < high) & (centres + reach_m > low)).all(axis=1)
        return bool(overlap(ego[:, None], self._obstacles[near]).any())


def _range(actor: Actor) -> F64:
    """Return the lower and upper (x, y) of all that an actor ever covers."""
    xy, reach_m = actor.motion.states[:, :2], max(actor.size_m[:2])
    return np.array([xy.min(axis=0) - reach_m, xy.max(axis=0) + reach_m])


def _rectangles(motion: Motion, times_s: F64, size_m: Sequence[float], ahead_m: float = 0.0) -> F64:
    poses = motion.at(times_s)
    centres = poses[:, :2, 3] + ahead_m * poses[:, :2, 0]
    halves = np.broadcast_to(np.array(size_m[:2]) / 2, centres.shape)
    return np.column_stack([centres, np.arctan2(poses[:, 1, 0], poses[:, 0, 0]), halves])
