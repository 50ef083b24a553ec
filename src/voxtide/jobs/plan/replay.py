"""The speed limit of any frame of an output folder."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from voxtide.core.vehicle import Caution, Vehicle, margin_for
from voxtide.jobs.plan.routes import continued, driven_route, given_route
from voxtide.jobs.plan.timing import ages_s, driver_speeds_mps
from voxtide.planning.costmap import costmap
from voxtide.planning.speed import speed_limit
from voxtide.readers.path_file import read_path
from voxtide.store.poses import load_pose
from voxtide.store.reader import Output
from voxtide.view.plan.rows import Moment, Row


class Replay:
    """Holds each frame's pose and time, and reads its voxels only when asked."""

    def __init__(
        self,
        output: Output,
        path: Path | None,
        vehicle: Vehicle,
        caution: Caution,
        margin_m: float | None,
    ) -> None:
        grid = output.meta.grid
        self.output = output.only("top_m", "semantics", "interior", "flow_mps")
        self.vehicle, self.caution = vehicle, caution
        self.margin_m = margin_for(grid.voxel_size_m, margin_m)
        self._numbers, stamps_ns = output.numbers, output.timestamps_ns()
        start_ns, poses = min(stamps_ns), np.array([load_pose(file) for file in output.paths])
        self._times_s = np.array([(stamp_ns - start_ns) / 1e9 for stamp_ns in stamps_ns])
        self._driver_mps = driver_speeds_mps(self._times_s, poses[:, :3, 3])
        self._ages_s = ages_s(self._times_s)
        reach_m = max(np.hypot(*grid.corners_m[:, :2].T).max(), caution.stopping_m(caution.cap_mps))
        reach_m = min(reach_m, 4 * grid.voxel_size_m * math.hypot(*grid.shape[:2]))
        self._reach_m = reach_m
        self._route = (
            driven_route(poses, self._times_s, reach_m)
            if path is None
            else given_route(poses, read_path(path), reach_m, str(path))
        )

    def at(self, index: int) -> Moment:
        """Work out one frame."""
        occupancy, path_m = self.output[index], continued(self._route(index), self._reach_m)
        reversing = bool(path_m[1, 0] < 0)
        vehicle = replace(self.vehicle, front_m=self.vehicle.rear_m) if reversing else self.vehicle
        costs = costmap(occupancy, vehicle, self.caution, class_names=self.output.meta.class_names)
        age_s = float(self._ages_s[index])
        limit = speed_limit(costs, path_m, None, self.caution, margin_m=self.margin_m, age_s=age_s)
        places_m = occupancy.grid.centres_m(limit.voxels[:1])
        x_m, y_m = places_m[0, :2].tolist() if len(places_m) else (math.nan, math.nan)
        row = Row(
            frame=self._numbers[index],
            timestamp_ns=occupancy.timestamp_ns,
            time_s=float(self._times_s[index]),
            speed_mps=limit.speed_mps,
            driver_mps=float(self._driver_mps[index]),
            reason=limit.reason,
            clear_m=limit.clear_m,
            x_m=x_m,
            y_m=y_m,
            age_s=age_s,
            reversing=reversing,
            why=limit.why,
        )
        return Moment(row, limit, path_m)
