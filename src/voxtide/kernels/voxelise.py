"""Triangles, convex solids and the earth as exact voxels. No geometry here is the mapper's.

Lengths are in cells from the grid's corner, and `slack` widens every cell on all sides.

A triangle clipped to a column is convex, so it meets exactly the layers between its lowest and
highest point. So does a convex solid, and those of its layers that none of its faces meets are
wholly inside it. A run of layers that no ground meets is all earth or all air, and one point tells.

A face is an outer surface in a voxel if, lifted off its body by `slack`, any of it is left there
once every body is cut away. That is seldom worked out: a free neighbour proves it, and one body
that holds the whole voxel disproves it.
"""

import math
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8, Array, Bool
from voxtide.kernels.jit import inline, kernel, routine

SOLID, SHEET, GROUND = 0, 1, 2
"""Kinds of body. A sheet or a piece of ground is one face."""

# A voxel's flags. It is sealed if one body holds all of it.
_TAKEN, _GROUND_MET, _SOLID_MET, _THIS_SOLID_MET, _SEALED, _OUTER = 1, 2, 4, 8, 16, 32
_BINS = 48  # along the longer side of the grid's footprint
_MARGIN = 0.01  # of a bin, around each body, for rounding
_CORNERS, _SHARDS = 64, 256  # the room for one polygon, and for those that wait to be cut


class Faces(NamedTuple):
    """Bodies, each a run of faces."""

    corners: F64
    """(F, 3, 3)"""
    ranks: U8
    """(F,) The highest rank owns a voxel, then the highest surface, then the first face."""
    starts: I64
    """(B + 1,) each body's first face."""
    kinds: U8
    """(B,)"""


class Voxels(NamedTuple):
    """(X, Y, Z) arrays. Only `flags` needs a first value, 0."""

    flags: U8
    owners: Array
    """The int32 face that a taken voxel belongs to."""
    tops: F32
    """The z of the highest face in a taken voxel, or -inf."""


class _Bodies(NamedTuple):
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
def place(corners: F32, part_starts: I64, cell_from_parts: F64) -> F64:
    """Return (F, 3, 3) corners in cells, each run of faces moved by its own (4, 4) matrix."""
    placed = np.empty(corners.shape)
    for part in range(len(cell_from_parts)):
        for face in range(part_starts[part], part_starts[part + 1]):
            for c in range(3):
                x, y, z = corners[face, c, 0], corners[face, c, 1], corners[face, c, 2]
                for axis in range(3):
                    placed[face, c, axis] = _apply(cell_from_parts[part], axis, x, y, z)
    return placed


@inline
def _apply(rows: F64, row: int, x: float, y: float, z: float) -> float:
    return float(rows[row, 0] * x + rows[row, 1] * y + rows[row, 2] * z + rows[row, 3])


@inline
def _span(low: float, high: float, slack: float, count: int) -> tuple[int, int]:
    """Return the range of widened cells that an interval meets."""
    first, last = min(max(low - slack, 0.0), count), max(min(high + slack, count - 0.5), -1.0)
    return math.floor(first), math.floor(last) + 1


@inline
def _extent(polygons: F64, index: int, count: int, axis: int) -> tuple[float, float]:
    low = high = polygons[index, 0, axis]
    for c in range(1, count):
        low, high = min(low, polygons[index, c, axis]), max(high, polygons[index, c, axis])
    return low, high


@inline
def _clip(work: F64, source: int, count: int, target: int, plane: tuple[float, ...]) -> int:
    """Copy what of one polygon has n . p + d <= 0 into another, and return its corner count."""
    a, b, c, d = plane
    kept, last = 0, max(count - 1, 0)
    px, py, pz = work[source, last, 0], work[source, last, 1], work[source, last, 2]
    before = a * px + b * py + c * pz + d
    for corner in range(count):
        x, y, z = work[source, corner, 0], work[source, corner, 1], work[source, corner, 2]
        now = a * x + b * y + c * z + d
        if (now > 0) != (before > 0) and kept < _CORNERS:
            t = before / (before - now)
            work[target, kept, 0] = px + t * (x - px)
            work[target, kept, 1] = py + t * (y - py)
            work[target, kept, 2] = pz + t * (z - pz)
            kept += 1
        if now <= 0 and kept < _CORNERS:
            work[target, kept, 0], work[target, kept, 1], work[target, kept, 2] = x, y, z
            kept += 1
        px, py, pz, before = x, y, z, now
    return kept


@inline
def _load(work: F64, corners: F64, face: int) -> None:
    for c in range(3):
        for axis in range(3):
            work[0, c, axis] = corners[face, c, axis]


@inline
def _to_slab(work: F64, count: int, axis: int, cell: int, slack: float) -> int:
    """Clip polygon 0 to one widened slab of cells."""
    low, high = _extent(work, 0, count, axis)
    if cell - slack <= low and high <= cell + 1 + slack:
        return count
    a, b, c = 1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2)
    count = _clip(work, 0, count, 1, (-a, -b, -c, cell - slack))
    return _clip(work, 1, count, 0, (a, b, c, -1.0 - cell - slack))


@inline
def _heights(work: F64, count: int, left: float, right: float) -> tuple[float, float]:
    """Return the range of z that polygon 0 has between two values of y."""
    low, high = np.inf, -np.inf
    py, pz = work[0, count - 1, 1], work[0, count - 1, 2]
    for corner in range(count):
        y, z = work[0, corner, 1], work[0, corner, 2]
        if left <= y <= right:
            low, high = min(low, z), max(high, z)
        for side in (left, right):
            if (y < side) != (py < side):
                crossing = pz + (side - py) / (y - py) * (z - pz)
                low, high = min(low, crossing), max(high, crossing)
        py, pz = y, z
    return low, high


@inline
def _claim(voxels: Voxels, ranks: U8, cell: tuple[int, int, int], face: int, top: float) -> None:
    if not voxels.flags[cell] & _TAKEN:
        voxels.flags[cell] |= _TAKEN
        voxels.owners[cell], voxels.tops[cell] = face, top
        return
    rank, higher = ranks[voxels.owners[cell]], top > voxels.tops[cell]
    if ranks[face] > rank or (ranks[face] == rank and higher):
        voxels.owners[cell] = face
    if higher:
        voxels.tops[cell] = top


@inline
def _draw(
    faces: Faces, body: int, face: int, voxels: Voxels, slack: float, work: F64, hull: F64,
    pieces: Array, used: int,
) -> int:  # fmt: skip
    """Claim a face's voxels, stretch its solid's (X, Y, 2) `hull`, and list its pieces.

    Each piece is the body, the face, a column and a range of layers. Returns their new count.
    """
    nx, ny, nz = voxels.flags.shape
    kind = faces.kinds[body]
    flag = _THIS_SOLID_MET | _SOLID_MET if kind == SOLID else _GROUND_MET if kind == GROUND else 0
    west, east = _extent(faces.corners, face, 3, 0)
    first_x, end_x = _span(west, east, slack, nx)
    for x in range(first_x, end_x):
        _load(work, faces.corners, face)
        count = _to_slab(work, 3, 0, x, slack)
        if count == 0:
            continue
        south, north = _extent(work, 0, count, 1)
        first_y, end_y = _span(south, north, slack, ny)
        for y in range(first_y, end_y):
            low, high = _heights(work, count, y - slack, y + 1 + slack)
            if kind == SOLID:
                hull[x, y, 0], hull[x, y, 1] = min(hull[x, y, 0], low), max(hull[x, y, 1], high)
            first, end = _span(low, high, slack, nz)
            for z in range(first, end):
                _claim(voxels, faces.ranks, (x, y, z), face, min(max(high, z), z + 1.0))
                voxels.flags[x, y, z] |= flag
            if first < end:
                pieces[used, 0], pieces[used, 1], pieces[used, 2] = body, face, x
                pieces[used, 3], pieces[used, 4], pieces[used, 5] = y, first, end
                used += 1
    return used


@inline
def _fill(
    ranks: U8, face: int, voxels: Voxels, slack: float, hull: F64, columns: tuple[int, ...]
) -> None:
    """Claim the inside of the solid that was just drawn, and forget its hull."""
    for x in range(columns[0], columns[1]):
        for y in range(columns[2], columns[3]):
            first, end = _span(hull[x, y, 0], hull[x, y, 1], slack, voxels.flags.shape[2])
            hull[x, y, 0], hull[x, y, 1] = np.inf, -np.inf
            for z in range(first, end):
                if voxels.flags[x, y, z] & _THIS_SOLID_MET:
                    voxels.flags[x, y, z] ^= _THIS_SOLID_MET
                else:
                    _claim(voxels, ranks, (x, y, z), face, -np.inf)
                    voxels.flags[x, y, z] |= _SEALED


@inline
def _body_span(
    faces: Faces, body: int, axis: int, slack: float, shape: tuple[int, ...]
) -> tuple[int, int]:
    low, high = np.inf, -np.inf
    for face in range(faces.starts[body], faces.starts[body + 1]):
        least, most = _extent(faces.corners, face, 3, axis)
        low, high = min(low, least), max(high, most)
    return _span(low, high, slack, shape[axis])


@kernel
def _draw_all(faces: Faces, voxels: Voxels, slack: float, work: F64) -> tuple[Array, Bool]:
    """Claim the voxels of faces and solids. Return the pieces, and the bodies near the grid."""
    shape = voxels.flags.shape
    hull = np.empty((shape[0], shape[1], 2))
    hull[:, :, 0], hull[:, :, 1] = np.inf, -np.inf
    pieces, used = np.empty((4 * shape[0] * shape[1] + 4 * len(faces.ranks), 6), np.int32), 0
    near = np.zeros(len(faces.kinds), np.bool_)
    for body, kind in enumerate(faces.kinds):
        x0, x1 = _body_span(faces, body, 0, slack, shape)
        y0, y1 = _body_span(faces, body, 1, slack, shape)
        z0, z1 = _body_span(faces, body, 2, slack, shape)
        near[body] = x0 < x1 and y0 < y1 and z0 < z1
        if not near[body]:
            continue
        for face in range(faces.starts[body], faces.starts[body + 1]):
            if used + (x1 - x0) * (y1 - y0) > len(pieces):
                pieces = np.concatenate((pieces, np.empty_like(pieces)))
            used = _draw(faces, body, face, voxels, slack, work, hull, pieces, used)
        if kind == SOLID:
            _fill(faces.ranks, faces.starts[body], voxels, slack, hull, (x0, x1, y0, y1))
    return pieces[:used], near


@inline
def _edge(corners: F64, face: int, start: int, end: int) -> tuple[float, float, float]:
    return (
        corners[face, end, 0] - corners[face, start, 0],
        corners[face, end, 1] - corners[face, start, 1],
        corners[face, end, 2] - corners[face, start, 2],
    )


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
                along = _apply(axes, axis, x, y, z)
                bounds[body, 0, axis] = min(bounds[body, 0, axis], along)
                bounds[body, 1, axis] = max(bounds[body, 1, axis], along)
    for face in range(first, end):
        u, v = _edge(corners, face, 0, 1), _edge(corners, face, 0, 2)
        _set_plane(planes, row + face - first, u, v, corners[face, 0], (cx, cy, cz))
    if not ground:
        return True
    bounds[body, 0, 2] = -np.inf
    for c in range(3):
        u = _edge(corners, first, c, (c + 1) % 3)
        _set_plane(planes, row + 1 + c, u, up, corners[first, c], (cx, cy, cz))
    return bool(planes[row, 0] * up[0] + planes[row, 1] * up[1] + planes[row, 2] * up[2] > 1e-6)


@kernel
def _index(faces: Faces, near: Bool, axes: F64) -> _Bodies:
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
            x0, x1 = _span(bounds[body, 0, 0], bounds[body, 1, 0], _MARGIN, _BINS)
            y0, y1 = _span(bounds[body, 0, 1], bounds[body, 1, 1], _MARGIN, _BINS)
            for x in range(x0, x1):
                for y in range(y0, y1):
                    slot = 2 * (x * _BINS + y) + (faces.kinds[body] == SOLID) + 1 + counting
                    if not counting:
                        members[starts[slot]] = body
                    starts[slot] += 1
        if counting:
            starts = np.cumsum(starts)
            members = np.empty(starts[-1], np.int64)
    return _Bodies(planes, plane_starts, bounds, members, starts, axes)


@inline
def _bin(along: float) -> int:
    return int(min(max(along, 0.0), _BINS - 1.0))


@inline
def _ground_over(bodies: _Bodies, x: float, y: float, z: float) -> int:
    """Return a piece of ground that lies over a point, or -1."""
    east, north = _apply(bodies.axes, 0, x, y, z), _apply(bodies.axes, 1, x, y, z)
    slot, up = 2 * (_bin(east) * _BINS + _bin(north)), _apply(bodies.axes, 2, x, y, z)
    for member in range(bodies.member_starts[slot], bodies.member_starts[slot + 1]):
        body = bodies.members[member]
        low, high = bodies.bounds[body, 0], bodies.bounds[body, 1]
        if up <= high[2] and low[0] - _MARGIN <= east <= high[0] + _MARGIN:
            outside = -np.inf
            for row in range(bodies.plane_starts[body], bodies.plane_starts[body] + 4):
                outside = max(outside, _apply(bodies.planes, row, x, y, z))
            if outside <= 1e-9:
                return int(body)
    return -1


@routine
def _fill_earth(faces: Faces, bodies: _Bodies, voxels: Voxels) -> None:
    nx, ny, nz = voxels.flags.shape
    for x in range(nx):
        for y in range(ny):
            body, known = -1, False
            for z in range(nz):
                if voxels.flags[x, y, z] & _GROUND_MET:
                    known = False
                    continue
                if not known:
                    body, known = _ground_over(bodies, x + 0.5, y + 0.5, z + 0.5), True
                if body >= 0:
                    _claim(voxels, faces.ranks, (x, y, z), faces.starts[body], -np.inf)
                    voxels.flags[x, y, z] |= _SEALED


@inline
def _reach(work: F64, polygon: int, count: int, rows: F64, row: int) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for c in range(count):
        along = _apply(rows, row, work[polygon, c, 0], work[polygon, c, 1], work[polygon, c, 2])
        low, high = min(low, along), max(high, along)
    return low, high


@inline
def _copy(work: F64, source: int, count: int, target: int) -> None:
    for c in range(count):
        for axis in range(3):
            work[target, c, axis] = work[source, c, axis]


@inline
def _is_covered(
    bodies: _Bodies, cover: I64, work: F64, shards: I64, count: int, give: float
) -> bool:
    """Return whether the bodies in `cover`, each grown by `give`, hide all of polygon 2.

    Polygons from 2 on are a stack of shards, each with its corner count and the next body to try.
    """
    planes, top = bodies.planes, 2
    shards[top, 0], shards[top, 1] = count, 0
    while top >= 2:
        count, turn = shards[top, 0], shards[top, 1]
        if turn == len(cover):
            return False
        rows = range(bodies.plane_starts[cover[turn]], bodies.plane_starts[cover[turn] + 1])
        apart = False
        for row in rows:
            if _reach(work, top, count, planes, row)[0] > give:
                apart = True
                break
        if apart:
            shards[top, 1] += 1
            continue
        _copy(work, top, count, 0)
        top -= 1
        for row in rows:
            if _reach(work, 0, count, planes, row)[1] <= 2 * give:
                continue
            top += 1
            if top == _SHARDS:
                return False
            a, b, c, d = planes[row, 0], planes[row, 1], planes[row, 2], planes[row, 3] - give
            shards[top, 0], shards[top, 1] = _clip(work, 0, count, top, (-a, -b, -c, -d)), turn + 1
            count = _clip(work, 0, count, 1, (a, b, c, d))
            _copy(work, 1, count, 0)
    return True


@inline
def _gather(bodies: _Bodies, work: F64, count: int, slack: float, cover: I64) -> int:
    """List, once each, the bodies whose bounds come near polygon 0. Return how many."""
    west, east = _reach(work, 0, count, bodies.axes, 0)
    south, north = _reach(work, 0, count, bodies.axes, 1)
    low, high = _reach(work, 0, count, bodies.axes, 2)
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


@routine
def _shows(
    faces: Faces, bodies: _Bodies, body: int, face: int, cell: tuple[int, int, int], slack: float,
    work: F64, shards: I64, cover: I64,
) -> bool:  # fmt: skip
    """Return whether any of a face in one voxel is open to the air, on either of its sides."""
    corners = faces.corners
    (ux, uy, uz), (vx, vy, vz) = _edge(corners, face, 0, 1), _edge(corners, face, 0, 2)
    normal = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
    lift = slack / max(math.sqrt(normal[0] ** 2 + normal[1] ** 2 + normal[2] ** 2), 1e-30)
    row, inward = bodies.plane_starts[body] + face - faces.starts[body], 0.0
    if faces.kinds[body] != SHEET:
        a, b, c = bodies.planes[row, 0], bodies.planes[row, 1], bodies.planes[row, 2]
        rise = a * bodies.axes[2, 0] + b * bodies.axes[2, 1] + c * bodies.axes[2, 2]
        if faces.kinds[body] == SOLID or rise > 1e-6:
            inward = -(a * normal[0] + b * normal[1] + c * normal[2])
    for side in (lift, -lift):
        if side * inward > 0:
            continue
        _load(work, corners, face)
        count = 3
        for axis in range(3):
            count = _to_slab(work, count, axis, cell[axis], slack)
        if count == 0:
            return False
        found = _gather(bodies, work, count, slack, cover)
        for corner in range(count):
            for axis in range(3):
                work[2, corner, axis] = work[0, corner, axis] + side * normal[axis]
        if not _is_covered(bodies, cover[:found], work, shards, count, slack / 8):
            return True
    return False


@inline
def _borders_air(flags: U8, x: int, y: int, z: int) -> bool:
    nx, ny, nz = flags.shape
    for k in range(min(z + 1, nz - 1), max(z - 1, 0) - 1, -1):
        for i in range(max(x - 1, 0), min(x + 2, nx)):
            for j in range(max(y - 1, 0), min(y + 2, ny)):
                if not flags[i, j, k]:
                    return True
    return False


@kernel
def _level_axes(cell_from_level: F64, shape: tuple[int, ...]) -> F64:
    """Return `_Bodies.axes`, scaled so that the bins just cover the grid."""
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


@kernel
def voxelise(faces: Faces, cell_from_level: F64, voxels: Voxels, slack: float) -> None:
    """Fill in `voxels`. The columns of the rotation `cell_from_level` are east, north and up."""
    flags, axes = voxels.flags, _level_axes(cell_from_level, voxels.flags.shape)
    work, shards = np.zeros((_SHARDS, _CORNERS, 3)), np.empty((_SHARDS, 2), np.int64)
    pieces, near = _draw_all(faces, voxels, slack, work)
    bodies, cover = _index(faces, near, axes), np.empty(len(near), np.int64)
    _fill_earth(faces, bodies, voxels)
    for piece in range(len(pieces)):
        body, face, x, y = pieces[piece, 0], pieces[piece, 1], pieces[piece, 2], pieces[piece, 3]
        for z in range(pieces[piece, 4], pieces[piece, 5]):
            cell = x, y, z
            if not flags[cell] & (_SEALED | _OUTER) and (
                not flags[cell] & (_SOLID_MET | _GROUND_MET)
                or _borders_air(flags, x, y, z)
                or _shows(faces, bodies, body, face, cell, slack, work, shards, cover)
            ):
                flags[cell] |= _OUTER


@routine
def read_out(
    voxels: Voxels, labels: tuple[U8, Array, Array], velocities: F64, floor_m: float,
    size_m: float, semantics: U8, interior: Bool, flow: F32,
) -> None:  # fmt: skip
    """Turn `voxels`, in place, into states, instances and tops in metres, and fill in the rest.

    `labels` are each face's class, instance and part. `velocities` (3 P, 4) take a point of each
    part, in cells, to its velocity.
    """
    classes, instances, parts = labels
    nx, ny, nz = voxels.flags.shape
    for x in range(nx):
        for y in range(ny):
            for z in range(nz):
                cell = x, y, z
                flags, face = voxels.flags[cell], voxels.owners[cell]
                taken, outer = flags != 0, flags & _OUTER != 0
                voxels.flags[cell], interior[cell] = 1 + taken, taken and not outer
                voxels.tops[cell] = floor_m + size_m * voxels.tops[cell] if outer else np.nan
                if not taken:
                    voxels.owners[cell] = semantics[cell] = 0
                    flow[x, y, z, 0] = flow[x, y, z, 1] = flow[x, y, z, 2] = np.nan
                    continue
                voxels.owners[cell], semantics[cell] = instances[face], classes[face]
                for axis in range(3):
                    row = 3 * parts[face] + axis
                    flow[x, y, z, axis] = _apply(velocities, row, x + 0.5, y + 0.5, z + 0.5)
