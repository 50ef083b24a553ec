"""Name why poses disagree with the motion that the scans themselves show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from voxtide.checks.fault import Fault, Mistake
from voxtide.checks.fits import fitted_readings
from voxtide.checks.readings import Reading, common_readings, remounted
from voxtide.checks.register import Match, match_along
from voxtide.checks.stretch import Stretch
from voxtide.checks.units import WORLD_FRAME
from voxtide.checks.upright import UPRIGHT, is_overturned, upness
from voxtide.core.arrays import F64
from voxtide.core.poses import invert, quaternion_of

# Mean misplacements. Good satellite-aided poses reach 0.15 m, and hand-held ones more.
_NAMED_WARNING_M, _NAMED_ERROR_M = 0.1, 0.25
_UNNAMED_WARNING_M, _UNNAMED_ERROR_M = 0.4, 1.0
_EXPLAINED = 0.45  # the share of the misplacement that the true cause may leave
ESTIMATE = "Mend the poses, or pass --poses estimate."
FROZEN = Mistake("frozen-poses", "the poses are frozen while the scans move", ESTIMATE)


@dataclass(frozen=True)
class _Trial:
    """A reading, and the misplacement before and after it over the pairs that it covers."""

    reading: Reading
    before_m: float
    after_m: float
    is_upright: bool

    def cost_m(self, whole_m: float) -> float:
        cost_m = self.after_m * max(whole_m / max(self.before_m, 1e-6), 1)
        cost_m = 1.3 * cost_m + 0.02 if self.reading.is_fitted else cost_m
        return cost_m if self.is_upright else 1.5 * cost_m + 0.1


def motion_faults(stretch: Stretch) -> list[Fault]:
    """Return the likeliest reason why a stretch's scans do not line up or stand upright, if any."""
    scans = list(stretch.keys)
    if not scans:
        return []
    overturned = np.mean([is_overturned(scan) for scan in scans]) > 0.6
    matches = match_along(scans)
    moving = [match for match in matches if not _sticks(match)]
    if len(moving) < len(matches) / 2:
        return _stuck_faults([match for match in matches if _sticks(match)])
    if len(moving) < len(scans) // 3:  # too few to speak for the stretch
        moving = []
    whole_m = _mean([match.misplacement_m(match.given) for match in moving])
    trials = list(_trials(stretch, moving, overturned))
    explaining = [trial for trial in trials if _explains(trial)]
    if explaining and not (overturned and whole_m < _NAMED_ERROR_M):
        return [_named(explaining, whole_m, moving)]
    if overturned and whole_m < _UNNAMED_ERROR_M:
        return [_overturned(stretch, trials, whole_m)]
    return [_unnamed(moving, whole_m)] if whole_m > _UNNAMED_WARNING_M else []


def _trials(stretch: Stretch, matches: Sequence[Match], overturned: bool) -> Iterator[_Trial]:
    numbers, fitted = stretch.keys, fitted_readings(stretch, matches) if len(matches) > 2 else ()
    pairs = [(m, numbers[m.first], numbers[m.second], m.misplacement_m(m.given)) for m in matches]
    up_is_known = overturned or _upness(stretch, remounted(stretch, np.eye(4))) > UPRIGHT
    for reading in (*common_readings(stretch), *fitted):
        poses = reading.poses
        covered = [
            (before_m, match.misplacement_m(invert(poses[i]) @ poses[j]))
            for match, i, j, before_m in pairs
            if i in poses and j in poses
        ]
        if len(covered) >= max(0.35 * len(pairs), min(len(pairs), 3)):
            before_m, after_m = (_mean([pair[k] for pair in covered]) for k in range(2))
            is_upright = not up_is_known or _upness(stretch, poses) > UPRIGHT
            yield _Trial(reading, before_m, after_m, is_upright)


def _explains(trial: _Trial) -> bool:
    is_close = trial.after_m < min(_EXPLAINED * trial.before_m, 0.3 + 0.1 * trial.before_m, 1.0)
    return is_close and trial.before_m > _NAMED_WARNING_M


def _named(trials: Sequence[_Trial], whole_m: float, matches: Sequence[Match]) -> Fault:
    best, rivals = _best(trials, whole_m)
    evidence = f"{_misfit(matches, best.before_m)}, and {best.after_m:.2f} m with this undone."
    is_certain = min(best.before_m, whole_m) > _NAMED_ERROR_M and len(matches) > 1
    return best.reading.mistake.fault(evidence + rivals, is_certain)


def _overturned(stretch: Stretch, trials: Sequence[_Trial], whole_m: float) -> Fault:
    level = _upness(stretch, remounted(stretch, np.eye(4)))
    side = "overhead, as if upside down" if level < -UPRIGHT else "on its side"
    evidence = f"The ground lies {side}, {np.degrees(np.arccos(level)):.0f} degrees from level."
    righting = [
        trial
        for trial in trials
        if trial.is_upright and trial.after_m < 1.3 * whole_m + 0.03 and not trial.reading.is_fitted
    ]
    if righting:
        best, rivals = _best(righting, whole_m)
        return best.reading.mistake.fault(evidence + rivals, True)
    remedy = "Rotate the poses into a world whose z points up."
    return Mistake("z-not-up", "the world's z axis is not up", remedy).fault(evidence, True)


def _best(trials: Sequence[_Trial], whole_m: float) -> tuple[_Trial, str]:
    """Return the likeliest of the best, and a sentence on others that fit as well."""
    least_m = min(trial.cost_m(whole_m) for trial in trials)
    ranked = sorted(trials, key=lambda trial: trial.cost_m(whole_m))
    kind = next(t for t in trials if t.cost_m(whole_m) <= 1.1 * least_m + 0.01).reading.mistake.kind
    close: dict[str, _Trial] = {}
    for trial in ranked:
        if trial.cost_m(whole_m) <= 1.3 * least_m + 0.03:
            close.setdefault(trial.reading.mistake.kind, trial)
    best = close.pop(kind)
    causes = ", or if ".join(trial.reading.mistake.cause for trial in close.values())
    return best, f" This drive would look much the same if {causes}." if causes else ""


def _unnamed(matches: Sequence[Match], whole_m: float) -> Fault:
    said_m, true_m = np.mean([(_step_m(m.given), _step_m(m.measured)) for m in matches], axis=0)
    said, true = np.mean([(_turn_rad(m.given), _turn_rad(m.measured)) for m in matches], axis=0)
    evidence = (
        f"{_misfit(matches, whole_m)}. Between them the poses move {said_m:.2f} m and turn "
        f"{np.degrees(said):.1f} degrees, and the scans {true_m:.2f} m and {np.degrees(true):.1f}."
    )
    overlap, possible = np.mean([(m.overlap(m.given), m.overlap(m.measured)) for m in matches], 0)
    frozen = [_step_m(m.given) < 0.05 * _step_m(m.measured) > 0.01 for m in matches]
    if np.mean(frozen) > 0.3:
        return FROZEN.fault(evidence, overlap < 0.85 * possible)
    if abs(said_m - true_m) < 0.15 * true_m and 20 < true / max(said, 1e-9) < 150:
        cause = "the poses turn far too little, as if radians were taken for degrees"
        mistake = Mistake("angle-units", cause, "Convert the angles once only.")
    elif abs(said_m - true_m) < 0.15 * true_m and said > 10 * true:
        cause = "the poses turn far too much, as if degrees were taken for radians"
        mistake = Mistake("angle-units", cause, "Convert the angles to radians.")
    else:
        cause = "the scans do not line up under these poses, and no common mistake explains it"
        remedy = "Check that poses and scans belong together, or pass --poses refine or estimate."
        mistake = Mistake("misaligned", cause, remedy)
    is_certain = whole_m > _UNNAMED_ERROR_M and overlap < 0.65 * possible and len(matches) > 2
    return mistake.fault(evidence, is_certain)


def _sticks(match: Match) -> bool:
    """Return whether two scans lie on each other as they are, though their poses differ."""
    return match.misplacement_m(np.eye(4)) < 0.08 and match.misplacement_m(match.given) > 0.4


def _stuck_faults(matches: Sequence[Match]) -> list[Fault]:
    """Tell scans in the world frame, whose dense middle follows the poses, from still ones."""
    ends = matches[0].first, matches[-1].second
    travel_m = ends[1].world_from_sensor[:3, 3] - ends[0].world_from_sensor[:3, 3]
    drift_m = np.median(ends[1].points, axis=0) - np.median(ends[0].points, axis=0)
    evidence = (
        f"Neighbouring scans line up with no pose at all, while the poses move "
        f"{np.linalg.norm(travel_m):.1f} m."
    )
    if drift_m @ travel_m > 0.25 * travel_m @ travel_m and np.linalg.norm(drift_m) > 0.2:
        return [WORLD_FRAME.fault(evidence, True)]
    remedy = "Unless all around moves with the vehicle, check the poses and the scans' frame."
    mistake = Mistake("still-scans", "the poses move while the scans stand still", remedy)
    return [mistake.fault(evidence, False)]


def _misfit(matches: Sequence[Match], misplacement_m: float) -> str:
    return (
        f"Over {len(matches)} pairs of scans, structure lands {misplacement_m:,.2f} m out of place"
    )


def _upness(stretch: Stretch, poses: dict[int, F64]) -> float:
    levels = [upness(scan, poses[i]) for scan, i in stretch.keys.items() if i in poses]
    return float(np.clip(np.median(levels), -1, 1))


def _mean(values: Sequence[float]) -> float:
    """Return the mean without the largest fifth, which a jump or a false match would rule."""
    return float(np.mean(sorted(values)[: len(values) - len(values) // 5])) if values else 0.0


def _step_m(motion: F64) -> float:
    return float(np.linalg.norm(motion[:3, 3]))


def _turn_rad(motion: F64) -> float:
    return float(2 * np.arccos(min(quaternion_of(motion)[3], 1)))
