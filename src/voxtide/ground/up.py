"""Which way is up, for a sensor that is not mounted level."""

import math

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.poses import make_pose, transform
from voxtide.ground.plane import fit_ground_plane

_LEAN_RAD = math.radians(30)  # with the plane fit's own 20 degrees, still well short of a wall
_ON_GROUND_M = 0.05
_CLEARLY_MORE = 1.5


def level_from_sensor(points: F64) -> F64:
    """Return the rotation that makes the ground level, if a scan's (N, 3) points show any.

    The points should be evenly thinned. A cloud that is all ahead along z is a depth camera's,
    whose y points down.
    """
    upright = np.eye(4)
    if len(points) and (points[:, 2] > 0).all():
        upright = make_pose(roll_rad=-math.pi / 2, yaw_rad=-math.pi / 2)
    leans = [(0, 0), (0, 1), (0, -1), (1, 0), (-1, 0)]
    best, most = upright, 0.0
    for roll, pitch in _LEAN_RAD * np.array(leans):
        leant = make_pose(roll_rad=roll, pitch_rad=pitch) @ upright
        turned = transform(leant, points)
        plane = fit_ground_plane(turned)
        if plane is None:
            continue
        count = np.count_nonzero(np.abs(plane.height_m(turned)) < _ON_GROUND_M)
        if count > _CLEARLY_MORE * most:
            normal = np.array([-plane.slope_x, -plane.slope_y, 1.0])
            up = normal @ leant[:3, :3] @ upright[:3, :3].T
            best, most = _levelling(up) @ upright, float(count)
    return best


def _levelling(up: F64) -> F64:
    """Return the `level_from_body`, with no yaw, in which the body's direction `up` is z."""
    x, y, z = up
    return make_pose(roll_rad=math.atan2(y, z), pitch_rad=math.atan2(-x, math.hypot(y, z)))
