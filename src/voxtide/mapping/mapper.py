"""`Mapper`: sweeps in, three-state occupancy out."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F32, F64, U8, as_points
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Frame, Sweep
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy
from voxtide.core.poses import as_pose, make_pose
from voxtide.kernels.threads import thread_count
from voxtide.kernels.window import BEYOND, INVALID, RETURN
from voxtide.mapping.lattice import Lattice
from voxtide.mapping.octomap_model import OctomapModel
from voxtide.mapping.safe_model import SafeModel

MIN_VOXEL_SIZE_M = 0.02


@dataclass
class Counts:
    """What became of the points that a mapper was given."""

    returns: int = 0
    invalid: int = 0
    """NaN, infinite, at the sensor itself or more than 10 km from it."""
    beyond_range: int = 0
    """Their rays were cut at the range limit."""
    on_body: int = 0


class Mapper:
    """A live, block-sparse map on a lattice with a corner at the world origin.

    Args:
        voxel_size_m: 0.02 or more.
        max_range_m: Farther returns mark no obstacle, and their rays are cut here.
        sensor_model: "safe", or "octomap" for textbook log-odds, which never age.
        free_ttl_s: Free space that is not seen again is unobserved after at most this long.
        occupied_ttl_s: The same for obstacles.
        keep_all: Let nothing age, to map a whole log. Memory then grows with the drive.
        flow: Track what moves, and give occupancies `flow_mps` and `instance`.
        threads: By default, the cores that the process may use. Results do not depend on it.

    Use one mapper from one thread at a time.
    """

    def __init__(
        self,
        voxel_size_m: float = 0.2,
        max_range_m: float = 50.0,
        sensor_model: str = "safe",
        *,
        free_ttl_s: float = 2.0,
        occupied_ttl_s: float = 10.0,
        keep_all: bool = False,
        flow: bool = False,
        threads: int | None = None,
    ) -> None:
        if not MIN_VOXEL_SIZE_M <= voxel_size_m < math.inf:
            raise VoxtideError(
                f"The voxel size is {voxel_size_m}. Give {MIN_VOXEL_SIZE_M} or more, in metres."
            )
        if not 0 < max_range_m < math.inf:
            raise VoxtideError(
                f"The range is {max_range_m}. Give a finite length above 0, in metres."
            )
        threads = thread_count(threads)
        self.voxel_size_m, self.max_range_m = float(voxel_size_m), float(max_range_m)
        self.counts = Counts()
        self._model: SafeModel | OctomapModel
        if sensor_model == "safe":
            ttls_s = (math.inf, math.inf) if keep_all else (free_ttl_s, occupied_ttl_s)
            self._model = SafeModel(self.voxel_size_m, self.max_range_m, threads, *ttls_s)
        elif sensor_model == "octomap":
            self._model = OctomapModel(self.voxel_size_m, self.max_range_m, threads)
        else:
            raise VoxtideError(f"There is no sensor model {sensor_model!r}. Use safe or octomap.")
        self._lattice = Lattice(self.voxel_size_m, self.max_range_m)
        self._flow = None
        if flow:
            from voxtide.mapping.live_flow import LiveFlow  # tracking takes time to import

            self._flow = LiveFlow(self.voxel_size_m, self.max_range_m)

    def update(self, frame: Frame) -> None:
        """Insert each of a frame's sweeps, less the returns from the ego's own body."""
        for sweep in frame.sweeps:
            points, origin = sweep.points_world(), sweep.origin_world()
            on_body = np.flatnonzero(False if sweep.on_body is None else sweep.on_body)
            points[on_body] = origin
            self._insert(points, origin, frame.timestamp_ns)
            self.counts.on_body += len(on_body)
            self.counts.invalid -= len(on_body)
        if not frame.sweeps:
            self._insert([], frame.world_from_ego[:3, 3], frame.timestamp_ns)
        if self._flow:
            sweeps = [_bare_copy(sweep) for sweep in frame.sweeps]
            self._flow.add(sweeps, frame.world_from_ego, int(frame.timestamp_ns))

    def insert(self, points_world: ArrayLike, origin_world: ArrayLike, timestamp_ns: int) -> None:
        """Insert (N, 3) returns seen from the (3,) origin. With no points, time still passes."""
        points, origin = self._insert(points_world, origin_world, timestamp_ns)
        if self._flow:
            pose, timestamp_ns = make_pose(origin), int(timestamp_ns)
            with np.errstate(over="ignore"):
                sweep = Sweep((points - origin).astype(np.float32), pose, timestamp_ns)
            self._flow.add([sweep], pose, timestamp_ns)

    def _insert(
        self, points_world: ArrayLike, origin_world: ArrayLike, timestamp_ns: int
    ) -> tuple[F64, F64]:
        points = as_points(points_world, "points_world")
        origin = np.array(origin_world, np.float64)
        if origin.shape != (3,) or not np.abs(origin).max() < 1e9:
            raise VoxtideError(
                f"origin_world is {origin}. Give the sensor's position: three finite numbers."
            )
        if not isinstance(timestamp_ns, Integral) and not float(timestamp_ns).is_integer():
            raise VoxtideError(f"timestamp_ns is {timestamp_ns}. Give whole nanoseconds.")
        timestamp_ns = int(timestamp_ns)
        if self._model.timestamp_ns is None:
            self._lattice.start_at(origin)
        rays = self._lattice.rays(self._model.scratch, points, origin)
        self._model.insert(rays, timestamp_ns)
        self.counts.returns += int(np.count_nonzero(rays.kinds == RETURN))
        self.counts.invalid += int(np.count_nonzero(rays.kinds == INVALID))
        self.counts.beyond_range += int(np.count_nonzero(rays.kinds == BEYOND))
        return points, origin

    def state_at(self, points_world: ArrayLike) -> U8:
        """Return the (N,) `State` of the voxels that hold (N, 3) points."""
        return self._model.states_at(self._lattice.voxels(points_world))

    def probability_at(self, points_world: ArrayLike) -> F32:
        """Return the (N,) probabilities of being occupied, NaN where unobserved."""
        if not isinstance(self._model, OctomapModel):
            raise VoxtideError(
                'The safe model keeps no probabilities. Use state_at, or sensor_model="octomap".'
            )
        return self._model.probabilities_at(self._lattice.voxels(points_world))

    def occupancy(self, grid: GridSpec, world_from_grid: ArrayLike | None = None) -> Occupancy:
        """Return the map on a grid of any size and pose. A cell is free only if all of it is."""
        grid.require_memory()
        pose = as_pose(np.eye(4) if world_from_grid is None else world_from_grid, "world_from_grid")
        map_from_cell = self._lattice.map_from_cell(grid, pose)
        layers: dict[str, Any] = self._model.resample(grid, map_from_cell)
        if self._flow:
            layers |= self._flow.layers(layers["state"], grid, pose)
        timestamp_ns = self._model.timestamp_ns or 0
        return Occupancy(grid, world_from_grid=pose, timestamp_ns=timestamp_ns, **layers)


def _bare_copy(sweep: Sweep) -> Sweep:
    """Return a sweep without the log's annotations, in arrays that the caller cannot reuse."""
    on_body = None if sweep.on_body is None else np.array(sweep.on_body)
    pose = sweep.world_from_sensor.copy()
    return Sweep(np.array(sweep.points), pose, sweep.timestamp_ns, on_body=on_body)
