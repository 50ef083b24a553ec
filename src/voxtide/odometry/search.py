"""A first guess at the motion between two scans, with no speed to go by."""

import math

import numpy as np
from scipy.fft import irfft2, rfft2

from voxtide.core.arrays import F64
from voxtide.core.poses import make_pose, transform

_SIDE = 256
_MAX_SHIFT = 40  # cells
_YAWS_RAD = np.radians([0, *(sign * size for size in range(2, 32, 2) for sign in (1, -1))])


def best_shift(old: F64, new: F64, cell_m: float) -> F64:
    """Return the `old_from_new` in x, y and yaw under which two plan views agree best.

    Both are (N, 3) points of what stands on the ground, in level frames. One correlation
    scores every shift at once.
    """
    spectrum = rfft2(_plan(old, cell_m))
    shifts = np.arange(-_MAX_SHIFT, _MAX_SHIFT + 1)
    best, most = np.eye(4), -math.inf
    for yaw_rad in _YAWS_RAD:
        plan = _plan(transform(make_pose(yaw_rad=yaw_rad), new), cell_m)
        scores = irfft2(spectrum * rfft2(plan).conj())[np.ix_(shifts, shifts)]
        if scores.max() > most:
            x, y = shifts[list(np.unravel_index(scores.argmax(), scores.shape))] * cell_m
            best, most = make_pose((x, y, 0), yaw_rad=yaw_rad), scores.max()
    return best


def _plan(points: F64, cell_m: float) -> F64:
    cells = np.floor(points[:, :2] / cell_m).astype(np.int64)
    x, y = cells[np.abs(cells).max(axis=1) < (_SIDE - _MAX_SHIFT) // 2].T
    plan = np.zeros((_SIDE, _SIDE))
    np.add.at(plan, (x, y), 1)
    return np.sqrt(plan)
