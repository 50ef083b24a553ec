"""Height and tilt for poses that have only x, y and yaw, from the ground that scans share."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from voxtide.core.arrays import F64, I64
from voxtide.core.poses import make_pose, transform
from voxtide.odometry.standing import columns_of

ENOUGH_POINTS = 25_000  # of a sweep: more only cost time
_CELL_M = 1.0
_REACH_M = 25.0
_SIDE = 2 * int(_REACH_M / _CELL_M) + 3
_FLAT_M = 0.06  # the most that a cell's heights may spread about their mean
_MIN_CELLS = 40
_KEY_EVERY_M = 3.0
_KEYS = 4
_SCALES_M = (0.8, 0.4, 0.2, 0.1, 0.06, 0.06)
_AGREE_M = 0.06
_NEGLIGIBLE_M = 0.02
_LEVER_M = 10.0  # a tilt counts as the height it makes at this distance
# A fitted tilt fades over this much travel, so that its errors cannot add up.
_FADE_TILTED_M, _FADE_YAW_ONLY_M = 50.0, 500.0


@dataclass(frozen=True)
class _Ground:
    """One point for each flat cell that a scan saw, on the world's lattice."""

    cells: I64
    points: F64
    """(N, 3) in the world."""
    range_m: F64


class Leveller:
    """Takes scans in order, and gives each the height and tilt that lay its ground on the last.

    x, y and yaw stay as given. Until the ground shows a need, so does the whole pose.
    """

    def __init__(self) -> None:
        self.has_changed = False
        self._keys: deque[_Ground] = deque(maxlen=_KEYS)
        self._key_xy_m = np.zeros(2)
        self._first_up: F64 | None = None
        self._fade_m = _FADE_YAW_ONLY_M
        self._correction = np.zeros(3)  # height (m), and the added slope along the world's x and y
        self._last_xy_m = np.zeros(2)
        self._slope = np.zeros(2)  # of the ground, in the world

    def step(self, points_ego: F64, given: F64, timestamp_ns: int) -> F64:
        """Return the `world_from_ego` of the next scan's (N, 3) finite points."""
        xy_m = given[:2, 3]
        if self._first_up is None:
            self._first_up, self._last_xy_m = given[2, :3], xy_m
        if np.abs(given[2, :3] - self._first_up).max() > 1e-6:
            self._fade_m = _FADE_TILTED_M
        self._fade(math.dist(xy_m, self._last_xy_m), xy_m)
        guess = self._correction + np.array([self._slope @ (xy_m - self._last_xy_m), 0, 0])
        self._last_xy_m = xy_m

        ground = _flat_cells(points_ego, _corrected(given, guess))
        self._slope = _slope_of(ground, xy_m)
        change = self._fit(ground, xy_m)
        if change is None:
            correction = guess if self.has_changed else self._correction
        else:
            correction = guess + change
            self.has_changed |= math.hypot(*correction * (1, _LEVER_M, _LEVER_M)) > _NEGLIGIBLE_M
        if self.has_changed:
            self._correction = correction
        if len(ground.cells) >= _MIN_CELLS and (
            not self._keys or math.dist(xy_m, self._key_xy_m) >= _KEY_EVERY_M
        ):
            _shear(ground, self._correction - guess, xy_m)
            self._keys.append(ground)
            self._key_xy_m = xy_m
        return _corrected(given, self._correction)

    def _fade(self, travelled_m: float, xy_m: F64) -> None:
        """Turn the correction, and the remembered ground with it, back towards the given tilt."""
        change = self._correction * (0, 1, 1) * math.expm1(-travelled_m / self._fade_m)
        self._correction = self._correction + change
        for key in self._keys:
            _shear(key, change, xy_m)

    def _fit(self, ground: _Ground, xy_m: F64) -> F64 | None:
        """Return the height and slopes to add to a scan, or None if its ground does not tell."""
        terms, gaps_m = [np.empty((0, 4))], [np.empty(0)]
        for key in self._keys:
            _, new, old = np.intersect1d(ground.cells, key.cells, return_indices=True)
            offsets_m = key.points[old] - ground.points[new]
            gaps_m.append(offsets_m[:, 2] - offsets_m[:, :2] @ self._slope)
            # A LiDAR whose beams all point a little high or low sees a plane as a cone, which
            # would bend the path at every step. The last term takes that up.
            nearer_m = key.range_m[old] - ground.range_m[new]
            terms.append(np.column_stack([_plane_terms(ground, xy_m)[new], nearer_m]))
        fit = _robust_fit(np.concatenate(terms), np.concatenate(gaps_m))
        return None if fit is None else fit[:3]


def _corrected(given: F64, correction: F64) -> F64:
    """Return a pose raised, and tilted about its own origin, with its yaw kept."""
    pose = given.copy()
    if correction.any():
        up = np.array([-correction[1], -correction[2], 1.0])
        x, y, z = up / np.linalg.norm(up)
        turn = np.array([[0, 0, x], [0, 0, y], [-x, -y, 0]])
        rotation = (np.eye(3) + turn + turn @ turn / (1 + z)) @ given[:3, :3]
        yaw_rad = math.atan2(given[1, 0], given[0, 0]) - math.atan2(rotation[1, 0], rotation[0, 0])
        pose[:3, :3] = make_pose(yaw_rad=yaw_rad)[:3, :3] @ rotation
        pose[2, 3] += correction[0]
    return pose


def _flat_cells(points_ego: F64, world_from_ego: F64) -> _Ground:
    corner = np.floor(world_from_ego[:2, 3] / _CELL_M).astype(np.int64) - _SIDE // 2
    origin_m = np.append(corner * _CELL_M, world_from_ego[2, 3])
    local_from_ego = make_pose(-origin_m) @ world_from_ego
    x, y, z = points_ego.T
    near = points_ego.compress(x * x + y * y + z * z < _REACH_M**2, axis=0)
    x, y, z = transform(local_from_ego, near).T
    flat = (x / _CELL_M).astype(np.int64) * _SIDE + (y / _CELL_M).astype(np.int64)
    counts = np.bincount(flat, minlength=_SIDE**2)
    seen = np.flatnonzero(counts >= 2)
    *mean_m, square_m2 = (
        np.bincount(flat, values, _SIDE**2)[seen] / counts[seen] for values in (x, y, z, z * z)
    )
    keep = square_m2 - mean_m[2] ** 2 < _FLAT_M**2
    points = np.column_stack(mean_m)[keep] + origin_m
    range_m = np.hypot(*(points[:, :2] - world_from_ego[:2, 3]).T)
    return _Ground(columns_of(points, _CELL_M), points, range_m)


def _plane_terms(ground: _Ground, xy_m: F64) -> F64:
    return np.column_stack([np.ones(len(ground.points)), ground.points[:, :2] - xy_m])


def _shear(ground: _Ground, change: F64, xy_m: F64) -> None:
    ground.points[:, 2] += _plane_terms(ground, xy_m) @ change


def _slope_of(ground: _Ground, xy_m: F64) -> F64:
    """Return the slope, along x and y, of the ground near the ego."""
    near = ground.range_m < _LEVER_M
    fit = _robust_fit(_plane_terms(ground, xy_m)[near], ground.points[near, 2])
    return np.zeros(2) if fit is None else fit[1:]


def _robust_fit(terms: F64, heights_m: F64) -> F64 | None:
    """Return the coefficients that most rows agree on, the first a constant, or None.

    Movers, kerbs and low walls lose their weight as the scale narrows.
    """
    if len(heights_m) < _MIN_CELLS:
        return None
    fit = np.zeros(terms.shape[1])
    fit[0] = np.median(heights_m)
    damping = np.diag([1e-6, *[1.0] * (len(fit) - 1)])  # for ground seen along one line only
    for scale_m in _SCALES_M:
        errors_m = heights_m - terms @ fit
        weighted = terms.T / (1 + (errors_m / scale_m) ** 2) ** 2
        fit += np.linalg.solve(weighted @ terms + damping, weighted @ errors_m)
    agree = np.count_nonzero(np.abs(heights_m - terms @ fit) < _AGREE_M)
    return fit if agree >= max(_MIN_CELLS, len(heights_m) / 2) else None
