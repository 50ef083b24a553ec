"""What a network is given for each frame of a stream."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F64, Array
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Frame
from voxtide.core.grid import GridSpec
from voxtide.core.poses import as_pose, invert
from voxtide.kernels.threads import both, thread_count
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import voxel_inputs
from voxtide.runtime.lidar import MapVoxels, SweepVoxels

FIRST_DT_S = -1.0
_TOP_SPEED_MPS, _SHORTEST_S = 80.0, 0.1  # a longer step than these allow is a jump of the poses


class Feeder:
    """Turns one stream's frames, in order, into NumPy inputs with no batch axis.

    The stream starts anew, live map and all, where time runs backwards or the pose jumps. After a
    mere gap the live map has aged, and the network drops its memory by `dt_s`.
    """

    def __init__(self, config: ModelConfig, grid: GridSpec, threads: int | None = None) -> None:
        self.config, self.grid, self._threads = config, grid, thread_count(threads)
        self._names = voxel_inputs(config)
        self._threads_each = max(self._threads // max(len(self._names), 1), 1)
        self._sweep = SweepVoxels(grid, self._threads_each)
        self.reset()

    def reset(self) -> None:
        """Take the next frame as a stream's first."""
        self._map = MapVoxels(self.grid, self._threads_each, self.config.live_flow)
        self._last: tuple[int, F64] | None = None
        self._sensed_ns: float = -math.inf

    @property
    def is_blind(self) -> bool:
        """Whether the model's sensors have given nothing for as long as it can remember."""
        memory_s = self.config.max_age_s if self.config.memory or self.config.live_map else 0
        return self._last is None or self._last[0] - self._sensed_ns > memory_s * 1e9

    def __call__(self, frame: Frame, plan_xy_m: ArrayLike | None = None) -> dict[str, Array]:
        """Take the next frame, and return its inputs.

        `plan_xy_m` is (H, 2): where the ego means to be at each of the model's horizons, in this
        frame's ego frame. NaN is for no plan.
        """
        inputs = self._plan(plan_xy_m) | self._motion(frame)
        casts: dict[str, Callable[[], dict[str, Array]]] = {
            "sweep": lambda: {"sweep": self._sweep(frame)},
            "live_map": lambda: self._map(frame),
        }
        if len(self._names) == len(casts):
            sweep, live_map = both(self._threads, *casts.values())
            inputs |= sweep | live_map
        elif self._names:
            inputs |= casts[self._names[0]]()
        if self.config.cameras:
            from voxtide.runtime.cameras import camera_inputs

            inputs |= camera_inputs(frame, self.grid, self.config.image_size)
        has_pictures = self.config.cameras and frame.cameras
        if has_pictures or (self._names and inputs[self._names[0]].any()):
            self._sensed_ns = int(frame.timestamp_ns)
        return inputs

    def _plan(self, plan_xy_m: ArrayLike | None) -> dict[str, Array]:
        if not self.config.plan:
            if plan_xy_m is not None:
                raise VoxtideError("The model takes no plan. Give none, or train with model.plan.")
            return {}
        shape = len(self.config.horizons_s), 2
        plan = np.array(np.full(shape, np.nan) if plan_xy_m is None else plan_xy_m, np.float32)
        reach_m = _TOP_SPEED_MPS * self.config.horizons_s[-1]
        if plan.shape != shape or (np.abs(plan) > reach_m).any():
            raise VoxtideError(
                f"plan_xy_m has shape {plan.shape}, or leads over {reach_m:g} m away. Give "
                f"{shape}: x and y in the ego frame at each horizon, or NaN."
            )
        return {"plan_xy_m": plan}

    def _motion(self, frame: Frame) -> dict[str, Array]:
        pose, time_ns = as_pose(frame.world_from_ego, "world_from_ego"), int(frame.timestamp_ns)
        curr_from_prev, dt_s = np.eye(4), FIRST_DT_S
        if self._last is not None:
            # Differences come first: float32 holds neither UTM metres nor Unix seconds.
            step, step_s = invert(pose) @ self._last[1], (time_ns - self._last[0]) / 1e9
            reach_m = _TOP_SPEED_MPS * max(step_s, _SHORTEST_S)
            if step_s >= 0 and np.linalg.norm(step[:3, 3]) <= reach_m:
                curr_from_prev, dt_s = step, step_s
            else:
                self.reset()
        self._last = time_ns, pose
        return {"curr_from_prev": curr_from_prev.astype("f4"), "dt_s": np.array(dt_s, np.float32)}
