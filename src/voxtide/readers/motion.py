"""Take the sensor's motion out of a scan whose points carry their times."""

from collections.abc import Callable

import numpy as np

from voxtide.core.arrays import F32, F64
from voxtide.core.errors import VoxtideError
from voxtide.core.poses import invert
from voxtide.readers.clouds import Cloud
from voxtide.readers.clouds.compensation import is_compensated
from voxtide.readers.clouds.timing import Timing, timing_of

_KNOTS = np.linspace(0, 1, 7)  # the shares of the sweep at which poses are asked for
_CUBIC_FROM_KNOTS = np.linalg.pinv(np.vander(_KNOTS, 4, increasing=True))
_STILL = np.array([1e-5, 1e-5, 1e-5, 5e-4])  # radians and metres: under a millimetre at 50 m


def deskewed(cloud: Cloud, stamp_ns: int, world_from_sensor_at: Callable[[int], F64]) -> F32:
    """Return the (N, 3) points in the sensor's frame at `stamp_ns`. The cloud is not changed.

    They stay as they are if they have no sensible times, if their motion was already taken out,
    or if there are no poses around the stamp to show the motion.
    """
    points = cloud.points.astype(np.float32, order="C", copy=False)
    timing = timing_of(cloud)
    if timing is None:
        return points
    try:
        stamp_from_knots = _motion(timing, int(stamp_ns), world_from_sensor_at)
    except VoxtideError:
        return points
    if (np.abs(stamp_from_knots - np.eye(4)) < _STILL).all():
        return points
    if _was_deskewed(cloud, points, timing, stamp_from_knots):
        return points
    return _moved(points, timing.shares, stamp_from_knots)


def _motion(timing: Timing, stamp_ns: int, world_from_sensor_at: Callable[[int], F64]) -> F64:
    """Return the (knots, 4, 4) poses through the sweep, in the sensor's frame at the stamp."""
    stamp_from_world = invert(world_from_sensor_at(stamp_ns))

    def after(delay_ns: int) -> F64:
        try:
            return stamp_from_world @ world_from_sensor_at(stamp_ns + delay_ns)
        except VoxtideError:  # the first or last sweep: steady motion is symmetric about the stamp
            return invert(stamp_from_world @ world_from_sensor_at(stamp_ns - delay_ns))

    lead_ns = timing.start_ns(stamp_ns) - stamp_ns
    return np.array([after(lead_ns + round(share * timing.span_ns)) for share in _KNOTS])


def _was_deskewed(cloud: Cloud, points: F32, timing: Timing, stamp_from_knots: F64) -> bool:
    """Undo a compensation to the stamp, or to the sweep's start, middle or end, and compare."""
    sample, shares = points[timing.sample], timing.shares[timing.sample]
    knots_from_stamp = np.linalg.inv(stamp_from_knots)
    targets = [np.eye(4), *stamp_from_knots[:: len(_KNOTS) // 2]]
    undone = [_moved(sample, shares, knots_from_stamp @ target) for target in targets]
    ring = None if cloud.ring is None else cloud.ring[timing.sample]
    span_s = timing.span_ns / 1e9
    return is_compensated(sample, undone, shares * np.float32(span_s), ring, span_s)


def _moved(points: F32, shares: F32, target_from_knots: F64) -> F32:
    from voxtide.kernels.deskew import move  # Numba is slow to import

    shifts = (target_from_knots - np.eye(4))[:, :3].reshape(len(_KNOTS), 12)
    moved = points.copy()
    move(moved, shares, (_CUBIC_FROM_KNOTS @ shifts).reshape(4, 3, 4))
    return moved
