"""Where the road is."""

from voxtide.ground.plane import GroundPlane, estimate_ground_z, fit_ground_plane
from voxtide.ground.up import level_from_sensor

__all__ = ["GroundPlane", "estimate_ground_z", "fit_ground_plane", "level_from_sensor"]
