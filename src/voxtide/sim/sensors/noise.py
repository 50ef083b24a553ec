"""Seeded chance, and the errors in what a log reports of poses and boxes."""

from dataclasses import replace
from enum import IntEnum, auto

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.frame import Box
from voxtide.core.poses import invert, make_pose
from voxtide.sim.options import SimOptions

# Metres along x, y and z and radians about them, for each metre of error.
_JITTER = np.array([1.0, 1.0, 1.0, 0.02, 0.02, 0.05])
_DRIFT = np.array([0.7, 0.4, 0.4, 0.003, 0.003, 0.008])
_BOX = np.array([1.0, 1.0, 0.5, 0.0, 0.0, 0.25])


class Stream(IntEnum):
    """Each effect draws from its own, so that switching one off leaves the others as they were."""

    MOUNT = auto()
    RANGE = auto()
    DROPOUTS = auto()
    INTENSITY = auto()
    DUST = auto()
    POSES = auto()
    BOXES = auto()
    LIGHT = auto()


def random(seed: int, stream: Stream, *keys: int) -> np.random.Generator:
    """Return a generator that depends on nothing but its arguments."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, *keys)))


class Odometer:
    """Turns true poses, given in order, into reported ones."""

    def __init__(self, options: SimOptions, seed: int) -> None:
        self._options, self._rng = options, random(seed, Stream.POSES)
        self._bias = self._rng.standard_normal(6)
        self._last: tuple[F64, F64] | None = None

    def report(self, world_from_ego: F64) -> F64:
        """Return the next pose, with the drift so far and a jitter of its own."""
        wander, jitter = self._rng.standard_normal((2, 6))
        drifted = world_from_ego
        if self._last and self._options.pose_drift:
            step = invert(self._last[0]) @ world_from_ego
            error_m = self._options.pose_drift * np.linalg.norm(step[:3, 3])
            drifted = self._last[1] @ step @ _nudge(error_m * _DRIFT * (self._bias + wander))
        self._last = world_from_ego, drifted
        return drifted @ _nudge(self._options.pose_jitter_m * _JITTER * jitter)


def reported_poses(world_from_ego: F64, options: SimOptions, seed: int) -> F64:
    """Return a whole drive's (N, 4, 4) poses as its log gives them."""
    if not (options.pose_drift or options.pose_jitter_m):
        return world_from_ego
    return np.array(list(map(Odometer(options, seed).report, world_from_ego)))


def misdrawn(box: Box, noise_m: float, seed: int, index: int, instance: int) -> Box:
    """Return a box whose place is off anew in each frame, and its size for the whole track."""
    place = random(seed, Stream.BOXES, instance, index).standard_normal(6)
    size = random(seed, Stream.BOXES, instance).standard_normal(3)
    length, width, height = np.maximum(box.size_m + noise_m * size, np.divide(box.size_m, 2))
    return replace(
        box,
        world_from_box=box.world_from_box @ _nudge(noise_m * _BOX * place),
        size_m=(float(length), float(width), float(height)),
    )


def _nudge(error: F64) -> F64:
    return make_pose(error[:3], roll_rad=error[3], pitch_rad=error[4], yaw_rad=error[5])
