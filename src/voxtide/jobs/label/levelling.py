"""Satellite heights drift by a voxel in seconds, which would lay road upon road."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.core.log import Log
from voxtide.core.poses import invert
from voxtide.labels.labelled import Labelled
from voxtide.odometry.level import ENOUGH_POINTS, Leveller
from voxtide.readers.corrected import CorrectedLog, with_ego_at
from voxtide.readers.returns import points_ego
from voxtide.tracking.motion import Motion
from voxtide.tracking.scan import Scan

NOTE = "The poses' height drifts, so scans are laid on each other's ground as they accumulate."
_STRETCHES, _SCANS, _APART_NS = 3, 9, 350_000_000
_DRIFT_M = 0.15


def levelled(log: Log) -> Log | None:
    """Return the log with its scans laid on each other's ground, if its poses do not do that."""
    starts = range(0, len(log) - 1, max(40, len(log) // _STRETCHES))
    with suppress(VoxtideError):  # a faulty frame is reported in its turn
        if any(_drifts(log[start:]) for start in islice(starts, _STRETCHES)):
            return CorrectedLog(log, Leveller(), ENOUGH_POINTS)
    return None


def _drifts(log: Log) -> bool:
    leveller, period_ns = Leveller(), max(log[1].timestamp_ns - log[0].timestamp_ns, 1)
    for frame in log[:: max(round(_APART_NS / period_ns), 1)][:_SCANS]:
        given = frame.world_from_ego
        pose = leveller.step(points_ego(frame, ENOUGH_POINTS), given, frame.timestamp_ns)
        if abs(pose[2, 3] - given[2, 3]) > _DRIFT_M:
            return True
    return False


def as_given(labelled: Labelled, world_from_ego: F64) -> Labelled:
    """Return the same labels around the pose that the log gave."""
    motion = labelled.motion
    shift = world_from_ego @ invert(motion.scan.frame.world_from_ego)
    scan = Scan.of(with_ego_at(motion.scan.frame, world_from_ego))
    sightings = tuple(
        replace(sighting, world_from_object=shift @ sighting.world_from_object)
        for sighting in motion.sightings
    )
    occupancy = replace(labelled.occupancy, world_from_grid=world_from_ego)
    return Labelled(occupancy, Motion(scan, motion.owners, sightings), labelled.held_out)
