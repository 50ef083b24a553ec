"""What the voxeliser is given, and what it fills in."""

from typing import NamedTuple

from voxtide.core.arrays import F32, F64, I64, U8, Array

SOLID, SHEET, GROUND = 0, 1, 2
"""Kinds of body. A sheet or a piece of ground is one face."""

# A voxel's flags. It is sealed if one body holds all of it.
TAKEN, GROUND_MET, SOLID_MET, THIS_SOLID_MET, SEALED, OUTER = 1, 2, 4, 8, 16, 32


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
