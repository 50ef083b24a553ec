"""Which faces are open to the air.

A face is an outer surface in a voxel if, lifted off its body by `slack`, any of it is left there
once every body is cut away. That is seldom worked out: a free neighbour proves it, and one body
that holds the whole voxel disproves it.
"""

import math

from voxtide.core.arrays import F64, I64, U8
from voxtide.kernels.jit import inline, routine
from voxtide.kernels.voxelise.bodies import Bodies, bodies_near
from voxtide.kernels.voxelise.layout import SHEET, SOLID, Faces
from voxtide.kernels.voxelise.polygons import (
    clip,
    copy_polygon,
    edge_of,
    load_face,
    polygon_reach,
    to_slab,
)

SHARDS = 256  # the room for polygons that wait to be cut


@inline
def _is_covered(
    bodies: Bodies, cover: I64, work: F64, shards: I64, count: int, give: float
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
            if polygon_reach(work, top, count, planes, row)[0] > give:
                apart = True
                break
        if apart:
            shards[top, 1] += 1
            continue
        copy_polygon(work, top, count, 0)
        top -= 1
        for row in rows:
            if polygon_reach(work, 0, count, planes, row)[1] <= 2 * give:
                continue
            top += 1
            if top == SHARDS:
                return False
            a, b, c, d = planes[row, 0], planes[row, 1], planes[row, 2], planes[row, 3] - give
            shards[top, 0], shards[top, 1] = clip(work, 0, count, top, (-a, -b, -c, -d)), turn + 1
            count = clip(work, 0, count, 1, (a, b, c, d))
            copy_polygon(work, 1, count, 0)
    return True


@routine
def shows(
    faces: Faces, bodies: Bodies, body: int, face: int, cell: tuple[int, int, int], slack: float,
    work: F64, shards: I64, cover: I64,
) -> bool:  # fmt: skip
    """Return whether any of a face in one voxel is open to the air, on either of its sides."""
    corners = faces.corners
    (ux, uy, uz), (vx, vy, vz) = edge_of(corners, face, 0, 1), edge_of(corners, face, 0, 2)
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
        load_face(work, corners, face)
        count = 3
        for axis in range(3):
            count = to_slab(work, count, axis, cell[axis], slack)
        if count == 0:
            return False
        found = bodies_near(bodies, work, count, slack, cover)
        for corner in range(count):
            for axis in range(3):
                work[2, corner, axis] = work[0, corner, axis] + side * normal[axis]
        if not _is_covered(bodies, cover[:found], work, shards, count, slack / 8):
            return True
    return False


@inline
def borders_air(flags: U8, x: int, y: int, z: int) -> bool:
    nx, ny, nz = flags.shape
    for k in range(min(z + 1, nz - 1), max(z - 1, 0) - 1, -1):
        for i in range(max(x - 1, 0), min(x + 2, nx)):
            for j in range(max(y - 1, 0), min(y + 2, ny)):
                if not flags[i, j, k]:
                    return True
    return False
