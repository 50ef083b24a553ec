"""The demo's street, scanned on the spot. The road is z = 0 and runs along x."""

import numpy as np

from voxtide.core.arrays import F32
from voxtide.core.frame import Frame, Sweep
from voxtide.core.log import Log
from voxtide.core.poses import make_pose
from voxtide.sim.shapes import Cuboid, Cylinder

VAN = Cuboid((13.0, 18.5), (2.7, 4.7), (0.3, 2.5))
POLE = Cylinder((15.1, -5.7), 0.05, (0.0, 4.5))
BLOCK = Cuboid((16.1, 16.9), (-3.7, -2.9), (0.0, 0.3))
_SCENERY = (
    Cuboid((-200, 200), (-200, 200), (-1, 0)),  # the road
    Cuboid((-200, 200), (5, 14), (0, 0.12)),  # pavements
    Cuboid((-200, 200), (-14, -5), (0, 0.12)),
    Cuboid((-30, 2), (12.1, 22), (0, 7)),  # buildings
    Cuboid((7, 50), (13.1, 22), (0, 9)),
    Cuboid((-30, 8), (-22, -12.1), (0, 8)),
    Cuboid((14, 50), (-22, -13.1), (0, 6)),
    Cuboid((58, 70), (-30, 30), (0, 15)),
    Cuboid((-50, -38), (-30, 30), (0, 15)),
    Cuboid((13.6, 14.3), (2.7, 4.7), (0, 0.3)),  # the van's wheels
    Cuboid((17.0, 17.7), (2.7, 4.7), (0, 0.3)),
    VAN,
    POLE,
    BLOCK,
)
_EGO_SPEED_MPS = 5.0
_CAR_SPEED_MPS = 8.0
_PERIOD_NS = 100_000_000
_EGO_FROM_LIDAR = make_pose((0.0, 0.0, 1.8))
_LIDAR_RANGE_M = 80.0
_RANGE_NOISE_M = 0.01


def moving_car(time_s: float) -> tuple[Cuboid, Cuboid]:
    """Return the body and the cabin of the car that pulls ahead."""
    rear = 6.5 + _CAR_SPEED_MPS * time_s
    return (
        Cuboid((rear, rear + 4.4), (0.2, 2.0), (0.2, 0.9)),
        Cuboid((rear + 0.7, rear + 3.2), (0.3, 1.9), (0.9, 1.5)),
    )


class Street(Log):
    """A drive with a 64-beam LiDAR towards a parked van, a moving car, a pole and a block."""

    name = "demo street"
    format = "synthetic"
    ground_z_m = 0.0

    def __init__(self, frame_count: int = 30) -> None:
        self._frame_count = frame_count
        self._beams = _beams(rows=64, columns=1024)

    def __len__(self) -> int:
        return self._frame_count

    def _read(self, index: int) -> Frame:
        timestamp_ns = index * _PERIOD_NS
        time_s = timestamp_ns / 1e9
        world_from_ego = make_pose((_EGO_SPEED_MPS * time_s, -1.5, 0.0))
        world_from_lidar = world_from_ego @ _EGO_FROM_LIDAR  # never turned: beams are world-aligned
        origin_m = world_from_lidar[:3, 3].astype(np.float32)
        range_m = np.full(self._beams.shape[1], np.inf, np.float32)
        for solid in (*_SCENERY, *moving_car(time_s)):
            np.minimum(range_m, solid.range_m(origin_m, self._beams), out=range_m)
        range_m += _RANGE_NOISE_M * np.random.default_rng(index).standard_normal(len(range_m))
        returned = range_m < _LIDAR_RANGE_M
        points = self._beams.T[returned] * range_m[returned, None]
        return Frame(timestamp_ns, world_from_ego, (Sweep(points, world_from_lidar, timestamp_ns),))


def _beams(rows: int, columns: int) -> F32:
    """Return the (3, rows * columns) unit directions of one turn."""
    azimuth, elevation = np.meshgrid(
        np.linspace(-np.pi, np.pi, columns, endpoint=False), np.radians(np.linspace(-24, 10, rows))
    )
    level = np.cos(elevation)
    directions = level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)
    return np.array(directions, np.float32).reshape(3, -1)
