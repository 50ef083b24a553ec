"""Whether two engines run the same network."""

from collections.abc import Iterator, Mapping

import numpy as np

from voxtide.core.arrays import F64, Array
from voxtide.core.poses import make_pose
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import model_grid, voxel_inputs
from voxtide.runtime.inputs import FIRST_DT_S
from voxtide.runtime.voxels import LIVE_FLOW

_CLOSE = 2e-3
_RIGS = (2, 3, 1)  # the first is traced, and the exporter would fix an axis of length 1


def made_up_stream(config: ModelConfig, frames: int) -> Iterator[dict[str, Array]]:
    """Yield noise as a turning ego's inputs, from a number of cameras that changes."""
    rng, grid = np.random.default_rng(0), model_grid(config)
    for index in range(frames):
        step_m = rng.uniform(-2, 2, 3) * grid.voxel_size_m
        inputs: dict[str, Array] = {
            "curr_from_prev": make_pose(step_m, yaw_rad=rng.uniform(-0.1, 0.1)).astype("f4"),
            "dt_s": np.array(rng.uniform(0.05, 0.2) if index else FIRST_DT_S, "f4"),
        }
        for name in voxel_inputs(config):
            states, codes = (rng.integers(0, n, grid.shape, np.uint8) for n in (2, 256))
            inputs[name] = np.where(rng.random(grid.shape) < 0.05, codes, states)
        if config.live_flow:
            columns = grid.shape[:2]
            tracked = rng.normal(0, 5, (*columns, 2)) * (rng.random((*columns, 1)) < 0.01)
            inputs[LIVE_FLOW] = tracked.astype("f4")
        if config.cameras:
            cameras = _RIGS[index % len(_RIGS)]
            views = [_image_from_ego(config, yaw) for yaw in rng.uniform(-3, 3, cameras)]
            inputs["images"] = rng.integers(0, 256, (cameras, *config.image_size, 3), np.uint8)
            inputs["image_from_cell"] = (np.array(views) @ grid.grid_from_cell).astype("f4")
        if config.plan:
            plan_xy_m = np.outer(config.horizons_s, rng.uniform(-8, 8, 2)).astype("f4")
            inputs["plan_xy_m"] = plan_xy_m * np.float32(np.nan if index % 3 == 2 else 1)
        yield inputs


def _image_from_ego(config: ModelConfig, yaw_rad: float) -> F64:
    height, width = config.image_size
    ahead = np.array([[width, -width, 0, 0], [height, 0, -width, 0], [2, 0, 0, 0]]) / 2
    return np.asarray(ahead @ make_pose((0.0, 0.0, -1.0), yaw_rad=yaw_rad))


def disagreement(first: Mapping[str, Array], second: Mapping[str, Array]) -> float:
    """Return the share of voxels in which any layer differs by more than rounding, or is NaN.

    Layers that are not by voxel are compared with those of their shape, and the worst share counts.
    """
    same: dict[tuple[int, ...], Array] = {}
    for name, layer in first.items():
        close = np.abs(layer.astype("f4") - second[name]) <= _CLOSE
        same[layer.shape] = close & same.get(layer.shape, True)
    return 1 - min(float(close.mean()) for close in same.values())
