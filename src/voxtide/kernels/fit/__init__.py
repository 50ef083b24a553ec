"""Depth from pictures, and voxels from depth."""
