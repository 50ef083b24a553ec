"""Readings with free numbers, fitted to the motions that the scans show."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from voxtide.checks import readings
from voxtide.checks.fault import Mistake
from voxtide.checks.readings import Reading
from voxtide.checks.register import LEVER_M, Match, angle_rad
from voxtide.checks.stretch import Stretch
from voxtide.core.arrays import F64
from voxtide.core.poses import interpolate, make_pose, pad_poses, quaternion_of

_MAX_OFFSET_M = 6.0


def fitted_readings(stretch: Stretch, matches: Sequence[Match]) -> Iterator[Reading]:
    """Yield the clock offsets, and the scale, turn and place of the mounting that fit best."""
    yield from _clock_offsets(stretch)
    given, measured = np.array([(match.given, match.measured) for match in matches]).swapaxes(0, 1)
    said_m, true_m = (np.linalg.norm(m[:, :3, 3], axis=1).sum() for m in (given, measured))
    if min(said_m, true_m) > 1e-4:
        cause = (
            f"the poses' scale is wrong: they move {said_m / true_m:.3g} times as far as the scans"
        )
        remedy = "Give positions in metres."
        if abs(said_m / true_m - 1) < 0.2:
            remedy = "Check the odometry's calibration, and for a clock offset while speed changes."
        mistake = Mistake("pose-units", cause, remedy)
        fix = partial(readings.scaled, factor=true_m / said_m)
        yield Reading(mistake, readings.reposed(stretch, fix), is_fitted=True)
    up = matches[0].first.plane.normal
    turn = _turn(given, measured, up)
    axis = quaternion_of(turn)[:3]
    is_yaw = abs(up @ axis) > 0.7 * np.linalg.norm(axis)
    mistake = readings.turned(np.degrees(angle_rad(turn)), "yaw" if is_yaw else "tilt")
    yield Reading(mistake, readings.remounted(stretch, turn), is_fitted=True)
    offset_m = _offset_m(given, measured)
    if np.linalg.norm(offset_m) < _MAX_OFFSET_M:
        poses = readings.remounted(stretch, make_pose(offset_m))
        yield Reading(readings.misplaced(offset_m), poses, is_fitted=True)


def _clock_offsets(stretch: Stretch) -> Iterator[Reading]:
    known = {index: view.scan.world_from_sensor for index, view in stretch.views.items()}
    for halves in sorted(range(-len(known), len(known) + 1), key=abs)[1:]:
        poses = {}
        for index in stretch.keys.values():
            before, after = index + halves // 2, index + (halves + 1) // 2
            if before in known and after in known:
                poses[index] = interpolate(known[before], known[after], 0.5)
        frames, offset_s = abs(halves) / 2, abs(halves) / 2 * stretch.period_s
        cause = (
            f"there is a clock offset of about {offset_s:.2g} s between scans and poses (off by "
            f"{frames:g} frame{'s' * (frames != 1)}): each scan fits the pose that much "
            f"{'later' if halves > 0 else 'earlier'}"
        )
        change = "Subtract {:.2g} s from" if halves > 0 else "Add {:.2g} s to"
        remedy = f"{change.format(offset_s)} the poses' times, or pair each scan with its own pose."
        yield Reading(Mistake("clock-offset", cause, remedy), poses, is_fitted=True, shift=frames)


def _turn(given: F64, measured: F64, up: F64) -> F64:
    """Return the rotation that takes the measured steps and axes onto the given ones (Kabsch)."""
    said, true = (
        np.concatenate([m[:, :3, 3], [2 * LEVER_M * quaternion_of(p)[:3] for p in m], [up]])
        for m in (given, measured)
    )
    u, _, vt = np.linalg.svd(said.T @ true)
    return pad_poses(u @ np.diag([1, 1, np.linalg.det(u @ vt)]) @ vt)


def _offset_m(given: F64, measured: F64) -> F64:
    """Return the offset whose swing in each turn explains the steps, where turns show it."""
    swings = (given[:, :3, :3] - np.eye(3)).reshape(-1, 3)
    gaps_m = (measured - given)[:, :3, 3].ravel()
    return np.asarray(np.linalg.lstsq(swings, gaps_m, rcond=0.25)[0])
