"""Voxels carried along their flow, and grids looked up from other poses."""
