"""Triangles, convex solids and the earth as exact voxels. No geometry here is the mapper's.

Lengths are in cells from the grid's corner, and `slack` widens every cell on all sides.
"""

from voxtide.kernels.voxelise.layout import GROUND, SHEET, SOLID, Faces, Voxels
from voxtide.kernels.voxelise.steps import place, read_out, voxelise

__all__ = ["GROUND", "SHEET", "SOLID", "Faces", "Voxels", "place", "read_out", "voxelise"]
