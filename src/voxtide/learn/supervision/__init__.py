"""Learning from rays and pictures, with no voxel labels."""
