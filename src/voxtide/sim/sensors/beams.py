"""Where and when each kind of LiDAR fires."""

from dataclasses import dataclass

import numpy as np

from voxtide.core.arrays import F64, I64
from voxtide.sim.options import LidarName

_PRISMS_HZ = (121.57, -77.73)  # no small whole numbers share this ratio, so no path is run twice
_PRISM_RAD = np.radians([[17.6], [19.3]])  # how far each one bends the beam: across, and up


@dataclass(frozen=True, eq=False)
class LidarModel:
    elevations_deg: F64
    steps: int
    """Firings of each beam in a sweep."""
    sweep_s: float
    range_m: float
    spins: bool = True

    def pattern(self, steps: int, time_s: float) -> tuple[F64, F64, I64]:
        """Return a sweep's (3, N) directions by rising azimuth, phases from -1 to 1, and beams."""
        phases = np.repeat((np.arange(steps) + 0.5) * 2 / steps - 1, len(self.elevations_deg))
        beams = np.tile(np.arange(len(self.elevations_deg)), steps)
        elevations = np.radians(self.elevations_deg)[beams]
        if self.spins:  # clockwise, from behind
            azimuths = -np.pi * phases
        else:
            turns = 2 * np.pi * np.outer(_PRISMS_HZ, time_s + phases * self.sweep_s / 2)
            azimuths, bends = _PRISM_RAD * [np.cos(turns).sum(axis=0), np.sin(turns).sum(axis=0)]
            elevations += bends
        order = np.argsort(azimuths, kind="stable")
        azimuths, elevations = azimuths[order], elevations[order]
        level = np.cos(elevations)
        directions = [level * np.cos(azimuths), level * np.sin(azimuths), np.sin(elevations)]
        return np.array(directions), phases[order], beams[order]


LIDARS: dict[LidarName, LidarModel] = {
    # Velodyne VLP-16
    "16": LidarModel(np.linspace(15.0, -15.0, 16), 1800, 0.1, 100.0),
    # Velodyne HDL-32E at 20 turns a second, as in nuScenes
    "32": LidarModel(np.linspace(10.67, -30.67, 32), 1084, 0.05, 100.0),
    # Velodyne HDL-64E, as in KITTI: two blocks of lasers, the upper one closer together
    "64": LidarModel(
        np.append(np.linspace(2.0, -8.33, 32), np.linspace(-8.83, -24.33, 32)), 2083, 0.1, 120.0
    ),
    # After the Livox Avia: six beams through two turning prisms, which draw a rosette
    "solid-state": LidarModel(np.linspace(0.7, -0.7, 6), 4000, 0.1, 150.0, spins=False),
}
