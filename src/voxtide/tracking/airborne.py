"""Tell dust, spray and rain from solid things."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from voxtide.core.arrays import F32, F64, I64, Array, Bool
from voxtide.kernels.tracking.cells import sum_around
from voxtide.kernels.tracking.clearance import measure_gaps
from voxtide.tracking.evidence import Evidence
from voxtide.tracking.motion import AIRBORNE, PASSING, STATIC, Sighting
from voxtide.tracking.scraps import beside_box
from voxtide.tracking.sight import Sight
from voxtide.tracking.suspects import find_velocity

_CLOUD_CELLS, _CLOUD_THICKNESS_M, _CLOUD_RANGE_M = 12, 0.2, 35.0
_GONE_SHARE, _CLOUD_SMOOTH_SHARE, _SOLID_SHARE = 0.6, 0.2, 0.6
_AROUND_M, _FRINGE_M, _HAZE_M = 0.35, 1.0, 2.0
_WISP_CELLS, _SURE_CELLS, _DRIFT_MPS = 20, 100, 3.0
_DROP_RANGE_M, _RAIN_DROPS = 20.0, 30


def mark_clouds(evidence: Evidence) -> None:
    """Mark what is gone at other times, fills a volume, and stops each beam at its own depth."""
    sight, gone = evidence.sight, evidence.vanished
    points = sight.cells.points
    sample = np.arange(len(points)) % 32 == 0
    counts = sight.count_smooth(np.flatnonzero(gone | sample))
    if _smooth_share(counts[sample & ~gone]) < 2 * _CLOUD_SMOOTH_SHARE:
        return  # the beams are so far apart that even walls look rough
    wisps = np.flatnonzero(gone & (evidence.sizes[evidence.clusters] < _WISP_CELLS))
    dense = (
        group
        for groups in (evidence.clusters, evidence.parts)
        for group in evidence.suspects(groups, np.flatnonzero(gone), _GONE_SHARE)
    )
    for group in chain(dense, _hazes(evidence, wisps, gone)):
        cells = group[gone[group]]
        if _smooth_share(counts[cells]) > _CLOUD_SMOOTH_SHARE or not _fills_volume(points[cells]):
            continue
        if evidence.loose[cells].mean() < 0.5 or _drives(evidence, cells):
            continue
        low_m, high_m = points[cells].min(axis=0), points[cells].max(axis=0)
        near = np.union1d(group, wisps[evidence.loose[wisps]])
        outside_m = np.abs(points[near] - np.clip(points[near], low_m, high_m)).max(axis=1)
        near = near[outside_m < _FRINGE_M]
        own = sight.count_smooth(near)[near]
        # What no scan saw empty may be a bush in the cloud, so it is kept for its own frame.
        smooth, total = sum_around(points[near], own, _AROUND_M).T
        owners = np.where(gone[near] & (2 * smooth < total), AIRBORNE, PASSING)
        clear = ~_beside_solid(points[near], own) & (sight.owners[near] <= STATIC)
        sight.owners[near[clear]] = owners[clear]
        sight.cloudy = True


def extend_cloud(evidence: Evidence, cloudy: Sight) -> None:
    """Mark rough clusters where a scan nearby has a cloud: it hung too long to be exposed."""
    sight, cloud = evidence.sight, cloudy.places(np.flatnonzero(cloudy.owners == AIRBORNE))
    if not len(cloud):
        return
    marked = cloudy.cells.points.copy()
    marked[cloudy.owners != AIRBORNE, 2] = np.inf
    near = sight.around(cloud.mean(axis=0), np.ptp(cloud[:, :2], axis=0).max())
    cells, points = cloudy.cells._replace(points=marked), sight.cells.points
    gaps_m = measure_gaps(cells, points[near], cloudy.shift_from(sight), _FRINGE_M)
    for group in evidence.suspects(evidence.clusters, near[gaps_m < _FRINGE_M / 2], _GONE_SHARE):
        counts = sight.count_smooth(group)[group]
        if _smooth_share(counts) < _CLOUD_SMOOTH_SHARE and _fills_volume(points[group]):
            sight.owners[group[~_beside_solid(points[group], counts)]] = AIRBORNE


def doubt_clouds(evidence: Evidence) -> None:
    """Let a cloud only pass if the scans next to its own have none: dust lingers."""
    if not any(other.cloudy for other in evidence.nearest):
        evidence.sight.owners[evidence.sight.owners == AIRBORNE] = PASSING


def _drives(evidence: Evidence, cells: I64) -> bool:
    """Return whether a small cloud is rather a far vehicle, of which too little is seen."""
    velocity_mps = find_velocity(evidence, cells) if len(cells) < _SURE_CELLS else None
    return velocity_mps is not None and bool(np.hypot(*velocity_mps) > _DRIFT_MPS)


def _hazes(evidence: Evidence, wisps: I64, gone: Bool) -> Iterator[I64]:
    """Yield the cells around each crowd of wisps: a cloud too thin to hang together."""
    sight = evidence.sight
    wisps = wisps[evidence.exposed[wisps] & (sight.owners[wisps] == 0)]
    while len(wisps) >= _CLOUD_CELLS:
        points = sight.cells.points[wisps]
        crowds = sum_around(points, np.ones((len(wisps), 1)), _HAZE_M)
        if crowds.max() < _CLOUD_CELLS:
            return
        middle = wisps[crowds.argmax()]
        cells = sight.around(sight.places(np.array([middle]))[0], _HAZE_M)
        if len(cells) and gone[cells].mean() > _GONE_SHARE:
            yield cells
        wisps = np.setdiff1d(wisps, np.append(cells, middle))


def _beside_solid(points: F32, counts: F64) -> Bool:
    """Return which of a cloud's cells are on or next to a surface, such as someone in it."""
    smooth, total = sum_around(points, counts, _AROUND_M / 2).T
    solid = (smooth >= 4) & (smooth > _SOLID_SHARE * total)
    return sum_around(points, solid[:, None] * 1.0, _AROUND_M)[:, 0] > 0


def mark_specks(evidence: Evidence) -> None:
    """Mark lone returns nearby that no other scan has. Many at once are rain; a few only pass."""
    sight = evidence.sight
    lone = (evidence.sizes[evidence.clusters] <= 2) & evidence.fleeting & (sight.owners == 0)
    specks = np.flatnonzero(lone)
    specks = specks[np.hypot(*sight.cells.points[specks, :2].T) < _DROP_RANGE_M]
    sight.owners[specks] = AIRBORNE if len(specks) >= _RAIN_DROPS else PASSING


def spare_solids(sight: Sight, owners: Array, sightings: Iterable[Sighting]) -> None:
    """Let airborne returns only pass where they may be a kerb, or a scrap of an object."""
    if not (sight.owners == AIRBORNE).any():
        return
    rows = np.flatnonzero(owners == AIRBORNE)
    points, doubtful = sight.motion.scan.points.T[rows] + sight.centre_m, sight.low[rows]
    for seen in sightings:
        doubtful |= beside_box(seen, points, _AROUND_M)
    owners[rows[doubtful]] = PASSING


def _smooth_share(counts: F64) -> float:
    return float((counts[:, 0] / counts[:, 1]).sum() / max(len(counts), 1))


def _fills_volume(points: F32) -> bool:
    if len(points) < _CLOUD_CELLS or np.hypot(*points[0, :2]) > _CLOUD_RANGE_M:
        return False
    return bool(np.linalg.eigvalsh(np.cov(points[:, :3].T))[0] > _CLOUD_THICKNESS_M**2)
