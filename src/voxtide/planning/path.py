"""A path as evenly spaced poses."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError

_CHORD_M = 0.75  # headings are taken over twice this, so that a recorded path's jitter is none
_LONGEST_M = 1e5


@dataclass(frozen=True, eq=False)
class Path:
    points_m: F64
    """(N, 2) as given."""
    along_m: F64
    """(N,) their distances from the first."""

    @classmethod
    def of(cls, path_xy: ArrayLike) -> "Path":
        """Check (N, 2) points."""
        try:
            points_m = np.array(path_xy, np.float64)
        except (TypeError, ValueError) as error:
            raise VoxtideError(f"path_xy is not an array of numbers: {error}.") from error
        if points_m.ndim != 2 or points_m.shape[1] != 2 or not len(points_m):
            raise VoxtideError(
                f"path_xy has shape {points_m.shape}. Give one row of x, y for each point: (N, 2)."
            )
        if not np.abs(points_m).max() < _LONGEST_M:
            raise VoxtideError(
                "path_xy is not finite, or not near the grid. Give metres in the grid's frame."
            )
        steps_m = np.hypot(*np.diff(points_m, axis=0).T)
        return cls(points_m, np.concatenate([[0.0], np.cumsum(steps_m)]))

    def at(self, along_m: F64) -> F64:
        """Return (M, 2) points. Past its ends it goes straight on; a path that stands, along x."""
        length_m = self.along_m[-1]
        ends = np.clip([0, 2 * _CHORD_M, length_m - 2 * _CHORD_M, length_m], 0, length_m)
        first, second, last_but_one, last = self._within(ends)
        before, after = (_direction(a - b) for a, b in ((second, first), (last, last_but_one)))
        beyond = np.outer(np.minimum(along_m, 0), before)
        beyond += np.outer(np.maximum(along_m - length_m, 0), after)
        return np.asarray(self._within(along_m) + beyond)

    def poses(self, step_m: float, length_m: float) -> F64:
        """Return (M, 4) x, y and the heading's cosine and sine, from its start to `length_m`."""
        count, chord = int(length_m / step_m) + 2, max(round(_CHORD_M / step_m), 1)
        points_m = self.at(np.arange(-chord, count + chord, dtype=np.float64) * step_m)
        ways = points_m[2 * chord :] - points_m[: -2 * chord]
        angles = np.arctan2(ways[:, 1], ways[:, 0])
        return np.column_stack([points_m[chord:-chord], np.cos(angles), np.sin(angles)])

    def _within(self, along_m: F64) -> F64:
        return np.column_stack([np.interp(along_m, self.along_m, xs) for xs in self.points_m.T])


def _direction(way_m: F64) -> F64:
    length_m = np.hypot(*way_m)
    return np.asarray(way_m / length_m) if length_m > 0.05 else np.array([1.0, 0.0])
