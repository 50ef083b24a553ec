"""The boxes that objects fill, as matrices that take them to the cube from -1 to 1."""

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F64
from voxtide.tracking.motion import Sighting


def world_from_unit(sighting: Sighting, below_m: ArrayLike, above_m: ArrayLike) -> F64:
    """Return the matrix of a sighting's box, with margins on its lower and upper faces."""
    lower, upper = np.subtract(sighting.lower_m, below_m), np.add(sighting.upper_m, above_m)
    object_from_unit = np.diag([*np.maximum((upper - lower) / 2, 1e-3), 1.0])
    object_from_unit[:3, 3] = (lower + upper) / 2
    return np.asarray(sighting.world_from_object @ object_from_unit)


def bounds(target_from_unit: F64) -> tuple[F64, F64]:
    """Return the lowest and highest x, y and z of a box."""
    half = np.abs(target_from_unit[:3, :3]).sum(axis=1)
    return target_from_unit[:3, 3] - half, target_from_unit[:3, 3] + half


def moves(sighting: Sighting) -> bool:
    """Return whether an object is not known to stand."""
    return bool(sighting.velocity_mps.any())
