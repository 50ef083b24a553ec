"""Scans of solids in a walled yard, cast exactly, with each return's solid known."""

import numpy as np

from tests.solids import Cuboid
from voxtide.core.frame import Frame, Sweep
from voxtide.core.poses import make_pose
from voxtide.tracking.motion import Motion
from voxtide.tracking.scan import Scan

SENSOR_M = np.array([0, 0, 1.8], np.float32)
YARD = (
    Cuboid((-40, 40), (-40, 40), (-1, 0)),
    Cuboid((30, 31), (-40, 40), (0, 8)),
    Cuboid((0, 31), (15, 16), (0, 8)),
    Cuboid((0, 31), (-16, -15), (0, 8)),
)
_UP, _AROUND = np.radians(np.mgrid[-20:6:0.6, -60:60:0.3]).reshape(2, -1)
BEAMS = np.float32([np.cos(_UP) * np.cos(_AROUND), np.cos(_UP) * np.sin(_AROUND), np.sin(_UP)])


def car(x_m, y_m):
    return Cuboid((x_m - 2, x_m + 2), (y_m - 0.9, y_m + 0.9), (0.25, 1.5))


def person(x_m, y_m):
    return Cuboid((x_m - 0.2, x_m + 0.2), (y_m - 0.2, y_m + 0.2), (0, 1.75))


def cast(solids, air_m=None):
    """Return the points, and each one's index in `solids`. The air is next, and then the yard."""
    air_m = np.full(BEAMS.shape[1], np.inf) if air_m is None else air_m
    ranges = [solid.range_m(SENSOR_M, BEAMS) for solid in (*solids, *YARD)]
    ranges.insert(len(solids), air_m)
    return np.float32(BEAMS * np.min(ranges, axis=0)).T.copy(), np.argmin(ranges, axis=0)


def motion_of(points, index, place_m=(0, 0, 0), period_s=0.1, moving=None):
    time_ns = round(index * period_s * 1e9)
    sweep = Sweep(points, make_pose(np.add(place_m, SENSOR_M, dtype=float)), time_ns, moving=moving)
    return Motion.still(Scan.of(Frame(time_ns, make_pose(place_m), (sweep,))))


def film(solids_at, frames, period_s=0.1, place_m=(0, 0, 0)):
    """Return the motions of `solids_at(time_s)`, and each frame's solids by return."""
    casts = [cast(solids_at(index * period_s)) for index in range(frames)]
    motions = [motion_of(points, i, place_m, period_s) for i, (points, _) in enumerate(casts)]
    return motions, [which for _, which in casts]
