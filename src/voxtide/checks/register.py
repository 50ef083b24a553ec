"""Measure the motion between two scans, whatever their poses say."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voxtide.checks.scan import REACH_M, Scan, one_per_cell
from voxtide.checks.screen import given_motion, is_peak
from voxtide.core.arrays import F32, F64
from voxtide.core.poses import invert, make_pose, quaternion_of, transform

LEVER_M = 15.0  # how far away structure is, which weighs a turn against a step
_PLAN_CELL_M, _PLAN_SIDE = 0.8, 144
_YAW_STEP_RAD = np.radians(2.5)
_GATES_M = (1.5, 1.0, 1.0, 0.6, 0.6, 0.4, 0.3, 0.3, 0.2, 0.2)
_BENEFIT_OF_DOUBT = 0.9


@dataclass(frozen=True, eq=False)
class Match:
    """Two scans, and the `first_from_second` that lays one on the other."""

    first: Scan
    second: Scan
    measured: F64

    @cached_property
    def given(self) -> F64:
        """The same motion as the poses have it."""
        return given_motion(self.first, self.second)

    def overlap(self, motion: F64) -> float:
        """Return the share of structure that lines up under a motion."""
        return float(self.first.overlap(self.second, motion[None])[0])

    def misplacement_m(self, motion: F64) -> float:
        """Return how far a motion puts the structure from where it belongs, on average."""
        change = (motion - self.measured)[:3]
        shifts_m = self.second.probes[:100] @ change[:, :3].T + change[:, 3]
        return float(np.linalg.norm(shifts_m, axis=1).mean())


class Target:
    """A scan made ready for others to be laid on it."""

    def __init__(self, scan: Scan) -> None:
        from scipy.spatial import KDTree  # slow to import, and a sound log never gets here

        self.scan = scan
        self._points = one_per_cell(scan.near, 0.25)[:12_000]
        self._tree = KDTree(self._points, balanced_tree=False)
        self._normals = np.full_like(self._points, np.nan)

    def match(
        self, other: Scan, guesses: Sequence[F64] = (), turn_rad: float = 0.6
    ) -> Match | None:
        """Return how another scan lies on this one, or None if the scene does not settle it."""
        given = given_motion(self.scan, other)
        seeds = np.array([*guesses, np.eye(4), self._search(other, turn_rad)])
        best = self._refine(other, seeds[self.scan.overlap(other, seeds).argmax()])
        match = Match(self.scan, other, best)
        if 0.3 < match.misplacement_m(given) < 2 * REACH_M:
            nearby = self._refine(other, given)
            if match.overlap(nearby) >= _BENEFIT_OF_DOUBT * match.overlap(best):
                match = Match(self.scan, other, nearby)
        settled = is_peak(self.scan, other, match.measured) and self._holds(match)
        return match if settled else None

    def _search(self, other: Scan, turn_rad: float) -> F64:
        """Return the best of all motions along the ground: each yaw, and each shift by FFT."""
        from scipy import fft

        level_from_self = self.scan.plane.level_from_sensor()
        level_from_other = other.plane.level_from_sensor()
        steps = int(turn_rad / _YAW_STEP_RAD)
        yaws_rad = np.arange(-steps, steps + 1) * _YAW_STEP_RAD
        fixed = _plans(transform(level_from_self, self.scan.structure), np.zeros(1))
        turned = _plans(transform(level_from_other, other.probes), yaws_rad)
        votes = fft.irfft2(fft.rfft2(fixed) * fft.rfft2(turned).conj())
        yaw, *cell = np.unravel_index(votes.argmax(), votes.shape)
        shift_m = ((np.array(cell) + _PLAN_SIDE // 2) % _PLAN_SIDE - _PLAN_SIDE // 2) * _PLAN_CELL_M
        motion = make_pose((*shift_m, 0), yaw_rad=yaws_rad[yaw])
        return np.asarray(invert(level_from_self) @ motion @ level_from_other)

    def _refine(self, other: Scan, motion: F64) -> F64:
        """Return the nearest motion that fits (point-to-plane ICP with a narrowing gate)."""
        sample = np.concatenate([other.probes[:600], other.thinned[:400]])
        for gate_m in _GATES_M:
            points, normals, gaps_m = self._contacts(transform(motion, sample), gate_m)
            terms = np.column_stack([normals, np.cross(points, normals)])
            weighted = terms.T / (1 + (4 * gaps_m / gate_m) ** 2) ** 2
            step = np.linalg.solve(weighted @ terms + np.eye(6), weighted @ gaps_m)
            turn = dict(zip(("roll_rad", "pitch_rad", "yaw_rad"), step[3:], strict=True))
            motion = make_pose(step[:3], **turn) @ motion
        return motion

    def _holds(self, match: Match) -> bool:
        """Return whether surfaces face every way along the ground, as a bare corridor's do not."""
        normals = self._contacts(transform(match.measured, match.second.probes), 0.3)[1]
        along = normals @ self.scan.plane.level_from_sensor()[:2, :3].T
        return bool(np.linalg.eigvalsh(along.T @ along)[0] > 0.03 * len(normals) + 5)

    def _contacts(self, points: F64, gate_m: float) -> tuple[F64, F64, F64]:
        """Return the points near a surface, its normals there, and the gaps along those."""
        distances_m, rows = self._tree.query(points, distance_upper_bound=gate_m + 0.3)
        points, rows = points[np.isfinite(distances_m)], rows[np.isfinite(distances_m)]
        if len(new := rows[np.isnan(self._normals[rows, 0])]):
            patches = self._points[self._tree.query(self._points[new], 10)[1]]
            patches -= patches.mean(axis=1, keepdims=True)
            spread, axes = np.linalg.eigh(patches.swapaxes(1, 2) @ patches)
            is_surface = spread[:, 1] > 0.02 * spread[:, 2]  # one beam's trace has no normal
            self._normals[new] = axes[:, :, 0] * is_surface[:, None]
        normals = self._normals[rows]
        return points, normals, np.sum(normals * (self._points[rows] - points), axis=1)


def angle_rad(motion: F64) -> float:
    """Return how far a motion turns, about whichever axis."""
    return float(2 * np.arccos(min(quaternion_of(motion)[3], 1)))


def _plans(points: F64, yaws_rad: F64) -> F32:
    """Return a picture from above of level points, for each yaw. It wraps at its edges."""
    turned = np.exp(1j * yaws_rad)[:, None] * (points[:, 0] + 1j * points[:, 1]) / _PLAN_CELL_M
    x, y = np.floor([turned.real, turned.imag]).astype(np.int64) % _PLAN_SIDE
    plans = np.zeros((len(yaws_rad), _PLAN_SIDE, _PLAN_SIDE), np.float32)
    plans[np.arange(len(yaws_rad))[:, None], x, y] = 1
    return plans


def match_along(scans: Sequence[Scan]) -> list[Match]:
    """Return the motions from each scan to the next and, for a longer baseline, to the third."""
    targets = [Target(scan) for scan in scans[:-1]]
    steps: list[Match | None] = []
    for target, scan in zip(targets, scans[1:], strict=True):
        steps.append(target.match(scan, [step.measured for step in steps[-1:] if step]))
    strides = [
        target.match(c.second, [a.measured @ b.measured @ c.measured], turn_rad=0)
        for target, a, b, c in zip(targets, steps, steps[1:], steps[2:], strict=False)
        if a and b and c
    ]
    return [match for match in steps + strides if match]
