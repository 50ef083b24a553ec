"""Everything that the ego carries, and the frame that it gives."""

from functools import lru_cache

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.frame import Box, Frame
from voxtide.core.poses import invert
from voxtide.sim.options import SimOptions
from voxtide.sim.scene import Scene
from voxtide.sim.sensors.camera import make_cameras
from voxtide.sim.sensors.caster import Caster
from voxtide.sim.sensors.crowd import Crowd
from voxtide.sim.sensors.lidar import Lidar
from voxtide.sim.sensors.noise import misdrawn
from voxtide.sim.sensors.view import View

PERIOD_S = 0.1


class Rig:
    """A LiDAR, cameras and a source of boxes. If `causal`, nothing is sensed after a timestamp."""

    def __init__(self, options: SimOptions, seed: int, *, causal: bool = False) -> None:
        self._options, self._seed = options, seed
        self._lidar = Lidar(options, seed, causal=causal)
        self._cameras = make_cameras(options, seed)
        self._caster, self._crowd = Caster(), lru_cache(1)(Crowd)

    def frame(self, scene: Scene, time_s: float, reported_from_ego: F64) -> Frame:
        """Return a frame sensed from the true pose, and placed at the reported one."""
        view = View(scene, self._crowd(scene.actors), self._caster, time_s)
        index = round(time_s / PERIOD_S)
        return Frame(
            view.timestamp_ns,
            reported_from_ego,
            (self._lidar.sweep(view, index, reported_from_ego),),
            tuple(camera.picture(view, reported_from_ego) for camera in self._cameras),
            self._boxes(view, index, reported_from_ego) if self._options.boxes else (),
        )

    def _boxes(self, view: View, index: int, reported_from_ego: F64) -> tuple[Box, ...]:
        """Boxes are drawn on sensor data, so they share the pose's error."""
        near = view.crowd.near(view.time_s, view.world_from_ego[:3, 3], self._lidar.model.range_m)
        reported_from_world = reported_from_ego @ invert(view.world_from_ego)
        poses = reported_from_world @ view.crowd.poses(near, [view.time_s])[:, 0]
        actors = [view.scene.actors[number] for number in near]
        poses[:, :, 3] += poses[:, :, 2] * np.array([a.size_m[2] / 2 for a in actors])[:, None]
        boxes = []
        for actor, pose in zip(actors, poses, strict=True):
            box = Box(pose, actor.size_m, actor.category, str(actor.instance))
            if noise_m := self._options.box_noise_m:
                box = misdrawn(box, noise_m, self._seed, index, actor.instance)
            boxes.append(box)
        return tuple(boxes)
