"""One way of running a model over the drives, and its scores."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from voxtide.core.arrays import U8
from voxtide.core.benchmarks import own_benchmark
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Frame
from voxtide.core.occupancy import Occupancy
from voxtide.core.poses import invert
from voxtide.core.scoring import Sample
from voxtide.learn.data.examples import class_table
from voxtide.metrics.safety import MOTIONS, STANDING_MPS
from voxtide.metrics.steady_iou import SteadyIoU
from voxtide.sim.options import SimOptions
from voxtide.sim.sensors.noise import Odometer

MEASURES = ("iou", "miou", "flicker")


class Estimator(Protocol):
    """What a trial needs of a `Predictor`."""

    def update(self, frame: Frame) -> Occupancy: ...

    def reset(self) -> None: ...


class SharedClasses:
    """The classes that both a model and its truth can tell: the model's, or else the truth's."""

    def __init__(self, model: Sequence[str], truth: Sequence[str]) -> None:
        self.names: tuple[str, ...] = ()
        self._tables: tuple[U8, U8] | None = None
        # Truth that says only "static" cannot tell a wall from a tree, so it sets the classes.
        coarse = len(truth) < len(model) or "static" in truth
        for names in (truth, model) if coarse else (model, truth):
            if model and truth and not self.names:
                with suppress(VoxtideError):  # a class has no kin among `names`
                    self._tables = class_table(model, names), class_table(truth, names)
                    self.names = tuple(names)

    def sample(self, prediction: Occupancy, truth: Occupancy) -> Sample:
        """Return both with these classes' ids."""
        if self._tables is not None:
            prediction, truth = map(_renamed, (prediction, truth), self._tables)
        return Sample(prediction, truth, posed=True)


def _renamed(occupancy: Occupancy, table: U8) -> Occupancy:
    if occupancy.semantics is None:
        return occupancy
    return replace(occupancy, semantics=table.take(occupancy.semantics) - np.uint8(1))


class Trial:
    """With or without memory, and with some error added to each pose."""

    def __init__(self, classes: SharedClasses, memory: bool, pose_error_m: float = 0.0) -> None:
        self._classes, self._memory, self._pose_error_m = classes, memory, pose_error_m
        self._tallies = {motion: SteadyIoU(own_benchmark(classes.names)) for motion in MOTIONS}
        self._frames: Counter[str] = Counter()
        self._odometer = Odometer(SimOptions(pose_jitter_m=pose_error_m), seed=0)
        self._previous: Sample | None = None

    def add(
        self, estimator: Estimator, frame: Frame, truth: Occupancy, speed_mps: float, first: bool
    ) -> None:
        """Take a stretch's next frame. Its first is not scored, since no memory can help there."""
        if first or not self._memory:
            estimator.reset()
        sample = self._classes.sample(estimator.update(self._misplaced(frame)), truth)
        if not first:
            motion = MOTIONS[speed_mps >= STANDING_MPS]
            self._tallies[motion].add(replace(sample, previous=self._previous))
            self._frames[motion] += 1
        self._previous = sample

    def rows(self) -> list[dict[str, Any]]:
        """Return the scores of each motion that occurred."""
        settings = {"memory": self._memory, "pose_error_m": self._pose_error_m}
        results = {motion: self._tallies[motion].result() for motion in self._frames}
        return [
            {"motion": motion, **settings, "frames": self._frames[motion]}
            | {name: result[name] for name in MEASURES}
            for motion, result in results.items()
        ]

    def _misplaced(self, frame: Frame) -> Frame:
        """Return the frame as wrong odometry would give it: its sensors move with the ego."""
        if not self._pose_error_m:
            return frame
        pose = self._odometer.report(frame.world_from_ego)
        error = pose @ invert(frame.world_from_ego)
        sweeps = (replace(s, world_from_sensor=error @ s.world_from_sensor) for s in frame.sweeps)
        cameras = (replace(c, world_from_camera=error @ c.world_from_camera) for c in frame.cameras)
        return replace(frame, world_from_ego=pose, sweeps=tuple(sweeps), cameras=tuple(cameras))
