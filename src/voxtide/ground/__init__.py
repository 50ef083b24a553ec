"""Where the road is."""

from voxtide.ground.plane import GroundPlane, estimate_ground_z, fit_ground_plane

__all__ = ["GroundPlane", "estimate_ground_z", "fit_ground_plane"]
