"""A simulated drive as a log like any other."""

from functools import cached_property
from typing import Any

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.frame import Frame
from voxtide.core.grid import GridSpec
from voxtide.core.log import Log
from voxtide.core.occupancy import Occupancy
from voxtide.sim.options import SimOptions, require_seed, require_within
from voxtide.sim.scene import Scene
from voxtide.sim.sensors.noise import reported_poses
from voxtide.sim.sensors.rig import PERIOD_S, Rig
from voxtide.sim.sensors.surfaces import CLASS_NAMES
from voxtide.sim.truth import Truth
from voxtide.sim.world import make_scene

MAX_FRAMES = 36_000  # an hour, which is the longest scene


class SimLog(Log):
    """A scene seen at 10 Hz. Each frame is made when it is asked for, the same in any order."""

    format = "simulated"
    class_names = CLASS_NAMES
    ground_z_m = 0.0

    def __init__(self, scene: Scene, seed: int, frames: int, options: SimOptions) -> None:
        self.scene, self.seed, self.options = scene, seed, options
        self.name = f"{scene.name}-{seed}"
        self._rig = Rig(options, seed)
        self._times_s = [index * PERIOD_S for index in range(frames)]
        self._reported = reported_poses(scene.ego.at(self._times_s), options, seed)

    def __len__(self) -> int:
        return len(self._times_s)

    def _read(self, index: int) -> Frame:
        return self._rig.frame(self.scene, self.time_s(index), self.ego_pose(index))

    def ego_pose(self, index: int) -> F64:
        return np.array(self._reported[index])

    def time_s(self, index: int) -> float:
        """Return a frame's time on the scene's clock."""
        return self._times_s[index]

    def truth(self, index: int, grid: GridSpec | None = None, horizon_s: float = 0.0) -> Occupancy:
        """Return the world `horizon_s` after a frame, on a grid at that frame's true ego pose.

        The default grid is Occ3D's.
        """
        time_s = self.time_s(index)
        grid = grid or GridSpec.around_ego()
        return self._truth.at(time_s + horizon_s, grid, self.scene.ego.at(time_s))

    @cached_property
    def _truth(self) -> Truth:
        return Truth(self.scene)

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave Embree's trees behind, so that the log can be sent to a worker process."""
        return SimLog, (self.scene, self.seed, len(self), self.options)


def simulate(
    scene: str | Scene = "street",
    *,
    seed: int = 0,
    frames: int = 40,
    options: SimOptions | None = None,
) -> SimLog:
    """Return a drive through a named scene, or through your own. The seed fixes every byte."""
    require_seed(seed)
    require_within("frames", frames, 1, MAX_FRAMES)
    if isinstance(scene, str):
        scene = make_scene(scene, seed, frames * PERIOD_S)
    return SimLog(scene, seed, frames, options or SimOptions())
