"""Solids and the ground as sets of planes, in level bins that find those near a point."""

import math
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F64, I64, Bool
from voxtide.kernels.jit import inline, kernel, routine
from voxtide.kernels.voxelise.layout import GROUND, SOLID, Faces
from voxtide.kernels.voxelise.polygons import apply_row, cell_span, edge_of, polygon_reach

_BINS = 48  # along the longer side of the grid's footprint
_MARGIN = 0.01  # of a bin, around each body, for rounding


class Bodies(NamedTuple):
    planes: F64
    """(P, 4) Inside is where n . p + d <= 0 for each of a body's planes."""
    plane_starts: I64
    bounds: F64
    """(B, 2, 3) along `axes`."""
    members: I64
    """Bodies, bin by bin of the level plane; in each bin the ground comes first."""
    member_starts: I64
    axes: F64
    """(3, 4) from a point to bins east, bins north and cells up."""


@kernel
def level_axes(cell_from_level: F64, shape: tuple[int, ...]) -> F64:
    """Return `Bodies.axes`, scaled so that the bins just cover the grid."""
    axes, reach = np.zeros((3, 4)), np.zeros(3)
    for row in range(3):
        for axis in range(3):
            axes[row, axis] = cell_from_level[axis, row]
            axes[row, 3] -= min(axes[row, axis] * shape[axis], 0.0)
            reach[row] += abs(axes[row, axis]) * shape[axis]
    for row in range(2):
        for axis in range(4):
            axes[row, axis] *= _BINS / max(reach[0], reach[1])
    return axes


@inline
def _set_plane(
    planes: F64, row: int, u: tuple[float, ...], v: tuple[float, ...], through: F64,
    inside: tuple[float, ...],
) -> None:  # fmt: skip
    """Set the plane along two directions that faces away from `inside`. With no area, all zero."""
    a, b, c = u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]
    d, length = -(a * through[0] + b * through[1] + c * through[2]), math.sqrt(a**2 + b**2 + c**2)
    outward = 1.0 if a * inside[0] + b * inside[1] + c * inside[2] + d <= 0 else -1.0
    scale = outward / length if length > 1e-9 else 0.0
    planes[row, 0], planes[row, 1] = a * scale, b * scale
    planes[row, 2], planes[row, 3] = c * scale, d * scale


@routine
def _describe(faces: Faces, body: int, axes: F64, planes: F64, row: int, bounds: F64) -> bool:
    """Set a body's bounds and planes: a solid's faces, or a ground face and three walls under it.

    Returns whether it has an inside, which upright ground such as a kerb has not.
    """
    corners, first, end = faces.corners, faces.starts[body], faces.starts[body + 1]
    up, ground = (axes[2, 0], axes[2, 1], axes[2, 2]), faces.kinds[body] == GROUND
    cx, cy, cz, share = -up[0] * ground, -up[1] * ground, -up[2] * ground, 1 / (3 * (end - first))
    for axis in range(3):
        bounds[body, 0, axis], bounds[body, 1, axis] = np.inf, -np.inf
    for face in range(first, end):
        for c in range(3):
            x, y, z = corners[face, c, 0], corners[face, c, 1], corners[face, c, 2]
            cx, cy, cz = cx + share * x, cy + share * y, cz + share * z
            for axis in range(3):
                along = apply_row(axes, axis, x, y, z)
                bounds[body, 0, axis] = min(bounds[body, 0, axis], along)
                bounds[body, 1, axis] = max(bounds[body, 1, axis], along)
    for face in range(first, end):
        u, v = edge_of(corners, face, 0, 1), edge_of(corners, face, 0, 2)
        _set_plane(planes, row + face - first, u, v, corners[face, 0], (cx, cy, cz))
    if not ground:
        return True
    bounds[body, 0, 2] = -np.inf
    for c in range(3):
        u = edge_of(corners, first, c, (c + 1) % 3)
        _set_plane(planes, row + 1 + c, u, up, corners[first, c], (cx, cy, cz))
    return bool(planes[row, 0] * up[0] + planes[row, 1] * up[1] + planes[row, 2] * up[2] > 1e-6)


@kernel
def index_bodies(faces: Faces, near: Bool, axes: F64) -> Bodies:
    """Describe the ground, and the solids near the grid, and sort them into level bins."""
    count = len(faces.kinds)
    plane_starts, bounds = np.zeros(count + 1, np.int64), np.empty((count, 2, 3))
    for body, kind in enumerate(faces.kinds):
        sides = (faces.starts[body + 1] - faces.starts[body]) * (kind == SOLID and near[body])
        plane_starts[body + 1] = plane_starts[body] + (4 if kind == GROUND else sides)
    planes, filled = np.empty((plane_starts[-1], 4)), np.zeros(count, np.bool_)
    for body in range(count):
        if plane_starts[body] < plane_starts[body + 1]:
            filled[body] = _describe(faces, body, axes, planes, plane_starts[body], bounds)
    starts, members = np.zeros(2 * _BINS * _BINS + 2, np.int64), np.empty(0, np.int64)
    for counting in (True, False):
        for body in range(count):
            if not filled[body]:
                continue
            x0, x1 = cell_span(bounds[body, 0, 0], bounds[body, 1, 0], _MARGIN, _BINS)
            y0, y1 = cell_span(bounds[body, 0, 1], bounds[body, 1, 1], _MARGIN, _BINS)
            for x in range(x0, x1):
                for y in range(y0, y1):
                    slot = 2 * (x * _BINS + y) + (faces.kinds[body] == SOLID) + 1 + counting
                    if not counting:
                        members[starts[slot]] = body
                    starts[slot] += 1
        if counting:
            starts = np.cumsum(starts)
            members = np.empty(starts[-1], np.int64)
    return Bodies(planes, plane_starts, bounds, members, starts, axes)


@inline
def _bin(along: float) -> int:
    return int(min(max(along, 0.0), _BINS - 1.0))


@inline
def ground_over(bodies: Bodies, x: float, y: float, z: float) -> int:
    """Return a piece of ground that lies over a point, or -1."""
    east, north = apply_row(bodies.axes, 0, x, y, z), apply_row(bodies.axes, 1, x, y, z)
    slot, up = 2 * (_bin(east) * _BINS + _bin(north)), apply_row(bodies.axes, 2, x, y, z)
    for member in range(bodies.member_starts[slot], bodies.member_starts[slot + 1]):
        body = bodies.members[member]
        low, high = bodies.bounds[body, 0], bodies.bounds[body, 1]
        if up <= high[2] and low[0] - _MARGIN <= east <= high[0] + _MARGIN:
            outside = -np.inf
            for row in range(bodies.plane_starts[body], bodies.plane_starts[body] + 4):
                outside = max(outside, apply_row(bodies.planes, row, x, y, z))
            if outside <= 1e-9:
                return int(body)
    return -1


@inline
def bodies_near(bodies: Bodies, work: F64, count: int, slack: float, cover: I64) -> int:
    """List, once each, the bodies whose bounds come near polygon 0. Return how many."""
    west, east = polygon_reach(work, 0, count, bodies.axes, 0)
    south, north = polygon_reach(work, 0, count, bodies.axes, 1)
    low, high = polygon_reach(work, 0, count, bodies.axes, 2)
    bounds, found, x0, y0 = bodies.bounds, 0, _bin(west), _bin(south)
    for x in range(x0, _bin(east) + 1):
        for y in range(y0, _bin(north) + 1):
            slot = 2 * (x * _BINS + y)
            first, end = bodies.member_starts[slot], bodies.member_starts[slot + 2]
            for member in range(end - 1, first - 1, -1):  # one solid often hides it all
                b = bodies.members[member]
                if (
                    bounds[b, 0, 0] - _MARGIN <= east and west <= bounds[b, 1, 0] + _MARGIN
                    and bounds[b, 0, 1] - _MARGIN <= north and south <= bounds[b, 1, 1] + _MARGIN
                    and bounds[b, 0, 2] - 2 * slack <= high and low <= bounds[b, 1, 2] + 2 * slack
                    and x == max(x0, _bin(bounds[b, 0, 0] - _MARGIN))
                    and y == max(y0, _bin(bounds[b, 0, 1] - _MARGIN))
                ):  # fmt: skip
                    cover[found] = b
                    found += 1
    return found
