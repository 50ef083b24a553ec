"""Take the sensor's own motion out of a spinning LiDAR's scan."""

import numpy as np

from voxtide.core.arrays import F32, F64
from voxtide.kernels.jit import inline, kernel

_f = np.float32


@inline
def _azimuth_turns(x: np.float32, y: np.float32) -> np.float32:
    """Return atan2(y, x) / 2 pi to 1e-4 turns (10 microseconds), in code that vectorises."""
    ratio = min(abs(x), abs(y)) / max(abs(x), abs(y), _f(1e-30))
    square = ratio * ratio
    turns = ratio * (_f(0.158416) + square * (_f(-0.045946) + square * _f(0.012627)))
    turns = _f(0.25) - turns if abs(y) > abs(x) else turns
    turns = _f(0.5) - turns if x < 0 else turns
    return _f(-turns if y < 0 else turns)


@kernel
def deskew(
    points: F32, velocity_mps: F64, spin_radps: F64, forward_s: float, period_s: float
) -> None:
    """Move contiguous (N, 3) points, in place, to the sensor's frame at time 0.

    The head turns clockwise seen from above, from rear to rear in `period_s`, and faces forward
    at `forward_s`. The velocity v and spin w are constant and in the sensor's frame, so a point p
    fired at time t belongs at p + t u + t^2/2 (w x u), where u = v + w x p.
    A (0, 0, 0) means "no return", and stays.
    """
    vx, vy, vz = _f(velocity_mps[0]), _f(velocity_mps[1]), _f(velocity_mps[2])
    wx, wy, wz = _f(spin_radps[0]), _f(spin_radps[1]), _f(spin_radps[2])
    flat = points.reshape(-1)  # a stride known when compiling lets the loop vectorise
    for i in range(len(points)):
        x, y, z = flat[3 * i], flat[3 * i + 1], flat[3 * i + 2]
        t = _f(forward_s) - _f(period_s) * _azimuth_turns(x, y)
        t = _f(0) if (x == 0) & (y == 0) & (z == 0) else t
        ux, uy, uz = vx + wy * z - wz * y, vy + wz * x - wx * z, vz + wx * y - wy * x
        half = _f(0.5) * t
        flat[3 * i] = x + t * (ux + half * (wy * uz - wz * uy))
        flat[3 * i + 1] = y + t * (uy + half * (wz * ux - wx * uz))
        flat[3 * i + 2] = z + t * (uz + half * (wx * uy - wy * ux))
