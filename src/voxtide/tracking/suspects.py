"""Decide whether a cluster that was not always there is a solid that moves, and how fast."""

import math

import numpy as np

from voxtide.core.arrays import F64, I64
from voxtide.core.flow import STANDING_MPS
from voxtide.kernels.tracking.clearance import HELD, look_for
from voxtide.kernels.tracking.registration import BIN_M, refine, vote_shifts
from voxtide.tracking.evidence import Evidence
from voxtide.tracking.sight import Sight
from voxtide.tracking.track import is_fence

_LARGEST_M = (26.0, 4.0, 4.6)
_FASTEST_MPS, _WALKING_MPS, _FARTHEST_STEP_M = 40.0, 2.0, 10.0
_STEADY_S = 0.35  # for this long a brisk mover keeps its velocity
_BRISK_SHARE, _REFUTED_SHARE = 0.07, 0.35
_LEAST_FIT = 0.45


def fits_a_mover(shape: F64) -> bool:
    """Return whether (K, 3) places, x along the way that they go, are no larger than a lorry."""
    return bool((np.ptp(shape[:, :2], axis=0) < _LARGEST_M[:2]).all()) and _is_low(shape)


def _is_low(places: F64) -> bool:
    return bool(places[:, 2].max() < _LARGEST_M[2])


def stands_on_ground(places: F64) -> bool:
    """Return whether (K, 3) places may be part of a road user: no branch, kerb or lone rail."""
    low_m, high_m = places[:, 2].min(), places[:, 2].max()
    # A lorry's box may hang clear of its chassis, but then it is tall.
    least_m = 0.2 if low_m < 1.4 else 0.8
    return bool(low_m < 2.2 and high_m > 0.45 and high_m - low_m > least_m) and _is_low(places)


def heading_rad(places: F64, velocity_mps: F64) -> float:
    """Return the way that (K, 3) places go, squared up to a vehicle's sides."""
    angles = math.atan2(*velocity_mps[::-1]) + np.radians(np.arange(-15, 16))
    xy, cos, sin = places[:, :2] - places[0, :2], np.cos(angles), np.sin(angles)
    areas = np.ptp(xy @ np.array([cos, sin]), axis=0) * np.ptp(xy @ np.array([-sin, cos]), axis=0)
    return float(angles[areas.argmin() if np.ptp(xy, axis=0).max() > 1.3 else len(angles) // 2])


def find_velocity(evidence: Evidence, cells: I64) -> F64 | None:
    """Return the (2,) velocity that explains cells better than standing does, if there is one."""
    places = evidence.sight.places(cells)
    if not evidence.nearest:
        return None
    if np.ptp(places, axis=0).max() > _LARGEST_M[0] or not stands_on_ground(places):
        return None
    exposed = evidence.exposed[cells].mean()
    velocity_mps = None
    if exposed > _BRISK_SHARE:
        velocity_mps = _match(evidence, places, evidence.nearest, _FASTEST_MPS)
    speed_mps, span_s = 0.0 if velocity_mps is None else math.hypot(*velocity_mps), _STEADY_S
    if speed_mps < _WALKING_MPS:  # what creeps shows its way only over a long time
        velocity_mps = _match(evidence, places, evidence.farthest, 1.25 * _WALKING_MPS)
        span_s *= 2
    # What is pulling away is faster now than over that time.
    least_mps = STANDING_MPS * (0.7 if speed_mps > 2 * STANDING_MPS else 1.0)
    if velocity_mps is None or math.hypot(*velocity_mps) < least_mps:
        return None
    if is_fence(places, velocity_mps):
        return None
    refuted = evidence.refuted_share(cells, velocity_mps, span_s)
    return velocity_mps if refuted < _REFUTED_SHARE * exposed else None


def _match(evidence: Evidence, places: F64, others: list[Sight], most_mps: float) -> F64 | None:
    """Return the one velocity that best carries places onto what is in the other scans."""
    middle_m = places.mean(axis=0) * (1, 1, 0)
    shape = places - middle_m
    radius_m = np.hypot(*shape.T[:2]).max()
    spans_s = [other.time_s - evidence.sight.time_s for other in others]
    shortest_s = min(map(abs, spans_s))
    half = math.ceil(min(most_mps * shortest_s, _FARTHEST_STEP_M) / BIN_M)
    bin_mps, speeds = BIN_M / shortest_s, np.arange(-half, half + 1) / half
    votes, targets = -0.1 * np.hypot.outer(speeds, speeds), []
    for other, span_s in zip(others, spans_s, strict=True):
        reach_m = radius_m + half * bin_mps * abs(span_s)
        targets.append(_unexplained(evidence, other, middle_m, reach_m, radius_m))
        votes += vote_shifts(shape, targets[-1], bin_mps * span_s, half) / len(spans_s)
    guess_mps = (np.array(divmod(votes.argmax(), len(speeds))) - half) * bin_mps
    found = []
    for target, span_s in zip(targets, spans_s, strict=True):
        shift_m, _, fit = refine(shape, target, guess_mps * span_s, 1e9)
        if fit >= _LEAST_FIT:
            found.append(shift_m / span_s)
    return np.mean(found, axis=0) if found else None


def _unexplained(
    evidence: Evidence, other: Sight, middle_m: F64, reach_m: float, radius_m: float
) -> F64:
    """Return another scan's places around a suspect, less those that this scan shows to stay."""
    sight, near = evidence.sight, other.around(middle_m, reach_m)
    places = other.places(near) - middle_m
    keep = np.hypot(*places.T[:2]) < radius_m + 0.3
    points, verdicts = other.cells.points[near], np.zeros(len(near), np.uint8)
    look_for(evidence.fixed, points, sight.shift_from(other), 0.2, ~keep, verdicts)
    return np.compress(verdicts != HELD, places, axis=0)
