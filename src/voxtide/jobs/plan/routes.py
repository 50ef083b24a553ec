"""The way ahead of each frame, as (M, 2) points in its grid's frame that start at the ego."""

import math
from collections.abc import Callable

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.core.poses import invert, transform
from voxtide.planning.path import Path

Route = Callable[[int], F64]
"""Takes a frame's index."""

_STEP_M = 1.0  # a smaller move may be a standing ego's jitter
_CUSP = -0.5  # the cosine of a turn that is a change of gear
_JOIN = 3.0  # metres along a given path for each metre beside it
_NEAR_M = 10.0


def driven_route(poses: F64, times_s: F64, reach_m: float) -> Route:
    """Follow the (N, 4, 4) poses in the order of time, up to the next change of gear."""
    kept: list[list[float]] = []
    following = np.zeros(len(poses), np.int64)
    for index in np.argsort(times_s, kind="stable"):
        position_m = poses[index, :3, 3].tolist()
        if not kept or math.dist(position_m[:2], kept[-1][:2]) >= _STEP_M:
            kept.append(position_m)
        following[index] = len(kept)
    knots_m, count = np.array(kept), math.ceil(reach_m / _STEP_M)

    def ahead(index: int) -> F64:
        later_m = knots_m[following[index] :][:count]
        points_m = transform(invert(poses[index]), later_m)[:, :2]
        if len(points_m) and np.hypot(*points_m[0]) < _STEP_M:
            points_m = points_m[1:]  # too near to give a heading
        if len(points_m):
            return _until_cusp(np.vstack([(0.0, 0.0), points_m]), reach_m)
        came_m = transform(invert(poses[index]), knots_m[: following[index]][-2:])
        rolls_back = came_m[0, 0] > _STEP_M / 2
        return np.array([(0.0, 0.0), (-_STEP_M if rolls_back else _STEP_M, 0.0)])

    return ahead


def given_route(poses: F64, path_m: F64, reach_m: float, name: str) -> Route:
    """Join the (M, 2) path in the world frame from each pose, and follow it."""
    path, egos_m = Path.of(path_m - path_m[0]), poses[:, :2, 3] - path_m[0]
    along_m, away_m = _nearest(path, egos_m)
    if away_m.min() > _NEAR_M:
        raise VoxtideError(
            "The path in {} stays {:,.0f} m from the ego, which starts at ({:.1f}, {:.1f}). Give x "
            "and y in metres, in the world frame.".format(name, away_m.min(), *poses[0, :2, 3])
        )

    def ahead(index: int) -> F64:
        here_m, next_m = path.at(along_m[index] + np.array([0.0, 0.1]))
        way, off_m = (next_m - here_m) / 0.1, egos_m[index] - here_m
        beside_m = abs(way[0] * off_m[1] - way[1] * off_m[0])
        start_m = along_m[index] + max(max(way @ off_m, -1.0) + max(_JOIN * beside_m, _STEP_M), 0)
        points_m = path.at(start_m + np.arange(0, reach_m, _STEP_M / 2)) - egos_m[index]
        # The path has no heights, so it lies in the plane of the grid.
        in_grid_m = points_m @ np.linalg.pinv(poses[index, :2, :2]).T
        return _until_cusp(np.vstack([(0.0, 0.0), in_grid_m]), reach_m)

    return ahead


def continued(points_m: F64, reach_m: float) -> F64:
    """Return a short path with points added straight on, so that its profile is a whole one."""
    path = Path.of(points_m)
    return np.vstack([points_m, path.at(np.arange(path.along_m[-1] + _STEP_M, reach_m, _STEP_M))])


def _nearest(path: Path, egos_m: F64) -> tuple[F64, F64]:
    """Return how far along the path each ego is, and how far from it.

    Where the path passes a place twice, it is the pass nearest to where the ego should have got.
    """
    from scipy.spatial import KDTree

    samples_m = np.linspace(0, path.along_m[-1], math.ceil(2 * path.along_m[-1] / _STEP_M) + 1)
    tree = KDTree(path.at(samples_m))
    away_m, nearest = tree.query(egos_m)
    along_m, reached_m = samples_m[nearest], 0.0
    moves_m = np.hypot(*np.diff(egos_m, axis=0, prepend=egos_m[:1]).T)
    for index in np.flatnonzero(away_m <= _NEAR_M):
        near = np.array(tree.query_ball_point(egos_m[index], away_m[index] + _STEP_M))
        passing = samples_m[near[np.abs(samples_m[near] - reached_m - moves_m[index]).argmin()]]
        near = near[np.abs(samples_m[near] - passing) <= 2 * (away_m[index] + _STEP_M)]
        best = near[np.hypot(*(tree.data[near] - egos_m[index]).T).argmin()]
        along_m[index] = reached_m = samples_m[best]
    return along_m, away_m


def _until_cusp(points_m: F64, reach_m: float) -> F64:
    steps_m = np.diff(points_m, axis=0)
    lengths_m = np.hypot(*steps_m.T)
    turns = (steps_m[1:] * steps_m[:-1]).sum(axis=1) < _CUSP * lengths_m[1:] * lengths_m[:-1]
    ends = np.append(turns | (np.cumsum(lengths_m)[:-1] > reach_m), True)
    return points_m[: ends.argmax() + 2]
