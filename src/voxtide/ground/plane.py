"""The plane of the road around the ego."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F64, Array, as_points

_REACH_M = 20.0
_COLUMN_M = 0.5
_HIGHEST_M = 0.5  # the ego's origin is on the road or above it
_STEEPEST = math.tan(math.radians(20))
_THICKNESS_M = 0.08
_TRIALS = 200
_MAX_POINTS = 60_000


@dataclass(frozen=True)
class GroundPlane:
    """The plane z = z_m + slope_x * x + slope_y * y."""

    z_m: float
    slope_x: float
    slope_y: float

    def height_m(self, points: Array) -> F64:
        """Return how far (N, 3) points are above the plane, along z."""
        return np.asarray(points @ np.array([-self.slope_x, -self.slope_y, 1.0]) - self.z_m)


def estimate_ground_z(points_ego: ArrayLike) -> float | None:
    """Return the road's height under the ego from (N, 3) points, or None if they show no road."""
    plane = fit_ground_plane(points_ego)
    return None if plane is None else plane.z_m


def fit_ground_plane(points_ego: ArrayLike) -> GroundPlane | None:
    """Return the road near the ego from the (N, 3) points of a few scans, or None.

    Only the lowest point of each column votes, so a wall, a car or a ceiling counts for no more
    than the road it hides, however many returns it gives.
    """
    points = as_points(points_ego, "points_ego")
    points = points[:: 1 + len(points) // _MAX_POINTS]
    x, y, z = points.T
    reach_m = np.hypot(x, y)
    points = points[(reach_m > 0) & (reach_m < _REACH_M) & (z > -1e3) & (z < _HIGHEST_M + reach_m)]
    plane = _best_plane(_lowest_in_columns(points))
    if plane is None:
        return None
    for _ in range(2):  # the lowest points lie below the surface by the sensor's noise
        road = points[np.abs(plane.height_m(points)) < _THICKNESS_M]
        scale = np.sqrt(_nearness(road))
        fit = np.linalg.lstsq(_terms(road) * scale[:, None], road[:, 2] * scale)[0]
        plane = GroundPlane(*fit.tolist())
    return plane


def _lowest_in_columns(points: F64) -> F64:
    side = round(2 * _REACH_M / _COLUMN_M) + 1
    columns = ((points[:, :2] + _REACH_M) / _COLUMN_M).astype(np.int64) @ (side, 1)
    lowest_m = np.full(side * side, np.inf)
    np.minimum.at(lowest_m, columns, points[:, 2])
    rows = np.flatnonzero(points[:, 2] == lowest_m[columns])
    return points[rows[np.unique(columns[rows], return_index=True)[1]]]


def _best_plane(points: F64) -> GroundPlane | None:
    """Return the nearly level plane through three points that most others lie on (RANSAC)."""
    if len(points) < 8:
        return None
    terms, weights = _terms(points), _nearness(points)
    triples = np.random.default_rng(0).choice(len(points), (_TRIALS, 3), p=weights / weights.sum())
    triples = triples[np.abs(np.linalg.det(terms[triples])) > 0.5]  # not along one line
    fits = np.linalg.solve(terms[triples], points[triples, 2:])[..., 0]
    fits = fits[(np.hypot(fits[:, 1], fits[:, 2]) < _STEEPEST) & (fits[:, 0] < _HIGHEST_M)]
    if not len(fits):
        return None
    heights_m = points[:, 2] - fits @ terms.T
    # Little lies below a road, which tells it from a roof or a table top.
    votes = (np.abs(heights_m) < _THICKNESS_M) - 0.5 * (heights_m < -3 * _THICKNESS_M)
    support = votes @ weights / weights.sum()
    return GroundPlane(*fits[support.argmax()].tolist()) if support.max() > 0.1 else None


def _terms(points: F64) -> F64:
    return np.column_stack([np.ones(len(points)), points[:, :2]])


def _nearness(points: F64) -> F64:
    """Return weights that favour the road the ego is on over the land beyond it."""
    return np.asarray(1 / (25 + points[:, 0] ** 2 + points[:, 1] ** 2) ** 1.5)
