"""Future targets from a scene's exact motions."""

from collections.abc import Sequence
from dataclasses import fields, replace

from voxtide.core.arrays import F64
from voxtide.core.grid import GridSpec
from voxtide.core.poses import invert
from voxtide.learn.data.examples import Example
from voxtide.learn.data.futures import Later, columns_of, future_targets, planar
from voxtide.sim.scene import Mesh, Scene
from voxtide.sim.truth import Truth


class SceneFutures:
    """Voxelises only the actors that ever move, which takes far less than the whole truth."""

    def __init__(self, scene: Scene, grid: GridSpec, horizons_s: Sequence[float]) -> None:
        self._ego, self._grid, self._horizons_s = scene.ego, grid, horizons_s
        self._actors = tuple(actor for actor in scene.actors if len(actor.motion.times_s) > 1)
        nothing = Mesh(*(getattr(scene.static, field.name)[:0] for field in fields(Mesh)))
        self._truth = Truth(replace(scene, static=nothing, actors=self._actors))

    def __call__(self, time_s: float, ego_from_grid: F64) -> Example:
        """Return the targets of the frame at this time."""
        world_from_grid = self._ego.at(time_s) @ ego_from_grid
        grid_from_world = invert(world_from_grid)
        times_s = [time_s + horizon_s for horizon_s in (0, *self._horizons_s)]
        now, *frames = (columns_of(self._truth.at(t, self._grid, world_from_grid)) for t in times_s)
        poses = {
            actor.instance: grid_from_world @ actor.motion.at(times_s)
            for actor in self._actors
            if actor.instance in now.ids
        }
        egos = grid_from_world @ self._ego.at(times_s) @ ego_from_grid
        later = [
            Later(
                columns,
                {i: planar(pose[index] @ invert(pose[0])) for i, pose in poses.items()},
                planar(egos[index])[1],
            )
            for index, columns in enumerate(frames, 1)
        ]
        return future_targets(now, later, self._grid)
