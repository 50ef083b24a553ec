"""A scene at one instant, as the ego's sensors reach it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F64
from voxtide.sim.scene import Scene
from voxtide.sim.sensors.caster import Caster, Hits
from voxtide.sim.sensors.crowd import Crowd
from voxtide.sim.sensors.rays import Rays


@dataclass(frozen=True, eq=False)
class View:
    scene: Scene
    crowd: Crowd
    caster: Caster
    time_s: float

    @property
    def timestamp_ns(self) -> int:
        return round(self.time_s * 1e9)

    @cached_property
    def world_from_ego(self) -> F64:
        return self.scene.ego.at(self.time_s)

    def poses(self, ego_from_sensor: F64, knots_s: ArrayLike) -> F64:
        """Return the true (K, 4, 4) `world_from_sensor` at K offsets from this instant."""
        return self.scene.ego.at(np.add(self.time_s, knots_s)) @ ego_from_sensor

    def cast(
        self, rays: Rays, ego_from_sensor: F64, limit_m: float, knots_s: ArrayLike = (0.0,)
    ) -> Hits:
        """Return what the rays of a sensor on the ego meet."""
        times_s, poses = np.add(self.time_s, knots_s), self.poses(ego_from_sensor, knots_s)
        return self.caster.cast(self.scene.static, self.crowd, rays, times_s, poses, limit_m)
