"""What a camera sees of voxels and returns."""
