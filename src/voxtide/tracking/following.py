"""Find a known mover again in another scan."""

import math

import numpy as np

from voxtide.core.arrays import F64, I64
from voxtide.kernels.tracking.registration import BIN_M, refine, vote_shifts
from voxtide.tracking.evidence import Evidence
from voxtide.tracking.suspects import fits_a_mover
from voxtide.tracking.track import WIDEST_M, Track, moved, to_object, within

_JOLT_M, _SWERVE_MPS2 = 0.3, 6.0
_MARGIN_M, _GROWTH_M = 0.3, 1.0
_LEAST_FIT = 0.3
_TURNS_FROM_M = 2.0  # anything shorter shows no heading


def follow(track: Track, evidence: Evidence) -> bool:
    """Give a track its cells in a scan, and return whether it is there."""
    sight = evidence.sight
    (state, rates), bounds_m = track.state(sight.time_s), track.bounds_m(sight.time_s)
    span_s = abs(track.nearest(sight.time_s, 0.0)[0].time_s - sight.time_s)
    gate_m = _JOLT_M + _SWERVE_MPS2 * span_s**2
    middle_m, half_m = bounds_m.mean(axis=0) * (1, 1, 0), (bounds_m[1] - bounds_m[0])[:2] / 2
    pose = moved(state[:3], middle_m)
    near = sight.around(pose, math.hypot(*half_m) + gate_m + _MARGIN_M)
    places = sight.places(near)
    seen = to_object(pose, places)
    gated = within(seen, half_m + gate_m, bounds_m[1, 2] + _MARGIN_M)
    # What stays put is something else, unless this is long or slow enough to overlap itself.
    if math.hypot(*rates[:2]) * 0.5 > 2 * half_m[0] + _JOLT_M:
        gated &= evidence.loose[near]
    if np.count_nonzero(gated) < 2:
        return False
    step_m, turn_rad, fit = _register(seen[gated], track.model(sight.time_s) - middle_m, gate_m)
    if fit < _LEAST_FIT:
        return False
    pose = moved(pose - (0, 0, turn_rad), -step_m)
    inside = near[within(to_object(pose, places), half_m + _MARGIN_M, bounds_m[1, 2] + 0.5)]
    cells = _claim(evidence, inside, pose, half_m)
    if len(cells) < 2:
        return False
    track.hold(sight, moved(pose, -middle_m), cells, evidence.is_suspect(cells))
    return True


def _register(seen: F64, model: F64, gate_m: float) -> tuple[F64, float, float]:
    """Return the shift and turn that put what is seen on the model, and the share that fits."""
    half = math.ceil(gate_m / BIN_M)
    steps = np.arange(-half, half + 1)
    surprise = 0.15 * np.add.outer(steps**2, steps**2) / half**2
    best = np.argmax(vote_shifts(seen, model, BIN_M, half) - surprise)
    start_m = BIN_M * (np.array(divmod(best, len(steps)), np.float64) - half)
    turns = np.ptp(model[:, :2], axis=0).max() > _TURNS_FROM_M
    return refine(seen, model, start_m, 3e3 if turns else 1e9)


def _claim(evidence: Evidence, inside: I64, pose: F64, half_m: F64) -> I64:
    """Return the whole of each cluster that is the mover's, and only the loose cells of others."""
    sight, clusters = evidence.sight, evidence.clusters[inside]
    names, counts = np.unique(clusters, return_counts=True)
    claimed = [inside[:0]]
    for name, count in zip(names.tolist(), counts.tolist(), strict=True):
        cells = inside[clusters == name]
        loose = cells[evidence.loose[cells]]
        main = 3 * count >= counts.max()
        if count == evidence.sizes[name]:
            mine = main or 2 * len(loose) >= count
            if not mine and 2 * half_m[1] < WIDEST_M:
                mine = within(to_object(pose, sight.places(cells)), half_m + 0.15, np.inf).all()
            claimed.append(cells if mine else loose)
        elif 4 * count >= evidence.sizes[name] and main:
            whole = np.flatnonzero((evidence.clusters == name) & (sight.owners == 0))
            claimed.append(whole if _continues(evidence, whole, pose, half_m) else loose)
        else:
            claimed.append(loose)
    return np.concatenate(claimed)


def _continues(evidence: Evidence, cells: I64, pose: F64, half_m: F64) -> bool:
    """Return whether what a cluster has outside a mover's box is more of that mover."""
    shape = to_object(pose, evidence.sight.places(cells))
    outside = ~within(shape, half_m + _MARGIN_M, np.inf)
    if not fits_a_mover(shape):
        return False
    if 2 * np.count_nonzero(evidence.loose[cells[outside]]) >= np.count_nonzero(outside):
        return True
    # A long vehicle's side slides along itself, and so seems to stay.
    return bool(
        half_m.max() > 0.7 and within(shape, np.add(half_m, (_GROWTH_M, _MARGIN_M)), np.inf).all()
    )
