"""Which poses a log gets: its own, or levelled, refined or estimated ones."""

import math
from contextlib import suppress

from voxtide.core.errors import VoxtideError
from voxtide.core.extras import needs_extra
from voxtide.core.log import Log
from voxtide.odometry.level import ENOUGH_POINTS, Leveller
from voxtide.odometry.planar import hides_slope
from voxtide.readers.corrected import CorrectedLog, PoselessLog
from voxtide.readers.pictures import has_lidar, no_poses, require_lidar
from voxtide.readers.returns import points_ego

_PROBES, _PROBE_APART_M = 8, 3.0
_SAME_HEIGHT_M = 1e-6
_NOTES = {
    "estimated": "The poses were estimated from the scans with KISS-ICP.",
    "refined": "The given poses were refined against the scans with KISS-ICP.",
    "levelled": "The given poses have no height, so height and tilt were fitted to the ground.",
}


def with_poses(log: Log, choice: str) -> Log:
    """Return a reader's log with the poses that `ReadOptions.poses` asks for."""
    if choice not in ("auto", "given", "refine", "estimate"):
        raise VoxtideError(f"poses is {choice!r}. Give auto, given, refine or estimate.")
    is_missing = log.pose_source == "missing"
    if is_missing and not has_lidar(log):
        raise no_poses(log)
    if choice in ("refine", "estimate"):
        require_lidar(log, f"--poses {choice}")
    if len(log) < 2 or not has_lidar(log):
        return log
    if is_missing and choice in ("given", "refine"):
        raise VoxtideError(
            f"{log.name} has no poses, so --poses {choice} cannot be used. Give poses with the "
            "log, or leave the flag out to estimate them."
        )
    if is_missing or choice == "estimate":
        with needs_extra("poses", f"Estimating the poses of {log.name}"):
            from voxtide.odometry.estimate import Estimator
        corrected = (PoselessLog if is_missing else CorrectedLog)(log, Estimator())
        corrected.pose_source = "estimated"
    elif choice == "refine":
        with needs_extra("poses", f"Refining the poses of {log.name}"):
            from voxtide.odometry.refine import Refiner
        corrected = CorrectedLog(log, Refiner())
        corrected.pose_source = "refined"
    elif choice == "auto" and (log.pose_source == "planar" or _is_planar_on_slope(log)):
        corrected = CorrectedLog(log, Leveller(), ENOUGH_POINTS)
        corrected.pose_source = "levelled"
    else:
        return log
    corrected.notes = (*log.notes, _NOTES[corrected.pose_source])
    return corrected


def _is_planar_on_slope(log: Log) -> bool:
    """Return whether poses of one height disagree with the ground, at any of a few places."""
    with suppress(VoxtideError):  # a faulty frame is reported when it is asked for
        height_m = log.ego_pose(0)[2, 3]
        for index in (len(log) - 1, len(log) // 2):
            if abs(log.ego_pose(index)[2, 3] - height_m) > _SAME_HEIGHT_M:
                return False
        starts = range(0, len(log) - 1, max(10, math.ceil(len(log) / _PROBES)))
        return any(_hides_slope_after(log, start) for start in starts)
    return False


def _hides_slope_after(log: Log, start: int) -> bool:
    first = log[start]
    for index in sorted({min(start + ahead, len(log) - 1) for ahead in (2, 6, 18, 54)}):
        pose = log.ego_pose(index)
        if math.dist(pose[:2, 3], first.world_from_ego[:2, 3]) >= _PROBE_APART_M:
            old, new = (points_ego(frame, ENOUGH_POINTS) for frame in (first, log[index]))
            return hides_slope((old, new), (first.world_from_ego, pose))
    return False
