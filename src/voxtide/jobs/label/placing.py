"""The grid that a log is labelled on, and the frame that it is in."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.benchmarks import BENCHMARKS, Benchmark
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Frame
from voxtide.core.grid import GridSpec
from voxtide.core.log import Log
from voxtide.core.poses import invert, make_pose
from voxtide.jobs.options import LabelOptions, MapOptions
from voxtide.readers import default_grid

_SIZES = ("voxel_size_m", "half_width_m", "height_m")
_ROAD_ABOVE_FLOOR_M = 1.0
_FACING_AHEAD = math.cos(math.radians(10))


class _Moved(Log):
    """A log whose ego frame is another one on the same vehicle."""

    def __init__(self, log: Log, ego_from_grid: F64, ground_z_m: float) -> None:
        self._log, self._ego_from_grid = log, ego_from_grid
        self._describe_as(log)
        self.ground_z_m = ground_z_m

    def __len__(self) -> int:
        return len(self._log)

    def _read(self, index: int) -> Frame:
        frame = self._log[index]
        return replace(frame, world_from_ego=frame.world_from_ego @ self._ego_from_grid)

    def ego_pose(self, index: int) -> F64:
        return self._log.ego_pose(index) @ self._ego_from_grid


def fixed_grid(options: LabelOptions) -> GridSpec | None:
    """Return the grid if it does not depend on the log. Raise if the options disagree on it."""
    sizes = _sizes(options)
    GridSpec.around_ego(**sizes)
    is_own = (options.lower_m, options.shape) != (None, None)
    if grid := BENCHMARKS[options.format].grid:
        reach_m, height_m = grid.upper_m[1], grid.upper_m[2] - grid.lower_m[2]
        its = dict(zip(_SIZES, (grid.voxel_size_m, reach_m, height_m), strict=True))
        if is_own or not all(math.isclose(its[name], size) for name, size in sizes.items()):
            raise VoxtideError(
                f"The {options.format} format has its own grid, of {grid.voxel_size_m:g} m voxels. "
                "Leave out the grid's flags, or use --format voxtide."
            )
        return grid
    if not is_own:
        return None
    if options.lower_m is None or options.shape is None or set(sizes) - {"voxel_size_m"}:
        raise VoxtideError(
            "For a grid of your own, give both --lower and --shape, and neither --half-width nor "
            "--height."
        )
    size_m = sizes.get("voxel_size_m", MapOptions.voxel_size_m)
    return GridSpec(options.lower_m, size_m, options.shape)


def place(log: Log, options: LabelOptions, tell: Callable[[str], None]) -> tuple[Log, GridSpec]:
    """Return the log with its ego in the grid's frame, and the grid."""
    benchmark, grid = BENCHMARKS[options.format], fixed_grid(options)
    if grid is None:
        return log, default_grid(log, **_sizes(options))
    if benchmark.grid is None:
        return log, grid
    road_z_m = round(default_grid(log).lower_m[2] + _ROAD_ABOVE_FLOOR_M, 9)
    ego_from_grid = make_pose((0.0, 0.0, road_z_m))
    if benchmark.frame == "lidar":
        ego_from_grid = _lidar_frame(log, benchmark, tell)
    elif road_z_m:
        tell(f"note: Heights are from the road, at z = {road_z_m:.2f} m of the log's ego frame.")
    road_z_m -= ego_from_grid[2, 3]
    if road_z_m < grid.lower_m[2]:
        tell(f"warning: The road is {-road_z_m:.1f} m under the LiDAR, below the format's grid.")
    if np.allclose(ego_from_grid, np.eye(4), rtol=0, atol=1e-9):
        return log, grid
    return _Moved(log, ego_from_grid, road_z_m), grid


def _sizes(options: LabelOptions) -> dict[str, float]:
    return {name: size for name in _SIZES if (size := getattr(options, name)) is not None}


def _lidar_frame(log: Log, benchmark: Benchmark, tell: Callable[[str], None]) -> F64:
    """Return the highest LiDAR's pose, with the ego's axes if its own are not about the same."""
    frame = next((frame for frame in log if frame.sweeps), None)
    if frame is None:
        raise VoxtideError(f"{log.name} has no sweep. Give a log with at least one scan.")
    mounts = [invert(frame.world_from_ego) @ sweep.world_from_sensor for sweep in frame.sweeps]
    mount: F64 = max(mounts, key=lambda pose: pose[2, 3])
    if mount.diagonal().min() >= _FACING_AHEAD:
        return mount
    tell(f"note: The grid is at the LiDAR but on the ego's axes: {benchmark.title} has x forward.")
    return make_pose(mount[:3, 3])
