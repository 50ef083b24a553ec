"""A pose for every instant."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F64


@dataclass(frozen=True, eq=False)
class Motion:
    """Samples joined by straight lines. It stands still before the first and after the last."""

    times_s: F64
    """(N,) rising."""
    states: F64
    """(N, 6): x, y, z, roll, pitch and yaw, with the angles unwrapped."""

    def at(self, times_s: ArrayLike) -> F64:
        """Return the (..., 4, 4) `world_from_object` at one time or many."""
        times_s = np.asarray(times_s, np.float64)
        x, y, z, *angles = (np.interp(times_s, self.times_s, column) for column in self.states.T)
        (cr, cp, cy), (sr, sp, sy) = np.cos(angles), np.sin(angles)
        rows = [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr, x],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr, y],
            [-sp, cp * sr, cp * cr, z],
            [0 * x, 0 * x, 0 * x, 0 * x + 1],
        ]
        return np.ascontiguousarray(np.moveaxis(np.array(rows), (0, 1), (-2, -1)))
