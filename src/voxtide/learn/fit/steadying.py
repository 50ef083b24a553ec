"""Correct each step of the poses by the pictures. Its length, and so the scale, stays as given.

Satellite positions drift by a tenth of the distance driven, which would lay road upon road and
put a single camera's matches off their lines.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from voxtide.core.arrays import F32, F64
from voxtide.core.poses import invert, make_pose
from voxtide.kernels.fit.corners import follow
from voxtide.learn.fit.views import Instant, View

_CELL_PX, _LEVELS = 16, 4
_CORNER = 4.0  # squared grey levels a pixel, across a patch's weaker direction
_MISFIT = 0.15
_LEAST_TRACKS = 30
_LEAST_STEP_M = 0.005
_SCALES_PX = (2.0, 1.0, 0.5, 0.3, 0.2, 0.2, 0.2)
_TRACK_PX = 0.4
_ASIDE_SHARE, _ALONG_SHARE, _TURN_RAD = 0.15, 0.002, 0.002  # how far a given step may be off
_GAIN = 0.85  # a correction must bring the tracks' error down to this share
_NUDGE = 1e-3


class _Tracks(NamedTuple):
    """One camera's (N, 3) rays to the same corners at two instants."""

    before: F64
    after: F64
    camera_from_earlier_ego: F64
    ego_from_camera: F64
    focal_px: float


def steadied(instants: Iterable[Instant]) -> Iterator[Instant]:
    """Yield the instants in a world of their own, in which neighbours agree."""
    last, pose = None, np.eye(4)
    for instant in instants:
        pose = pose @ _step(last, instant) if last else instant.world_from_ego
        moved = pose @ invert(instant.world_from_ego)
        views = (replace(v, world_from_camera=moved @ v.world_from_camera) for v in instant.views)
        yield instant._replace(world_from_ego=pose, views=tuple(views))
        last = instant


def _step(earlier: Instant, later: Instant) -> F64:
    """Return `earlier_from_later`, by a robust fit of the corners to their epipolar lines."""
    given = invert(earlier.world_from_ego) @ later.world_from_ego
    if (length_m := np.linalg.norm(given[:3, 3])) < _LEAST_STEP_M:
        return given
    tracks = [
        _Tracks(
            *_rays(old, new),
            invert(old.world_from_camera) @ earlier.world_from_ego,
            invert(later.world_from_ego) @ new.world_from_camera,
            new.focal_px,
        )
        for old in earlier.views
        for new in later.views
        if old.name == new.name
    ]
    if sum(len(track.before) for track in tracks) < _LEAST_TRACKS:
        return given
    axes = np.linalg.svd(given[None, :3, 3])[2].T * [_ALONG_SHARE, _ASIDE_SHARE, _ASIDE_SHARE]

    def stepped(change: F64) -> F64:
        roll, pitch, yaw = change[3:] * _TURN_RAD
        step = given @ make_pose(roll_rad=roll, pitch_rad=pitch, yaw_rad=yaw)
        step[:3, 3] += axes @ change[:3] * length_m
        return step

    def errors_px(change: F64) -> F64:
        step = stepped(change)
        return np.concatenate([_off_line_px(track, step) for track in tracks])

    change = np.zeros(6)  # in units of the prior's deviations
    as_given = errors_px(change)
    for scale_px in _SCALES_PX:
        errors = errors_px(change)
        slopes = np.array([errors_px(change + nudge) - errors for nudge in _NUDGE * np.eye(6)])
        slopes /= _NUDGE
        weighted = slopes / (1 + (errors / scale_px) ** 2) ** 2 / _TRACK_PX**2
        change -= np.linalg.solve(weighted @ slopes.T + np.eye(6), weighted @ errors + change)
    is_better = np.median(abs(errors_px(change))) < _GAIN * np.median(abs(as_given))
    return stepped(change) if is_better else given


def _off_line_px(track: _Tracks, step: F64) -> F64:
    before_from_after = track.camera_from_earlier_ego @ step @ track.ego_from_camera
    normals = np.cross(before_from_after[:3, 3], track.after @ before_from_after[:3, :3].T)
    lengths = np.hypot(normals[:, 0], normals[:, 1]) + 1e-12
    return np.asarray((normals * track.before).sum(1) / lengths * track.focal_px)


def _rays(old: View, new: View) -> tuple[F64, F64]:
    """Return the rays, in each camera's frame, to those corners that can be followed."""
    starts = _corners(old.grey)
    far = np.column_stack([starts, np.ones(len(starts))]) @ old.warp_to(new)[:, :3].T
    ends = far[:, :2] / np.maximum(far[:, 2:], 1e-3)
    pyramid = [(old.grey, new.grey)]
    while len(pyramid) < _LEVELS and min(pyramid[-1][0].shape) >= 2 * _CELL_PX:
        pyramid.append((_halved(pyramid[-1][0]), _halved(pyramid[-1][1])))
    for level, pictures in reversed(list(enumerate(pyramid))):
        small = (ends + 0.5) / 2**level - 0.5
        misfits = follow(*pictures, (starts + 0.5) / 2**level - 0.5, small)
        ends = (small + 0.5) * 2**level - 0.5
    kept = (misfits < _MISFIT) & ((ends > 0) & (ends < new.grey.shape[::-1])).all(1)
    ones = np.ones(kept.sum())
    starts, ends = starts[kept], ends[kept]
    return old.points(starts[:, 1], starts[:, 0], ones), new.points(ends[:, 1], ends[:, 0], ones)


def _corners(grey: F32) -> F64:
    """Return (N, 2) columns and rows: each cell's best corner (Shi and Tomasi), if it has one."""
    down, across = np.nan_to_num(np.gradient(grey))
    xx, xy, yy = (ndimage.uniform_filter(p, 5) for p in (across**2, across * down, down**2))
    weaker = (xx + yy) / 2 - np.sqrt((xx - yy) ** 2 / 4 + xy**2)
    rows, columns = np.array(grey.shape) // _CELL_PX
    cells = weaker[: rows * _CELL_PX, : columns * _CELL_PX].reshape(rows, _CELL_PX, -1, _CELL_PX)
    cells = cells.swapaxes(1, 2).reshape(rows, columns, _CELL_PX**2)
    places = np.indices((rows, columns)) * _CELL_PX + np.divmod(cells.argmax(2), _CELL_PX)
    return np.ascontiguousarray(places[::-1, cells.max(2) > _CORNER].T, np.float64)


def _halved(grey: F32) -> F32:
    rows = grey[:-1:2] + grey[1::2]
    return np.asarray((rows[:, :-1:2] + rows[:, 1::2]) / 4, np.float32)
