"""The LiDAR's poses in a SemanticKITTI sequence, which need none of its scans."""

from pathlib import Path

import numpy as np

from voxtide.core.poses import invert
from voxtide.jobs.score.track import Place, Track
from voxtide.readers import files
from voxtide.readers.kitti_rig import Calibration
from voxtide.readers.stamps import Stamps
from voxtide.readers.table import read_table
from voxtide.readers.trajectory import DEFAULT_PERIOD_NS, poses_in, require_one_time


def sequence_places(sequence: Path) -> dict[str, Place]:
    """Return each scan's place by its six digits; nothing without poses.txt and calib.txt."""
    poses, calibration = (files.find(sequence, name) for name in ("poses.txt", "calib.txt"))
    if not (poses and calibration):
        return {}
    cam0_from_lidar = Calibration(calibration).pose(Tr=4)
    world_from_lidar = invert(cam0_from_lidar) @ poses_in(read_table(poses)) @ cam0_from_lidar
    times_ns = np.arange(len(world_from_lidar), dtype=np.int64) * DEFAULT_PERIOD_NS
    if path := files.find(sequence, "times.txt"):
        times = require_one_time(read_table(path))
        times_ns = Stamps(times.column(0), times.where, "s").rising_ns()
    count = min(len(world_from_lidar), len(times_ns))
    track = Track(world_from_lidar[:count], times_ns[:count])
    return {f"{step:06d}": Place(track, step) for step in range(count)}
