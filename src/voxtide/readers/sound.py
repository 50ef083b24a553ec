"""What the numbers that place a sensor or a box must be, in every format."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F64, Bool
from voxtide.core.errors import VoxtideError

LARGEST = 1e10
"""Above any place on Earth in millimetres, and far too small for a product to overflow."""
LARGEST_BOX_M = 1000.0
_LEAST_FOCAL_PX, _LEAST_QUATERNION = 0.01, 1e-6


def is_tame(values: ArrayLike) -> Bool:
    """Return which values are finite and not absurdly large."""
    return np.asarray(np.abs(np.asarray(values, np.float64)) < LARGEST)


def is_pose(row: Sequence[float]) -> bool:
    """Return whether a position and then a quaternion, of any length, make a pose."""
    return math.hypot(*row) < LARGEST and math.hypot(*row[3:]) > _LEAST_QUATERNION


def require_box(size_m: Sequence[float], where: str) -> None:
    """Raise unless these can be a box's sides."""
    if not all(0 <= side_m <= LARGEST_BOX_M for side_m in size_m):
        raise VoxtideError(
            f"{where} has a box of {' x '.join(f'{m:g}' for m in size_m)} m. Give sides of 0 to "
            f"{LARGEST_BOX_M:g} m."
        )


def as_intrinsics(matrix: ArrayLike, name: str) -> F64:
    """Return nine numbers as a (3, 3) camera matrix, or say that they are not one."""
    k = np.array(matrix, np.float64).reshape(3, 3)
    is_upper = k.flat[[3, 6, 7, 8]].tolist() == [0, 0, 0, 1]
    if not (is_upper and is_tame(k).all() and min(k[0, 0], k[1, 1]) >= _LEAST_FOCAL_PX):
        raise VoxtideError(
            f"{name} is not a camera matrix. Give the rows fx 0 cx, 0 fy cy and 0 0 1, in pixels."
        )
    return k
