"""Scenes, LiDARs and slow geometry for the mapper's tests. The road is z = 0."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

import voxtide as vt
from tests.solids import Cuboid

UNOBSERVED, FREE, OCCUPIED = vt.State.UNOBSERVED, vt.State.FREE, vt.State.OCCUPIED
PERIOD_NS = 100_000_000
ROAD = Cuboid((-1e4, 1e4), (-1e4, 1e4), (-1, 0))


@dataclass(frozen=True)
class Lidar:
    rows: int
    elevations_deg: tuple[float, float]
    step_deg: float
    noise_m: float = 0.0
    azimuths_deg: tuple[float, float] = (-180, 180)

    @cached_property
    def _angles(self):
        around = np.arange(*self.azimuths_deg, self.step_deg)
        up = np.linspace(*self.elevations_deg, self.rows)
        return np.radians(np.meshgrid(around, up)).reshape(2, -1).astype(np.float32)

    def scan(self, solids, origin, seed=0, rotation=None):
        """Return (N, 3) world points. A noisy LiDAR also starts each turn at another azimuth."""
        rng, (around, up) = np.random.default_rng(seed), self._angles
        if self.noise_m:
            around = around + np.float32(np.radians(self.step_deg) * rng.random())
        beams = np.array([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
        beams = beams if rotation is None else rotation @ beams
        ranges = np.min([solid.range_m(np.float32(origin), beams) for solid in solids], axis=0)
        ranges = ranges + self.noise_m * rng.standard_normal(len(ranges))
        return np.add(origin, beams.T[ranges < 300] * ranges[ranges < 300, None])

    def __str__(self):
        return f"{self.rows}x{self.step_deg}deg" + "-noisy" * bool(self.noise_m)


AHEAD = (-30, 30)
DENSE = Lidar(64, (-24.8, 2), 0.2, azimuths_deg=AHEAD)
ALL_ROUND = Lidar(32, (-25, 10), 1.0, noise_m=0.01)


def room(x_m, y_m, z_m):
    """Return the floor, ceiling and walls around a box."""
    inner = [x_m, y_m, z_m]
    outer = [(low - 1, high + 1) for low, high in inner]
    return [
        Cuboid(*outer[:axis], side, *outer[axis + 1 :])
        for axis, (low, high) in enumerate(inner)
        for side in ((low - 1, low), (high, high + 1))
    ]


def within(points, solid, margin_m=0.1):
    """Return which points are in a cuboid or near it."""
    low, high = np.transpose([solid.x_m, solid.y_m, solid.z_m])
    return np.all((points >= low - margin_m) & (points <= high + margin_m), axis=1)


def voxels_of(points, size_m):
    return np.floor(np.asarray(points, float) * (1 / size_m)).astype(int)


def as_set(voxels):
    return set(map(tuple, np.asarray(voxels).tolist()))


def grid_around(points, size_m, margin=2):
    """Return a grid on the map's lattice that holds the points, and its lowest voxel."""
    voxels = voxels_of(points, size_m)
    low, high = voxels.min(axis=0) - margin, voxels.max(axis=0) + margin + 1
    return vt.GridSpec(tuple(low * size_m), size_m, tuple(high - low)), low


def centres(grid):
    return grid.centres_m(np.indices(grid.shape).reshape(3, -1).T)


def is_crossed(voxels, origin, ends, slack=1e-3):
    """Return which (M, 3) voxels some segment meets. All lengths are in voxels."""
    steps = np.asarray(ends, float) - origin
    steps[steps == 0] = 1e-30
    crossed = np.zeros(len(voxels), bool)
    for step in steps:
        left = np.flatnonzero(~crossed)
        near, far = (
            (voxels[left] - slack - origin) / step,
            (voxels[left] + 1 + slack - origin) / step,
        )
        enter, leave = np.minimum(near, far).max(axis=1), np.maximum(near, far).min(axis=1)
        crossed[left] = np.maximum(enter, 0) <= np.minimum(leave, 1)
    return crossed
