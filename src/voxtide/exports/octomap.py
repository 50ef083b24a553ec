"""OctoMap's `.bt`, which holds all three states but no pose."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from voxtide.core.arrays import F64, I64, U8
from voxtide.core.errors import VoxtideError
from voxtide.core.memory import require_memory
from voxtide.core.occupancy import Occupancy
from voxtide.exports.files import MARK, Coordinates, in_world
from voxtide.exports.octree import DEPTH, encode_tree
from voxtide.exports.resample import resample
from voxtide.store.files import write_whole

_REACH = 1 << DEPTH - 1  # voxels on each side of the origin
_ALIGNED = 1e-4  # voxels; admits a corner that was stored as float32


@dataclass(frozen=True)
class OctomapPlacement:
    """Where a `.bt` file's voxels lie."""

    coordinates: Coordinates
    resolution_m: float
    shift_m: tuple[float, float, float]
    """A position in the file is the true one plus this."""

    def __str__(self) -> str:
        text = f"In the {self.coordinates}'s frame, at {self.resolution_m:g} m"
        if not any(self.shift_m):
            return f"{text}, with no shift."
        return f"{text}, shifted to fit OctoMap's lattice: file = true + {self.shift_m} m."


def write_octomap(
    occupancy: Occupancy, path: str | PathLike[str], *, coordinates: Coordinates = "grid"
) -> OctomapPlacement:
    """Write a `.bt`, and return where its voxels lie, which the file's comments say too.

    In the grid's frame the voxels are exactly the grid's. In the world's, a voxel is occupied if
    it overlaps an occupied one, and free if it overlaps only free ones.
    """
    grid, state, pose = occupancy.grid, occupancy.state, occupancy.world_from_grid
    if in_world(coordinates):
        (grid, state), pose = resample(occupancy, pose), np.eye(4)
    size_m, lower_m = grid.voxel_size_m, np.array(grid.lower_m)
    if (np.abs(lower_m / size_m % 1 - 0.5) < _ALIGNED).any():
        state, size_m = _halved(state), size_m / 2
    first = _first_voxel(lower_m / size_m, state.shape)
    shift_m = first * size_m - lower_m
    x, y, z = np.where(np.abs(shift_m) < _ALIGNED * size_m, 0, shift_m.round(6)).tolist()
    placement = OctomapPlacement(coordinates, size_m, (x, y, z))
    world_from_file = pose[:3].copy()
    world_from_file[:, 3] -= pose[:3, :3] @ placement.shift_m
    count, nodes = encode_tree(state, first + _REACH)
    header = (
        f"# Octomap OcTree binary file\n# {MARK}. {placement}\n"
        f"# world_from_file (3 x 4, by rows): {' '.join(map(str, world_from_file.flat))}\n"
        f"id OcTree\nsize {count}\nres {size_m}\ndata\n"
    )
    write_whole(Path(path), header.encode() + nodes)
    return placement


def _halved(state: U8) -> U8:
    require_memory(32 * state.size, "A tree at half the voxel size", "Use a smaller grid.")
    return state.repeat(2, 2).repeat(2, 1).repeat(2, 0)


def _first_voxel(corner: F64, shape: tuple[int, ...]) -> I64:
    """Return the lattice point nearest `corner`; on an axis out of reach, centre the grid."""
    if max(shape) > 2 * _REACH:
        raise VoxtideError(
            f"A .bt is at most {2 * _REACH:,} voxels long, and this needs {max(shape):,}. "
            "Use larger voxels or a smaller grid."
        )
    first = np.round(corner)
    fits = (first >= -_REACH) & (first + shape <= _REACH)
    return np.where(fits, first, -(np.array(shape) // 2)).astype(np.int64)
