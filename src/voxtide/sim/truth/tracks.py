"""Where each actor is over time, and how fast it goes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F64
from voxtide.core.poses import make_pose
from voxtide.sim.motion import Motion
from voxtide.sim.scene import Actor

_STEP_S = 2.0**-20


@dataclass(frozen=True, eq=False)
class Track:
    """One actor's box at N times, in the world frame."""

    instance: int
    """As in an occupancy's `instance`."""
    category: str
    size_m: tuple[float, float, float]
    times_s: F64
    world_from_box: F64
    """(N, 4, 4) at the box's centre, with x along its length."""
    velocity_mps: F64
    """(N, 3) of that centre."""


def pose_and_rate(motion: Motion, times_s: ArrayLike) -> tuple[F64, F64]:
    """Return `world_from_object` and its change a second, which is exactly zero at rest.

    Where the speed jumps, the rate is that of the instant after.
    """
    now, next_ = motion.at(np.add.outer((0.0, _STEP_S), times_s))
    return now, (next_ - now) / _STEP_S


def track_of(actor: Actor, times_s: F64) -> Track:
    """Return an actor's track at (N,) times."""
    actor_from_box = make_pose((0, 0, actor.size_m[2] / 2))
    poses, rates = (matrix @ actor_from_box for matrix in pose_and_rate(actor.motion, times_s))
    return Track(actor.instance, actor.category, actor.size_m, times_s, poses, rates[:, :3, 3])
