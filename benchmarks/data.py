"""The real logs that benchmarks run on, as arrays."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import voxtide as vt

DATA = Path(os.environ.get("VOXTIDE_DATA", Path(__file__).parents[2] / "shared" / "data"))
KITTI_DRIVE = DATA / "kitti-raw/2011_09_26/2011_09_26_drive_0005_sync"
RANGE_M = 50.0


class Scan(NamedTuple):
    points: np.ndarray
    world_from_sensor: np.ndarray
    timestamp_ns: int
    moving: np.ndarray | None

    @property
    def origin(self):
        return self.world_from_sensor[:3, 3].copy()

    def within(self, range_m):
        return np.linalg.norm(self.points - self.origin, axis=1) <= range_m


def scans(path, count=None):
    sweeps = (frame.sweeps[0] for frame in vt.open_log(path)[:count])
    return [Scan(s.points_world(), s.world_from_sensor, s.timestamp_ns, s.moving) for s in sweeps]


@cache
def labelled_clips():
    """Return the first ten scans of each SemanticKITTI sequence, by name."""
    sequences = sorted((DATA / "semantickitti/sequences").iterdir())
    return {f"SemanticKITTI {path.name}": scans(path, 10) for path in sequences}


def voxels_of(points, voxel_size_m):
    """Return the set of voxels that hold points."""
    return set(map(tuple, np.floor(points * (1 / voxel_size_m)).astype(int).tolist()))


def centres_of(voxels, voxel_size_m):
    return (np.array(sorted(voxels), float).reshape(-1, 3) + 0.5) * voxel_size_m
