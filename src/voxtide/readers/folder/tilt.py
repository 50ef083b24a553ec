"""The mount of a LiDAR that leans, in a folder with no rig to say so."""

import math
from contextlib import suppress
from pathlib import Path

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.ground import level_from_sensor
from voxtide.readers.clouds import read_cloud

_LEAST_RAD, _MOST_RAD = math.radians(8), math.radians(60)  # beyond, the poses are likelier wrong
_AGREE_RAD = math.radians(5)
_POINTS, _REACH_M = 8000, 100.0


def leaning_mount(world_from_sensor: F64, scan: Path) -> F64 | None:
    """Return the rotation to a level ego, if (N, 4, 4) poses and a scan's ground both ask for one.

    Poses alone lean on a hill too, where the ego should lean with the road.
    """
    up = np.median(world_from_sensor[:, 2, :3], axis=0)
    if math.cos(_MOST_RAD) < up[2] < math.cos(_LEAST_RAD):
        with suppress(VoxtideError):  # reported when its own frame is read
            points = read_cloud(scan).points
            points = points[:: 1 + len(points) // _POINTS].astype(np.float64)
            mount = level_from_sensor(points[(np.abs(points) < _REACH_M).all(1) & points.any(1)])
            if mount[2, :3] @ up > math.cos(_AGREE_RAD) * np.linalg.norm(up):
                return mount
    return None
