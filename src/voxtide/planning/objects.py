"""A detector's boxes and an occupancy, together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F64, I64
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Box
from voxtide.core.occupancy import Occupancy
from voxtide.planning.box_voxels import claim_voxels, classes_of, classes_under, flow_with
from voxtide.planning.costmap import Costmap, costmap
from voxtide.planning.obstacles import Obstacle, Obstacles
from voxtide.planning.path import Path
from voxtide.tracking.detections import Detections


@dataclass(frozen=True, eq=False)
class Objects:
    """One frame. Arrays have a row for each box, in the order given."""

    occupancy: Occupancy
    """With `instance`, and the boxes' classes and velocities in `semantics` and `flow_mps`."""
    class_names: Sequence[str]
    box_ids: I64
    """Odd, and the same from frame to frame."""
    box_velocities_mps: F64
    """(B, 2) along the grid's axes; NaN if unknown."""
    box_voxel_counts: I64
    unexplained: tuple[Obstacle, ...]

    def near(self, path_xy: ArrayLike, within_m: float = 2.0) -> tuple[Obstacle, ...]:
        """Return the unexplained obstacles near a path, in the order that it meets them."""
        from scipy.spatial import KDTree

        path, grid = Path.of(path_xy), self.occupancy.grid
        if not within_m >= 0:
            raise VoxtideError(f"within_m is {within_m}. Give zero or more metres.")
        if not self.unexplained:
            return ()
        steps = int(4 * path.along_m[-1] / grid.voxel_size_m) + 2
        along_m = np.linspace(0, path.along_m[-1], min(steps, 100_000))
        voxels = [obstacle.voxels for obstacle in self.unexplained]
        places_m = grid.centres_m(np.concatenate(voxels))[:, :2]
        _, nearest = KDTree(path.at(along_m)).query(places_m, distance_upper_bound=within_m)
        first = np.minimum.reduceat(nearest, np.cumsum([0, *map(len, voxels[:-1])]))
        order = np.argsort(first, kind="stable")
        return tuple(self.unexplained[i] for i in order[first[order] < len(along_m)])


class ObjectTracker:
    """Gives boxes their voxels, and follows the obstacles that no box explains.

    `class_names` are those of the occupancies' `semantics`, if they have any.
    """

    def __init__(self, class_names: Sequence[str] = ()) -> None:
        self._class_names = tuple(class_names)
        self._detections, self._obstacles = Detections(), Obstacles()
        self._time_ns = 0

    def update(
        self,
        scene: Occupancy | Costmap,
        boxes: Iterable[Box] = (),
        velocities_mps: ArrayLike | None = None,
    ) -> Objects:
        """Take the next frame: an occupancy, or its costmap for your own vehicle.

        Boxes and their (B, 2) velocities are in the world. An earlier time starts all tracks anew.
        """
        names = self._class_names
        costs = scene if isinstance(scene, Costmap) else costmap(scene, class_names=names)
        given = scene if isinstance(scene, Occupancy) else costs.occupancy
        pose, terrain = given.world_from_grid, costs.terrain
        if given.timestamp_ns < self._time_ns:
            self._detections.forget()
            self._obstacles.forget()
        self._time_ns = given.timestamp_ns
        placed = self._detections.follow(tuple(boxes), velocities_mps, pose, self._time_ns)
        raised = ~terrain.is_road(costs.vehicle.step_m)
        holders, behind = claim_voxels(costs, placed, raised)
        unexplained = self._obstacles.follow(costs, raised & (holders < 0), behind)

        cells, owners = terrain.cells[holders >= 0], holders[holders >= 0]
        instance = np.zeros(given.grid.shape, np.int32)
        instance.put(cells, placed.tracks[owners])
        for obstacle in unexplained:
            instance[tuple(obstacle.voxels.T)] = obstacle.id
        semantics, class_names = classes_under(costs, raised, names)
        classes = classes_of(placed.categories.tolist(), class_names)[owners]
        semantics.put(cells[classes >= 0], classes[classes >= 0])
        rates_mps = placed.velocity_mps @ pose[:3, :3]
        flow_mps = flow_with(given, cells, rates_mps[owners])
        marked = replace(given, instance=instance, semantics=semantics, flow_mps=flow_mps)
        counts = np.bincount(owners, minlength=len(placed.tracks))
        return Objects(marked, class_names, placed.tracks, rates_mps[:, :2], counts, unexplained)
