"""What keeps a single camera from seeing through traffic that goes its own way.

Such a mover shifts less than it would standing, so it matches well, but too far away.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from voxtide.core.arrays import F32, F64, Bool
from voxtide.core.kinship import lineage
from voxtide.core.poses import invert, transform
from voxtide.ground.plane import fit_ground_plane
from voxtide.learn.fit.depth import Depth

_SUNK_M, _SUNK_SLOPE = 0.15, 0.015
_SUNK_RAD = 0.008  # the least side of a patch that counts
_ASIDE_RAD = 0.03
_EVERY = 4


def movable(class_names: Sequence[str]) -> Bool:
    """Return which of a mask's 256 values are vehicles, people or animals."""
    found = np.zeros(256, np.bool_)
    found[: len(class_names)] = ["mover" in lineage(name) for name in class_names]
    return found


def suspected(depth: Depth, world_from_ego: F64, moves: Bool) -> F32:
    """Return the (H, W) inverse depth at which a mover may be, or 0. `moves` is from `movable`."""
    suspect = np.zeros_like(depth.inverse)
    if not depth.at_once:
        suspect += _feet(depth, world_from_ego)
        if depth.view.mask is not None:
            suspect[moves[depth.view.mask]] = np.inf
    return suspect


def _feet(depth: Depth, world_from_ego: F64) -> F32:
    """Return the (W,) inverse depth at which a mover may stand in each column, or 0.

    Placed too far away, its feet are under the road. It really stands where their rays meet it.
    """
    view, inverse = depth.view, depth.inverse
    ego_from_camera = invert(world_from_ego) @ view.world_from_camera
    rows, columns = np.argwhere(inverse[::_EVERY, ::_EVERY] > 0).T * _EVERY
    points = view.points(rows, columns, inverse[rows, columns])
    road = fit_ground_plane(transform(ego_from_camera, points))
    if road is None:
        return np.zeros(inverse.shape[1], np.float32)
    *up, camera_m = np.array([-road.slope_x, -road.slope_y, 1, -road.z_m]) @ ego_from_camera
    v, u = np.ogrid[: inverse.shape[0], : inverse.shape[1]]
    per_column, per_row, base = up @ view.camera_from_image
    fall = -(per_column * u + per_row * v + base)  # metres for each metre of depth
    is_sunk = fall - _SUNK_SLOPE > (camera_m + _SUNK_M) * (inverse + depth.slack)
    is_sunk = ndimage.minimum_filter(is_sunk, int(_SUNK_RAD * view.focal_px) | 1)
    standing = (is_sunk * fall).max(0) / max(camera_m, _SUNK_M)
    aside_px = int(_ASIDE_RAD * view.focal_px)
    return np.asarray(ndimage.maximum_filter1d(standing, 2 * aside_px + 1), np.float32)
