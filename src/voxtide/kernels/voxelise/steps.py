"""The three steps of voxelising: place the faces, fill in the voxels, and read them out."""

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8, Array, Bool
from voxtide.kernels.jit import kernel, routine
from voxtide.kernels.voxelise.bodies import Bodies, ground_over, index_bodies, level_axes
from voxtide.kernels.voxelise.drawing import claim, draw_all
from voxtide.kernels.voxelise.layout import GROUND_MET, OUTER, SEALED, SOLID_MET, Faces, Voxels
from voxtide.kernels.voxelise.polygons import CORNERS, apply_row
from voxtide.kernels.voxelise.surfaces import SHARDS, borders_air, shows


@kernel
def place(corners: F32, part_starts: I64, cell_from_parts: F64) -> F64:
    """Return (F, 3, 3) corners in cells, each run of faces moved by its own (4, 4) matrix."""
    placed = np.empty(corners.shape)
    for part in range(len(cell_from_parts)):
        for face in range(part_starts[part], part_starts[part + 1]):
            for c in range(3):
                x, y, z = corners[face, c, 0], corners[face, c, 1], corners[face, c, 2]
                for axis in range(3):
                    placed[face, c, axis] = apply_row(cell_from_parts[part], axis, x, y, z)
    return placed


@routine
def _fill_earth(faces: Faces, bodies: Bodies, voxels: Voxels) -> None:
    """A run of layers that no ground meets is all earth or all air, and one point tells."""
    nx, ny, nz = voxels.flags.shape
    for x in range(nx):
        for y in range(ny):
            body, known = -1, False
            for z in range(nz):
                if voxels.flags[x, y, z] & GROUND_MET:
                    known = False
                    continue
                if not known:
                    body, known = ground_over(bodies, x + 0.5, y + 0.5, z + 0.5), True
                if body >= 0:
                    claim(voxels, faces.ranks, (x, y, z), faces.starts[body], -np.inf)
                    voxels.flags[x, y, z] |= SEALED


@kernel
def voxelise(faces: Faces, cell_from_level: F64, voxels: Voxels, slack: float) -> None:
    """Fill in `voxels`. The columns of the rotation `cell_from_level` are east, north and up."""
    flags, axes = voxels.flags, level_axes(cell_from_level, voxels.flags.shape)
    work, shards = np.zeros((SHARDS, CORNERS, 3)), np.empty((SHARDS, 2), np.int64)
    pieces, near = draw_all(faces, voxels, slack, work)
    bodies, cover = index_bodies(faces, near, axes), np.empty(len(near), np.int64)
    _fill_earth(faces, bodies, voxels)
    for piece in range(len(pieces)):
        body, face, x, y = pieces[piece, 0], pieces[piece, 1], pieces[piece, 2], pieces[piece, 3]
        for z in range(pieces[piece, 4], pieces[piece, 5]):
            cell = x, y, z
            if not flags[cell] & (SEALED | OUTER) and (
                not flags[cell] & (SOLID_MET | GROUND_MET)
                or borders_air(flags, x, y, z)
                or shows(faces, bodies, body, face, cell, slack, work, shards, cover)
            ):
                flags[cell] |= OUTER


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
                taken, outer = flags != 0, flags & OUTER != 0
                voxels.flags[cell], interior[cell] = 1 + taken, taken and not outer
                voxels.tops[cell] = floor_m + size_m * voxels.tops[cell] if outer else np.nan
                if not taken:
                    voxels.owners[cell] = semantics[cell] = 0
                    flow[x, y, z, 0] = flow[x, y, z, 1] = flow[x, y, z, 2] = np.nan
                    continue
                voxels.owners[cell], semantics[cell] = instances[face], classes[face]
                for axis in range(3):
                    row = 3 * parts[face] + axis
                    flow[x, y, z, axis] = apply_row(velocities, row, x + 0.5, y + 0.5, z + 0.5)
