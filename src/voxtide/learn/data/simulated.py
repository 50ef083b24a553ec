"""Clips from the simulator, with sensors and mounts varied so that a model carries over."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.classes import OCC3D_CLASSES
from voxtide.core.frame import Frame
from voxtide.core.poses import make_pose
from voxtide.learn.data.examples import Example, class_table, example_of
from voxtide.learn.data.futures_simulated import SceneFutures
from voxtide.learn.data.sensing import Sensing
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import model_grid
from voxtide.sim.log import simulate
from voxtide.sim.options import LidarName, SimOptions
from voxtide.sim.sensors.rig import PERIOD_S
from voxtide.sim.truth import Truth
from voxtide.sim.world import make_scene
from voxtide.sim.world.ego import FRONT_M
from voxtide.sim.world.names import DEBRIS

TEST_SEEDS = 1_000_000
"""Seeds from here up are never trained on."""
_SCENES = {"street": 0.66, "crowd": 0.18, "debris": 0.08, "standing-ego": 0.04, "ramp": 0.04}
_LIDARS: dict[LidarName, float] = {"64": 0.45, "32": 0.35, "16": 0.15, "solid-state": 0.05}
_STRIDES = {1: 0.76, 2: 0.12, 5: 0.12}  # 10, 5 and 2 frames a second
_TILT_RAD = 0.012
_OUTLASTS_S = 4.0  # a scene's motions run this long past its duration
_FAINT_CLIPS = 0.2
_FORWARD_CLIPS = 0.3
"""A grid around the ego's front holds both ends of the junction. So that it gives no scene away,
this share of the other clips with futures has it too."""
_PERSON = OCC3D_CLASSES.index("pedestrian")
_T = TypeVar("_T")


def _pick(rng: np.random.Generator, shares: dict[_T, float]) -> _T:
    return list(shares)[int(rng.choice(len(shares), p=list(shares.values())))]


def simulated_clip(
    config: ModelConfig,
    seed: int,
    frames: int,
    debris: Sequence[str] = DEBRIS,
    scenes: Sequence[str] = (),
) -> Iterator[Example]:
    """Yield examples whose targets are the exact truth. The seed fixes everything."""
    rng = np.random.default_rng([seed, 8])
    name, lidar, stride = _pick(rng, _SCENES), _pick(rng, _LIDARS), _pick(rng, _STRIDES)
    turn = seed // 2 if config.horizons_s else seed  # seeds 2n and 2n + 1 are a scene's twins
    name = scenes[turn % len(scenes)] if scenes else name
    stride = stride if name == "street" else 1
    options = SimOptions(
        lidar=lidar,
        azimuth_steps=int(rng.integers(1000, 1900)) if lidar == "64" else None,
        range_noise_m=rng.uniform(0.01, 0.035),
        pose_jitter_m=rng.choice([0.0, 0.005, 0.015, 0.03]),
        pose_drift=rng.choice([0.0, 0.0, 0.005]),
        cameras="ring" if config.cameras else "none",
        image_size=config.image_size,
        boxes=False,
    )
    count, beyond_s = frames * stride, max((_OUTLASTS_S, *config.horizons_s)) - _OUTLASTS_S
    log = simulate(
        make_scene(name, seed, count * PERIOD_S + beyond_s, debris=debris),
        seed=seed,
        frames=count,
        options=options,
    )
    grid = model_grid(config)
    ego_from_grid = np.eye(4) if config.cameras else _any_mount(rng)
    if config.horizons_s and (name == "junction" or rng.random() < _FORWARD_CLIPS):
        ego_from_grid = make_pose((FRONT_M, 0, 0)) @ ego_from_grid
    kept = 10 ** rng.uniform(-2.3, -1) if rng.random() < _FAINT_CLIPS else 1.0
    sensing, truth = Sensing(config, grid, log.class_names), Truth(log.scene)
    table = class_table(OCC3D_CLASSES, config.class_names)
    futures = SceneFutures(log.scene, grid, config.horizons_s) if config.horizons_s else None
    for index in range(0, count, stride):
        frame, time_s = _with_faint_people(log[index], kept, rng), log.time_s(index)
        frame = replace(frame, world_from_ego=frame.world_from_ego @ ego_from_grid)
        labels = truth.at(time_s, grid, log.scene.ego.at(time_s) @ ego_from_grid)
        labels = replace(
            labels, world_from_grid=frame.world_from_ego, timestamp_ns=frame.timestamp_ns
        )
        example = example_of(labels, table, sensing(frame))
        yield example | futures(time_s, ego_from_grid) if futures else example


def _any_mount(rng: np.random.Generator) -> F64:
    """Return an ego frame that is turned and tilted, with the road anywhere in its voxel.

    Cameras get none of this: their calibration is all that tells them where the road is.
    """
    roll_rad, pitch_rad = rng.normal(0, _TILT_RAD, 2)
    yaw_rad = rng.uniform(-np.pi, np.pi) * (rng.random() < 0.5)
    offset_m = rng.uniform(-0.5, 1.5), 0, rng.normal(0, 0.08)
    return make_pose(offset_m, roll_rad=roll_rad, pitch_rad=pitch_rad, yaw_rad=yaw_rad)


def _with_faint_people(frame: Frame, share: float, rng: np.random.Generator) -> Frame:
    """Keep only a share of the returns from people, as dark clothes do."""
    (sweep,) = frame.sweeps
    if share == 1 or sweep.classes is None:
        return frame
    lost = (sweep.classes == _PERSON) & (rng.random(len(sweep.points)) > share)
    points = np.where(lost[:, None], np.float32(0), sweep.points)  # which means no return
    return replace(frame, sweeps=(replace(sweep, points=points),))
