"""`LiveLimit`: sweeps in, a speed limit out, which bad timing can only lower."""

import math
from dataclasses import replace
from functools import partial
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F64, as_points
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Frame
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy
from voxtide.core.poses import as_pose, invert, transform
from voxtide.core.vehicle import Caution, Vehicle, margin_for
from voxtide.mapping.mapper import Mapper
from voxtide.planning.costmap import Costmap, costmap
from voxtide.planning.path import Path
from voxtide.planning.speed import SpeedLimit, speed_limit

_VEHICLE, _CAUTION, _GRID = Vehicle(), Caution(), GridSpec.around_ego()
_FEWEST_RETURNS = 100  # a covered sensor still gives a few


class LiveLimit:
    """The speed limit of a vehicle on the move. Only a new, timely, full sweep can raise it.

    Args:
        grid: In the ego's frame. The map has the same voxel size.
        flow: Let the mapper estimate what moves, and how fast.
        margin_m: Kept from voxels' centres; one voxel by default.
        late_s: A sweep that is older than this when it is given is late.
        timeout_s: The limit is zero once the last good sweep is older than this.

    Every `world_from_ego` is the pose at `now_ns`, and `path_xy` is (N, 2) in that ego frame.
    Use it from one thread at a time.
    """

    def __init__(
        self,
        vehicle: Vehicle = _VEHICLE,
        caution: Caution = _CAUTION,
        *,
        grid: GridSpec = _GRID,
        flow: bool = False,
        margin_m: float | None = None,
        late_s: float = 0.2,
        timeout_s: float = 1.0,
    ) -> None:
        if not 0 < late_s <= timeout_s < math.inf:
            raise VoxtideError(
                f"late_s is {late_s} and timeout_s is {timeout_s}. "
                "Give finite seconds above 0, with late_s no more than timeout_s."
            )
        margin_for(grid.voxel_size_m, margin_m)
        self._vehicle, self._caution, self._grid, self._margin_m = vehicle, caution, grid, margin_m
        self._late_s, self._timeout_s = late_s, timeout_s
        self._new_mapper = partial(Mapper, grid.voxel_size_m, flow=flow)
        self.mapper = self._new_mapper()
        self._good: Costmap | None = None
        self._newest_ns = self._now_ns = -(2**63)
        self._ceiling_mps = 0.0
        self._path_world = np.zeros((1, 3))

    def warm_up(self) -> None:
        """Compile or load all that a sweep needs, on a made-up scene that leaves no trace."""
        mapper = self._new_mapper()
        for step in range(8):
            mapper.insert(_yard(0.2 * step), (0.0, 0.0, 1.8), step * 10**8)
            occupancy = mapper.occupancy(_GRID)
        flow_mps = np.ones((*_GRID.shape, 2), np.float32)
        for each in (occupancy, replace(occupancy, flow_mps=flow_mps, top_m=None)):
            speed_limit(each, [(0.0, 0.0), (30.0, 0.0)])

    def insert(
        self,
        points: ArrayLike,
        world_from_sensor: ArrayLike,
        timestamp_ns: int,
        *,
        world_from_ego: ArrayLike,
        path_xy: ArrayLike,
        now_ns: int,
        in_world: bool = False,
    ) -> SpeedLimit:
        """Map (N, 3) points in the sensor's frame, or `in_world`, and return the limit."""
        sensor, returns = as_pose(world_from_sensor, "world_from_sensor"), self._returns
        points = as_points(points, "points")
        pose = self._begin(world_from_ego, path_xy, now_ns, timestamp_ns)
        points = points if in_world else transform(sensor, points)
        self.mapper.insert(points, sensor[:3, 3], timestamp_ns)
        return self._mapped(pose, timestamp_ns, self._returns - returns)

    def update(
        self,
        frame: Frame,
        *,
        path_xy: ArrayLike,
        now_ns: int,
        world_from_ego: ArrayLike | None = None,
    ) -> SpeedLimit:
        """Map all of a frame's sweeps, and return the limit. The pose is by default the frame's."""
        given = frame.world_from_ego if world_from_ego is None else world_from_ego
        pose, returns = self._begin(given, path_xy, now_ns, frame.timestamp_ns), self._returns
        self.mapper.update(frame)
        return self._mapped(pose, frame.timestamp_ns, self._returns - returns)

    def use(
        self, occupancy: Occupancy, *, world_from_ego: ArrayLike, path_xy: ArrayLike, now_ns: int
    ) -> SpeedLimit:
        """Return the limit by an occupancy from elsewhere, which has its own pose and timestamp."""
        pose = self._begin(world_from_ego, path_xy, now_ns, occupancy.timestamp_ns)
        return self._judge(occupancy, pose, full=bool(occupancy.state.any()))

    def tick(
        self, *, world_from_ego: ArrayLike, now_ns: int, path_xy: ArrayLike | None = None
    ) -> SpeedLimit:
        """Return the limit when no sweep has come, by default along the rest of the last path."""
        pose = as_pose(world_from_ego, "world_from_ego")
        if path_xy is None:
            path_xy = _rest_of(transform(invert(pose), self._path_world)[:, :2])
        return self._held(self._begin(pose, path_xy, now_ns, now_ns))

    @property
    def _returns(self) -> int:
        return self.mapper.counts.returns

    def _begin(self, pose: ArrayLike, path_xy: ArrayLike, now_ns: int, timestamp_ns: int) -> F64:
        """Check a call's arguments before anything changes, then take its path and time."""
        pose, points_m = as_pose(pose, "world_from_ego"), Path.of(path_xy).points_m
        for name, value in (("now_ns", now_ns), ("timestamp_ns", timestamp_ns)):
            if not isinstance(value, Integral):
                raise VoxtideError(f"{name} is {value!r}. Give nanoseconds as an integer.")
        if (ahead_s := (int(timestamp_ns) - int(now_ns)) / 1e9) > self._late_s:
            raise VoxtideError(
                f"The timestamp is {ahead_s:g} s after now_ns. Take both from the same clock."
            )
        self._now_ns = max(self._now_ns, int(now_ns))
        self._path_world = transform(pose, np.column_stack([points_m, np.zeros(len(points_m))]))
        return pose

    def _mapped(self, pose: F64, timestamp_ns: int, returns: int) -> SpeedLimit:
        occupancy = self.mapper.occupancy(self._grid, pose)
        if occupancy.timestamp_ns != timestamp_ns:
            occupancy = replace(occupancy, timestamp_ns=timestamp_ns)
        return self._judge(occupancy, pose, full=returns >= _FEWEST_RETURNS)

    def _judge(self, occupancy: Occupancy, pose: F64, full: bool) -> SpeedLimit:
        costs = costmap(occupancy, self._vehicle, self._caution)
        new, age_s = occupancy.timestamp_ns > self._newest_ns, self._age_s(costs)
        self._newest_ns = max(self._newest_ns, occupancy.timestamp_ns)
        if not (full and new and age_s <= self._late_s):
            return self._held(pose, costs) if full else self._held(pose)
        limit = self._limit(costs, age_s)
        self._good, self._ceiling_mps = costs, limit.speed_mps
        return limit

    def _held(self, pose: F64, *doubtful: Costmap) -> SpeedLimit:
        """Return the least of the last limit, the last good map's and a doubtful one's.

        The good map is asked again, since an obstacle may have faded from a later one.
        """
        if self._good is None:
            nothing = Occupancy(self._grid, np.zeros(self._grid.shape, np.uint8), pose)
            limit = self._limit(costmap(nothing, self._vehicle, self._caution), 0.0)
            return _at_most(limit, 0.0, "No good sweep has come yet.")
        age_s = self._age_s(self._good)
        limits = (self._limit(costs, age_s) for costs in (self._good, *doubtful))
        limit = min(limits, key=lambda each: each.speed_mps)
        ceiling_mps = self._ceiling_mps if age_s <= self._timeout_s else 0.0
        limit = _at_most(limit, ceiling_mps, f"The last good sweep is {age_s:.1f} s old.")
        self._ceiling_mps = limit.speed_mps
        return limit

    def _age_s(self, costs: Costmap) -> float:
        return max(self._now_ns - costs.occupancy.timestamp_ns, 0) / 1e9

    def _limit(self, costs: Costmap, age_s: float) -> SpeedLimit:
        path_xy = transform(invert(costs.occupancy.world_from_grid), self._path_world)[:, :2]
        return speed_limit(costs, path_xy, margin_m=self._margin_m, age_s=age_s)


def _at_most(limit: SpeedLimit, ceiling_mps: float, why: str) -> SpeedLimit:
    limit = replace(limit, profile_mps=np.minimum(limit.profile_mps, ceiling_mps))
    if limit.speed_mps <= ceiling_mps > 0:
        return limit
    none = limit.voxels[:0]
    return replace(limit, speed_mps=ceiling_mps, reason="unobserved", why=why, voxels=none)


def _rest_of(path_xy: F64) -> F64:
    """Return what is ahead of the origin, of a path that began where the vehicle then was."""
    if len(path_xy) == 1:
        return np.zeros((1, 2))
    path = Path(path_xy, np.append(0.0, np.cumsum(np.hypot(*np.diff(path_xy, axis=0).T))))
    along_m = np.linspace(0, 2 * np.hypot(*path_xy[0]), 201)  # no farther, as a path may loop
    here_m = along_m[np.hypot(*path.at(along_m).T).argmin()]
    ahead_m = path.along_m[path.along_m > here_m + 0.1]
    return np.vstack([(0.0, 0.0), path.at(ahead_m if len(ahead_m) else np.array([here_m + 2]))])


def _yard(walked_m: float) -> F64:
    """Return (N, 3) returns from level ground, a wall around it and someone who crosses."""
    ranges_m, angles = np.meshgrid(np.arange(3.0, 20.0, 0.3), np.linspace(0, 2 * np.pi, 360))
    across_m, heights_m = np.minimum(ranges_m, 17.0), np.maximum(ranges_m - 17.0, 0.0)
    still = np.stack([across_m * np.cos(angles), across_m * np.sin(angles), heights_m], axis=-1)
    person = np.mgrid[8:8.1:1, 2:2.5:0.05, 0.1:1.8:0.05].reshape(3, -1).T - (0, walked_m, 0)
    return np.vstack([still.reshape(-1, 3), person])
