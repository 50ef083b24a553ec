"""What is really there, from a scene's geometry and never from its sensors."""

from voxtide.sim.truth.tracks import Track
from voxtide.sim.truth.voxels import TOLERANCE_M, Truth

__all__ = ["TOLERANCE_M", "Track", "Truth"]
