"""The GPS and IMU records of a KITTI raw drive."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.core.poses import make_pose
from voxtide.readers.table import read_table

_EARTH_RADIUS_M = 6378137.0


@dataclass(frozen=True)
class Oxts:
    """One record: the 30 numbers of one file."""

    values: F64

    @classmethod
    def read(cls, path: Path) -> "Oxts":
        """Read a file of `oxts/data`."""
        values = read_table(path).values
        if values.shape != (1, 30) or abs(values[0, 0]) >= 90:
            raise VoxtideError(
                f"{path} is not one line of 30 numbers that starts with a latitude. Restore it."
            )
        return cls(values[0])

    def world_from_imu(self, origin: "Oxts") -> F64:
        """Return the pose in east, north, up axes that start at `origin`, by Mercator's rule."""
        scale = math.cos(math.radians(origin.values[0]))
        roll, pitch, yaw = self.values[3:6]
        position_m = self._mercator_m(scale) - origin._mercator_m(scale)
        return make_pose(position_m, roll_rad=roll, pitch_rad=pitch, yaw_rad=yaw)

    def motion_of(self, imu_from_sensor: F64) -> tuple[F64, F64]:
        """Return a sensor's velocity (m/s) and spin (rad/s), in its own frame."""
        level_from_imu = make_pose(roll_rad=self.values[3], pitch_rad=self.values[4])[:3, :3]
        spin_radps = self.values[17:20]
        velocity_mps = self.values[8:11] @ level_from_imu
        velocity_mps += np.cross(spin_radps, imu_from_sensor[:3, 3])
        return velocity_mps @ imu_from_sensor[:3, :3], spin_radps @ imu_from_sensor[:3, :3]

    def _mercator_m(self, scale: float) -> F64:
        latitude, longitude = np.radians(self.values[:2])
        north = math.log(math.tan(math.pi / 4 + latitude / 2))
        radius_m = scale * _EARTH_RADIUS_M
        return np.array([radius_m * longitude, radius_m * north, self.values[2]])
