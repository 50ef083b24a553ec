"""Clips from the simulator, with sensors and mounts varied so that a model carries over."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from voxtide.core.classes import OCC3D_CLASSES
from voxtide.core.grid import GridSpec
from voxtide.core.poses import make_pose
from voxtide.learn.data.examples import Example, class_table, example_of
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.lidar import MapVoxels, SweepVoxels
from voxtide.sim.log import simulate
from voxtide.sim.options import LidarName, SimOptions
from voxtide.sim.sensors.rig import PERIOD_S
from voxtide.sim.truth import Truth
from voxtide.sim.world import make_scene
from voxtide.sim.world.names import DEBRIS

TEST_SEEDS = 1_000_000
"""Seeds from here up are never trained on."""
_SCENES = {"street": 0.76, "pedestrian": 0.08, "debris": 0.08, "standing-ego": 0.04, "ramp": 0.04}
_LIDARS: dict[LidarName, float] = {"64": 0.45, "32": 0.35, "16": 0.15, "solid-state": 0.05}
_STRIDES = {1: 0.7, 2: 0.15, 5: 0.15}  # 10, 5 and 2 frames a second
_TILT_RAD = 0.012
_T = TypeVar("_T")


def _pick(rng: np.random.Generator, shares: dict[_T, float]) -> _T:
    return list(shares)[int(rng.choice(len(shares), p=list(shares.values())))]


def simulated_clip(
    config: ModelConfig, seed: int, frames: int, debris: Sequence[str] = DEBRIS
) -> Iterator[Example]:
    """Yield examples whose targets are the exact truth. The seed fixes everything."""
    rng = np.random.default_rng([seed, 8])
    name, lidar, stride = _pick(rng, _SCENES), _pick(rng, _LIDARS), _pick(rng, _STRIDES)
    stride = stride if name == "street" else 1
    options = SimOptions(
        lidar=lidar,
        azimuth_steps=int(rng.integers(1000, 1900)) if lidar == "64" else None,
        range_noise_m=rng.uniform(0.01, 0.035),
        pose_jitter_m=rng.choice([0.0, 0.005, 0.015, 0.03]),
        cameras="ring" if config.cameras else "none",
        image_size=config.image_size,
        boxes=False,
    )
    count = frames * stride
    log = simulate(
        make_scene(name, seed, count * PERIOD_S, debris=debris),
        seed=seed,
        frames=count,
        options=options,
    )
    # The ego's frame is turned and tilted, and the road lies anywhere in its voxel.
    roll_rad, pitch_rad = rng.normal(0, _TILT_RAD, 2)
    yaw_rad = rng.uniform(-np.pi, np.pi) * (rng.random() < 0.5 and not config.cameras)
    offset_m = rng.uniform(-0.5, 1.5), 0, rng.normal(0, 0.08)
    ego_from_grid = make_pose(offset_m, roll_rad=roll_rad, pitch_rad=pitch_rad, yaw_rad=yaw_rad)
    grid = GridSpec.around_ego(config.voxel_size_m, 0, config.half_width_m, config.height_m)
    sweeps, maps, truth = SweepVoxels(grid, 1), MapVoxels(grid, 1), Truth(log.scene)
    table = class_table(OCC3D_CLASSES, config.class_names)
    for index in range(0, count, stride):
        frame, time_s = log[index], log.time_s(index)
        frame = replace(frame, world_from_ego=frame.world_from_ego @ ego_from_grid)
        inputs = {"sweep": sweeps(frame), "live_map": maps(frame)}
        if config.cameras:
            from voxtide.runtime.cameras import camera_inputs, depth_targets

            inputs |= camera_inputs(frame, grid, config.image_size)
            inputs["depth_m"] = depth_targets(frame, config.image_size)
        labels = truth.at(time_s, grid, log.scene.ego.at(time_s) @ ego_from_grid)
        labels = replace(
            labels, world_from_grid=frame.world_from_ego, timestamp_ns=frame.timestamp_ns
        )
        yield example_of(labels, table, inputs)
