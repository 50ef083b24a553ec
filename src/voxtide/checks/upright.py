"""Whether the ground lies below the sensor once a scan is put into the world."""

import numpy as np

from voxtide.checks.scan import PLANE_THICKNESS_M, Scan
from voxtide.core.arrays import F64

UPRIGHT = 0.5  # the cosine of 60 degrees: a tilted sensor may be its own odometry's world


def upness(scan: Scan, world_from_sensor: F64) -> float:
    """Return 1 if a pose puts the scan's largest plane below the sensor, and -1 if above."""
    return float(world_from_sensor[2, :3] @ scan.plane.normal)


def is_overturned(scan: Scan) -> bool:
    """Return whether a scan shows open ground, and its pose puts that overhead or on its side."""
    return upness(scan, scan.world_from_sensor) < UPRIGHT and _shows_ground(scan)


def _shows_ground(scan: Scan) -> bool:
    """Return whether the largest plane can be neither a wall nor a ceiling."""
    plane = scan.plane
    if not (scan.is_telling and 0.2 < plane.distance_m < 4):
        return False
    height_m = plane.height_m(scan.thinned)
    on_plane = scan.thinned[np.abs(height_m) < PLANE_THICKNESS_M]
    plan_m = on_plane @ plane.level_from_sensor()[:2, :3].T
    is_wide = np.linalg.eigvalsh(np.cov(plan_m.T))[0] > 2.5**2
    # A LiDAR that sees the plane straight ahead of its axis may be one that looks at a ceiling.
    is_grazed = np.quantile(np.linalg.norm(plan_m, axis=1), 0.002) > 0.9 * plane.distance_m
    rivals = _largest_layer(height_m[height_m > plane.distance_m + 0.3])
    if upness(scan, scan.world_from_sensor) > -UPRIGHT:
        world_z_m = scan.structure @ scan.world_from_sensor[2, :3]
        rivals = max(rivals, _largest_layer(world_z_m[(world_z_m < 0) & (world_z_m > -4)]))
    return bool(is_wide and is_grazed and rivals < 0.2 * len(on_plane))


def _largest_layer(heights_m: F64) -> int:
    """Return how many more points the fullest thin layer holds than the layers around it."""
    counts = np.histogram(heights_m, np.arange(-10, 10, 0.3))[0]
    return int((counts[2:-2] - np.maximum(counts[:-4], counts[4:])).max())
