"""A planner's trajectories and their times, checked and completed."""

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F32, F64, I64, as_packed
from voxtide.core.errors import VoxtideError

_STANDING_M = 1e-6
_LATEST_S = 3600.0


def as_poses(trajectories: ArrayLike) -> F64:
    """Return (T, P, 3) x, y and yaw."""
    poses = _numbers(trajectories, "trajectories")
    if poses.ndim != 3 or poses.shape[2] not in (2, 3) or not poses.shape[1]:
        raise VoxtideError(
            f"trajectories has shape {poses.shape}. Give (T, P, 3) for x, y and yaw, or (T, P, 2), "
            "with at least one pose each. A single trajectory is `trajectory[None]`."
        )
    if poses.shape[2] == 3:
        return poses
    return as_packed(np.stack([poses[..., 0], poses[..., 1], _yaws(poses)], axis=2), np.float64)


def as_times(times_s: ArrayLike, poses: F64) -> F64:
    """Return (1, P) or (T, P) seconds."""
    times = _numbers(times_s, "times_s")
    if times.shape not in (poses.shape[:2], poses.shape[1:2]):
        raise VoxtideError(
            f"times_s has shape {times.shape}. Give {poses.shape[1:2]} or {poses.shape[:2]}."
        )
    if not ((times >= 0) & (times <= _LATEST_S)).all() or (np.diff(times) < 0).any():
        raise VoxtideError(
            f"times_s must never fall, and lie from 0 to {_LATEST_S:g}. "
            "Give seconds since the occupancy's own time."
        )
    return np.atleast_2d(times)


def during(poses: F64, times_s: F64, start_s: float, end_s: float) -> tuple[I64, F64, I64]:
    """Return the trajectories that run at some time in a span, their poses held at its ends outside
    it, and the index of the move that enters it."""
    times_s = np.broadcast_to(times_s, poses.shape[:2])
    rows = np.flatnonzero((times_s[:, 0] <= end_s) & (times_s[:, -1] >= start_s))
    poses, times_s = poses[rows], times_s[rows]
    early, late = times_s < start_s, times_s > end_s
    entering, leaving = early.sum(axis=1), (~late).sum(axis=1)
    first = _pose_at(poses, times_s, entering, start_s)
    last = _pose_at(poses, times_s, leaving, end_s)
    held = np.where(early[..., None], first[:, None], poses)
    return rows, np.where(late[..., None], last[:, None], held), entering


def _pose_at(poses: F64, times_s: F64, moves: I64, time_s: float) -> F64:
    """Return (T, 3) poses at a time that lies within each trajectory's move."""
    rows = np.arange(len(poses))
    before, after = (moves - 1).clip(0), moves.clip(max=poses.shape[1] - 1)
    start_s, end_s = times_s[rows, before], times_s[rows, after]
    share = ((time_s - start_s) / np.maximum(end_s - start_s, 1e-9)).clip(0, 1)
    with np.errstate(invalid="ignore"):  # such poses are never clear
        step = poses[rows, after] - poses[rows, before]
        step[:, 2] = (step[:, 2] + np.pi) % (2 * np.pi) - np.pi
        return np.asarray(poses[rows, before] + share[:, None] * step)


def _numbers(values: ArrayLike, name: str) -> F64:
    try:
        return as_packed(values, np.float64)
    except (TypeError, ValueError) as error:
        raise VoxtideError(f"{name} is not an array of numbers: {error}.") from error


def _yaws(points_m: F64) -> F32:
    """Return the way from each point's predecessor to its successor, kept while it stands."""
    count = points_m.shape[1]
    padded = np.concatenate([points_m[:, :1], points_m, points_m[:, -1:]], axis=1)
    with np.errstate(invalid="ignore", over="ignore"):  # such poses are never clear
        ways = (padded[:, 2:] - padded[:, :-2]).astype(np.float32)  # whose arctan2 is quicker
        dx, dy = ways[..., 0].copy(), ways[..., 1].copy()
        moves = np.abs(dx) + np.abs(dy) > _STANDING_M
    yaws = np.where(moves, np.arctan2(dy, dx), 0.0)
    if moves.all():
        return yaws
    latest = np.where(moves, np.arange(count), moves.argmax(axis=1)[:, None])
    return np.take_along_axis(yaws, np.maximum.accumulate(latest, axis=1), axis=1)
