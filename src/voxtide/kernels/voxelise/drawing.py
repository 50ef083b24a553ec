"""Claim the voxels of faces, and of the convex solids that they bound.

A triangle clipped to a column is convex, so it meets exactly the layers between its lowest and
highest point. So does a convex solid, and those of its layers that none of its faces meets are
wholly inside it.
"""

import numpy as np

from voxtide.core.arrays import F64, U8, Array, Bool
from voxtide.kernels.jit import inline, kernel
from voxtide.kernels.voxelise.layout import (
    GROUND,
    GROUND_MET,
    SEALED,
    SOLID,
    SOLID_MET,
    TAKEN,
    THIS_SOLID_MET,
    Faces,
    Voxels,
)
from voxtide.kernels.voxelise.polygons import (
    cell_span,
    heights_between,
    load_face,
    polygon_extent,
    to_slab,
)


@inline
def claim(voxels: Voxels, ranks: U8, cell: tuple[int, int, int], face: int, top: float) -> None:
    if not voxels.flags[cell] & TAKEN:
        voxels.flags[cell] |= TAKEN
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
    flag = THIS_SOLID_MET | SOLID_MET if kind == SOLID else GROUND_MET if kind == GROUND else 0
    west, east = polygon_extent(faces.corners, face, 3, 0)
    first_x, end_x = cell_span(west, east, slack, nx)
    for x in range(first_x, end_x):
        load_face(work, faces.corners, face)
        count = to_slab(work, 3, 0, x, slack)
        if count == 0:
            continue
        south, north = polygon_extent(work, 0, count, 1)
        first_y, end_y = cell_span(south, north, slack, ny)
        for y in range(first_y, end_y):
            low, high = heights_between(work, count, y - slack, y + 1 + slack)
            if kind == SOLID:
                hull[x, y, 0], hull[x, y, 1] = min(hull[x, y, 0], low), max(hull[x, y, 1], high)
            first, end = cell_span(low, high, slack, nz)
            for z in range(first, end):
                claim(voxels, faces.ranks, (x, y, z), face, min(max(high, z), z + 1.0))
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
            first, end = cell_span(hull[x, y, 0], hull[x, y, 1], slack, voxels.flags.shape[2])
            hull[x, y, 0], hull[x, y, 1] = np.inf, -np.inf
            for z in range(first, end):
                if voxels.flags[x, y, z] & THIS_SOLID_MET:
                    voxels.flags[x, y, z] ^= THIS_SOLID_MET
                else:
                    claim(voxels, ranks, (x, y, z), face, -np.inf)
                    voxels.flags[x, y, z] |= SEALED


@inline
def _body_span(
    faces: Faces, body: int, axis: int, slack: float, shape: tuple[int, ...]
) -> tuple[int, int]:
    low, high = np.inf, -np.inf
    for face in range(faces.starts[body], faces.starts[body + 1]):
        least, most = polygon_extent(faces.corners, face, 3, axis)
        low, high = min(low, least), max(high, most)
    return cell_span(low, high, slack, shape[axis])


@kernel
def draw_all(faces: Faces, voxels: Voxels, slack: float, work: F64) -> tuple[Array, Bool]:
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
