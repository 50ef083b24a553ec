"""Give a mover the pieces of it that do not hang together with the rest."""

import math

import numpy as np

from voxtide.core.arrays import F64, I64, Bool
from voxtide.core.flow import STANDING_MPS
from voxtide.core.poses import invert, transform
from voxtide.tracking.evidence import Evidence
from voxtide.tracking.motion import Sighting
from voxtide.tracking.sight import Sight
from voxtide.tracking.suspects import fits_a_mover
from voxtide.tracking.track import WIDEST_M, Track, moved, to_object, within

_DRIVING_MPS = 2.5
_CAR_M, _LORRY_M, _GAP_M = 5.0, 18.0, 3.0
_MARGIN_M, _BESIDE_M = 0.3, 0.8
_SCRAP_CELLS = 40


def gather_scraps(track: Track, evidence: Evidence) -> None:
    """Add the scraps in line with a vehicle: a roof, or a side that beams only graze."""
    sight = evidence.sight
    if (fix := track.fixes.get(sight.time_s)) is None:
        return
    lower_m, upper_m = track.bounds_m(sight.time_s)
    half_m = (upper_m - lower_m)[:2] / 2
    least_mps = STANDING_MPS if half_m[1] > 0.7 else _DRIVING_MPS
    if 2 * half_m[1] < WIDEST_M and math.hypot(*track.state(sight.time_s)[1][:2]) > least_mps:
        middle = moved(fix.pose, (lower_m + upper_m) / 2)
        if len(scraps := _in_line(evidence, middle, half_m, upper_m[2] + 0.5)):
            track.hold(sight, fix.pose, np.append(fix.cells, scraps), fix.exposed)


def _in_line(evidence: Evidence, pose: F64, half_m: F64, top_m: float) -> I64:
    """Return the whole clusters in a box, or in a chain behind it as the sensor sees it."""
    sight, wide = evidence.sight, half_m[1] > 0.55
    longest_m = _LORRY_M if half_m[1] > 1 and top_m > 3 else _CAR_M if wide else 0.0
    lane_m = half_m + np.array([max(_BESIDE_M, longest_m - 2 * half_m[0]), _MARGIN_M])
    near = sight.around(pose, math.hypot(*lane_m))
    shape = to_object(pose, sight.places(near))
    inside = within(shape, lane_m, top_m)
    if not inside.any():
        return near[:0]
    near, shape = near[inside], shape[inside]
    clusters, beyond_m = evidence.clusters[near], np.abs(shape[:, 0]) - half_m[0]
    sizes, sensor_m = evidence.sizes[clusters], to_object(pose, sight.centre_m)
    hidden = (shape[:, 0] * sensor_m[0] < 0) & (sizes < _SCRAP_CELLS)
    # A side slides along itself, so its scraps need not be loose.
    flank = wide & hidden & (np.abs(shape[:, 1]) > half_m[1] - 0.5)
    likely = flank | evidence.loose[near] & (beyond_m < np.where(hidden, _GAP_M, _BESIDE_M))
    likely |= wide & hidden & (beyond_m < _MARGIN_M)
    keep = (np.bincount(clusters)[clusters] == sizes) & (
        3 * np.bincount(clusters, likely)[clusters] >= sizes
    )
    chain_m = np.sort(np.append(np.maximum(beyond_m[keep], 0), (0.0, np.inf)))
    return np.compress(keep & (beyond_m <= chain_m[np.argmax(np.diff(chain_m) > _GAP_M)]), near)


def is_scrap_of(track: Track, other: Track, time_s: float) -> bool:
    """Return whether a track is a small piece at the side of a vehicle that another follows."""
    fix, whole = track.fixes.get(time_s), other.fixes.get(time_s)
    if fix is None or whole is None or 3 * len(fix.cells) > len(whole.cells):
        return False
    if math.dist(fix.pose[:2], whole.pose[:2]) > _LORRY_M:
        return False
    (lower_m, upper_m), place_m = other.bounds_m(time_s), to_object(whole.pose, fix.pose)
    gaps_m = np.abs(place_m - np.clip(place_m, lower_m, upper_m))
    own_mps, its_mps = track.state(time_s)[1][:2], other.state(time_s)[1][:2]
    along = own_mps @ its_mps > 0.8 * math.hypot(*own_mps) * math.hypot(*its_mps)
    wide = upper_m[1] - lower_m[1] > 1.3
    return bool(wide and along and gaps_m[0] < _GAP_M and gaps_m[1] < _MARGIN_M)


def beside_box(box: Sighting, points: F64, margin_m: float) -> Bool:
    """Return which of (K, 3) world points are in an object's box or within a margin of it."""
    local = transform(invert(box.world_from_object), points)
    outside_m = np.abs(local - np.clip(local, box.lower_m, box.upper_m))
    return np.asarray(outside_m.max(axis=1) < margin_m)


def sticks_out_of_box(sight: Sight, cells: I64) -> bool:
    """Return whether most of the cells are right beside a given box that moves."""
    points = sight.cells.points[cells, :3] + sight.centre_m
    for box in sight.motion.sightings:
        reach_m = math.dist(box.lower_m, box.upper_m) + _BESIDE_M
        if math.dist(points[0], box.world_from_object[:3, 3]) > 2 * reach_m:
            continue
        beside = beside_box(box, points, _BESIDE_M)
        if beside.mean() > 0.5 and not math.hypot(*box.velocity_mps) < STANDING_MPS:
            return True
    return False


def join(track: Track, sight: Sight, cells: I64, velocity_mps: F64) -> bool:
    """Add cells to a track if they touch it and go its way, and return whether they do."""
    if (fix := track.fixes.get(sight.time_s)) is None:
        return False
    shape, (lower_m, upper_m) = to_object(fix.pose, sight.places(cells)), fix.bounds_m
    gaps_m = np.abs(shape - np.clip(shape, lower_m, upper_m))
    if not ((gaps_m[:, 0] < 2 * _BESIDE_M) & (gaps_m[:, 1] < _BESIDE_M / 2)).any():
        return False
    own_mps = track.state(sight.time_s)[1][:2]
    alike = math.dist(own_mps, velocity_mps) < 0.3 * math.hypot(*own_mps)
    if not (alike and fits_a_mover(np.concatenate([shape, fix.shape]))):
        return False
    track.hold(sight, fix.pose, np.append(fix.cells, cells), exposed=True)
    return True
