"""Take the sensor's own motion out of a LiDAR's scan."""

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
def _firing_times_s(points: F32, forward_s: float, period_s: float) -> F32:
    flat, times_s = points.reshape(-1), np.empty(len(points), np.float32)
    for i in range(len(points)):
        times_s[i] = _f(forward_s) - _f(period_s) * _azimuth_turns(flat[3 * i], flat[3 * i + 1])
    return times_s


@inline
def _shift(c: F32, at: int, x: float, y: float, z: float, t: float) -> float:
    """Return one row of the cubic, whose constant term starts at `c[at]`, times (x, y, z, 1)."""
    shift = c[at + 36] * x + c[at + 37] * y + c[at + 38] * z + c[at + 39]
    shift = shift * t + (c[at + 24] * x + c[at + 25] * y + c[at + 26] * z + c[at + 27])
    shift = shift * t + (c[at + 12] * x + c[at + 13] * y + c[at + 14] * z + c[at + 15])
    return shift * t + (c[at] * x + c[at + 1] * y + c[at + 2] * z + c[at + 3])  # type: ignore[no-any-return]


@kernel
def move(points: F32, times: F32, cubic: F64) -> None:
    """Add (C0 + t C1 + t^2 C2 + t^3 C3) (x, y, z, 1) to contiguous (N, 3) points, in place.

    `cubic` is contiguous, (4, 3, 4). Unlike a table of poses, it needs no look-up, so the loop
    vectorises. A (0, 0, 0) means "no return" and stays, as does a row with NaN or infinity in its
    point or its time.
    """
    c = cubic.reshape(-1).astype(np.float32)
    flat = points.reshape(-1)  # a stride known when compiling lets the loop vectorise
    for i in range(len(points)):
        x, y, z, t = flat[3 * i], flat[3 * i + 1], flat[3 * i + 2], times[i]
        size = abs(x) + abs(y) + abs(z)
        moves = (size > 0) & (size + abs(t) < _f(np.inf))
        dx, dy, dz = _shift(c, 0, x, y, z, t), _shift(c, 4, x, y, z, t), _shift(c, 8, x, y, z, t)
        flat[3 * i] = x + (dx if moves else _f(0))
        flat[3 * i + 1] = y + (dy if moves else _f(0))
        flat[3 * i + 2] = z + (dz if moves else _f(0))


def deskew(
    points: F32, velocity_mps: F64, spin_radps: F64, forward_s: float, period_s: float
) -> None:
    """Move contiguous (N, 3) points without times, in place, to the sensor's frame at time 0.

    The head turns clockwise seen from above, from rear to rear in `period_s`, and faces forward
    at `forward_s`. The velocity and spin are constant and in the sensor's frame, so the pose at
    time t is the exponential of t times their twist.
    """
    (wx, wy, wz), (vx, vy, vz) = spin_radps, velocity_mps
    twist = np.array([[0, -wz, wy, vx], [wz, 0, -wx, vy], [-wy, wx, 0, vz], [0, 0, 0, 0]], float)
    series = [0 * twist, twist, twist @ twist / 2, twist @ twist @ twist / 6]
    cubic = np.array([term[:3] for term in series])
    move(points, _firing_times_s(points, forward_s, period_s), cubic)
