"""What one picture adds to the labels: surface points, and how far each pixel is clear."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from voxtide.core.arrays import F32, F64, U8, Array, Bool
from voxtide.labels.classes import NO_VOTE
from voxtide.learn.fit.depth import Depth

_CLEAR_STEP_VOXELS = 1 / 32
_HOLE_RAD = 0.02
_MARGIN_VOXELS = 0.25
_VOXEL_PX = 5  # where a voxel is narrower, a pole in it is too thin to match
_STEP_SHARE = 0.08  # by which odometry may misjudge the baseline of a single camera
_LOOSEST = 0.17  # a depth that may be off by a larger share places no surface
_STEEPEST = 25.0  # a pixel covers at most this many times the area that it would head-on
_POINTS_ACROSS = 6  # a voxel, past which pixels are thinned
_MOST_STRIDE = 8


@dataclass(frozen=True, eq=False)
class Sight:
    """Far smaller than the picture and its depth, since seconds of them are kept."""

    world_from_camera: F64
    intrinsics: F64
    points: F32
    """(N, 4) x, y and z in the camera's frame, and area in m^2. The lasting come first."""
    classes: U8
    lasting: int
    """How many of the points other instants confirm."""
    clear: Array
    """(H, W) uint16: the depth that is surely empty, in steps."""
    clear_step_m: float
    slack: float
    """The usual doubt in an inverse depth, in 1/m."""


class Seen(NamedTuple):
    """What a frame's cameras saw."""

    timestamp_ns: int
    world_from_ego: F64
    sights: tuple[Sight, ...]


def sight_of(
    depth: Depth, lasting: Bool, suspect: F32, class_ids: U8, voxel_size_m: float
) -> Sight:
    """Condense a depth, given which pixels last and the id for each value of its mask.

    `suspect` is an inverse depth at which each pixel may hold something, whatever it matched.
    """
    view, areas = depth.view, _areas_m2(depth)
    rows, columns = np.nonzero(np.isfinite(areas) & (depth.slack < _LOOSEST * depth.inverse))
    across = voxel_size_m / np.sqrt(areas[rows, columns])
    strides = 1 << np.log2(np.clip(across / _POINTS_ACROSS, 1, _MOST_STRIDE)).astype(int)
    kept = np.flatnonzero((rows % strides == 0) & (columns % strides == 0))
    kept = kept[np.argsort(~lasting[rows[kept], columns[kept]], kind="stable")]
    at = rows[kept], columns[kept]
    points = np.column_stack([view.points(*at, depth.inverse[at]), areas[at] * strides[kept] ** 2])
    return Sight(
        view.world_from_camera,
        view.intrinsics,
        points.astype(np.float32),
        np.full(len(kept), NO_VOTE, np.uint8) if view.mask is None else class_ids[view.mask[at]],
        int(lasting[at].sum()),
        _clear(depth, suspect, voxel_size_m),
        _CLEAR_STEP_VOXELS * voxel_size_m,
        float(np.median(depth.slack[::4, ::4])),
    )


def _areas_m2(depth: Depth) -> F32:
    """Return the surface that each pixel covers, and NaN on a jump in depth or beside a hole.

    Across a plane, inverse depth is linear in the pixel, and its slopes give the normal.
    """
    inverse, (middle_u, middle_v) = depth.inverse, depth.view.intrinsics[:2, 2].tolist()
    down, across = np.gradient(inverse)
    rows, columns = np.indices(inverse.shape, np.float32)
    ahead = inverse - across * (columns - middle_u) - down * (rows - middle_v)
    with np.errstate(divide="ignore", invalid="ignore"):
        slant = np.sqrt((down**2 + across**2) * depth.view.focal_px**2 + ahead**2) / inverse
        areas = np.where(slant < _STEEPEST, slant, np.nan) / (inverse * depth.view.focal_px) ** 2
    return np.asarray(areas, np.float32)


def _clear(depth: Depth, suspect: F32, voxel_size_m: float) -> Array:
    """A pinhole in the depth is as clear as the least round it, and a larger gap not at all."""
    nearest = depth.inverse * (1 if depth.at_once else 1 + _STEP_SHARE) + depth.slack
    unknown, side = np.isnan(nearest), int(_HOLE_RAD * depth.view.focal_px) | 1
    gaps = ndimage.maximum_filter(ndimage.minimum_filter(unknown, side), side)
    around = ndimage.maximum_filter(np.where(unknown, 0, nearest), side + 2)
    nearest = np.where(unknown, np.where(gaps, np.inf, around), nearest)
    voxels = 1 / (np.maximum(nearest, suspect * (1 + _STEP_SHARE)) * voxel_size_m) - _MARGIN_VOXELS
    return np.asarray(
        voxels.clip(0, min(depth.view.focal_px / _VOXEL_PX, 2000)) / _CLEAR_STEP_VOXELS, np.uint16
    )
