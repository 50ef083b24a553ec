"""Name why poses disagree with the motion that the scans themselves show."""

from collections.abc import Sequence

import numpy as np

from voxtide.checks.fault import Fault, Mistake
from voxtide.checks.register import Match, angle_rad, match_along
from voxtide.checks.stillness import is_frozen, sticks, stillness_faults
from voxtide.checks.stretch import Stretch
from voxtide.checks.trials import Trial, given_upness, likeliest, trials_of, trimmed_mean
from voxtide.checks.upright import UPRIGHT, is_overturned
from voxtide.core.arrays import F64

_OVERTURNED_ONLY_M, _UNNAMED_WARNING_M, _UNNAMED_ERROR_M = 0.25, 0.4, 1.0  # mean misplacements
ESTIMATE = "Mend the poses, or pass --poses estimate."
FROZEN = Mistake("frozen-poses", "the poses are frozen while the scans move", ESTIMATE)


def motion_faults(stretch: Stretch) -> list[Fault]:
    """Return the likeliest reason why a stretch's scans do not line up or stand upright, if any."""
    scans = list(stretch.keys)
    if not scans:
        return []
    overturned = sum(map(is_overturned, scans)) > 0.6 * len(scans)
    matches = match_along(scans)
    if faults := stillness_faults(matches):
        return faults
    moving = [match for match in matches if not sticks(match)]
    if len(moving) < len(scans) // 3:  # too few to speak for the stretch
        moving = []
    whole_m = trimmed_mean([match.misplacement_m(match.given) for match in moving])
    trials = list(trials_of(stretch, moving, overturned))
    explaining = [trial for trial in trials if trial.explains]
    if any(map(is_frozen, moving)):  # a stall is the simpler cause, unless the rest is off too
        rest_m = [m.misplacement_m(m.given) for m in moving if not is_frozen(m)]
        explaining = [t for t in explaining if t.after_m < 0.5 * np.median(rest_m or [0])]
    if explaining and not (overturned and whole_m < _OVERTURNED_ONLY_M):
        return [_named(explaining, whole_m, moving)]
    if overturned and whole_m < _UNNAMED_ERROR_M:
        return [_overturned(stretch, trials, whole_m)]
    return [_unnamed(moving, whole_m)] if whole_m > _UNNAMED_WARNING_M else []


def _named(trials: Sequence[Trial], whole_m: float, matches: Sequence[Match]) -> Fault:
    best, rivals = likeliest(trials, whole_m)
    evidence = f"{_misfit(matches, best.before_m)}, and {best.after_m:.2f} m with this undone."
    is_certain = best.is_grave and len(matches) > 1
    return best.reading.mistake.fault(evidence + rivals, is_certain)


def _overturned(stretch: Stretch, trials: Sequence[Trial], whole_m: float) -> Fault:
    level = given_upness(stretch)
    side = "overhead, as if upside down" if level < -UPRIGHT else "on its side"
    evidence = f"The ground lies {side}, {np.degrees(np.arccos(level)):.0f} degrees from level."
    righting = [
        trial
        for trial in trials
        if trial.is_upright and trial.after_m < 1.3 * whole_m + 0.03 and not trial.reading.is_fitted
    ]
    if righting:
        best, rivals = likeliest(righting, whole_m)
        return best.reading.mistake.fault(evidence + rivals, True)
    remedy = "Rotate the poses into a world whose z points up."
    return Mistake("z-not-up", "the world's z axis is not up", remedy).fault(evidence, True)


def _unnamed(matches: Sequence[Match], whole_m: float) -> Fault:
    said_m, true_m = np.mean([(_step_m(m.given), _step_m(m.measured)) for m in matches], axis=0)
    said, true = np.mean([(angle_rad(m.given), angle_rad(m.measured)) for m in matches], axis=0)
    evidence = (
        f"{_misfit(matches, whole_m)}. Between them the poses move {said_m:.2f} m and turn "
        f"{np.degrees(said):.1f} degrees, and the scans {true_m:.2f} m and {np.degrees(true):.1f}."
    )
    overlap, possible = np.mean([(m.overlap(m.given), m.overlap(m.measured)) for m in matches], 0)
    if sum(map(is_frozen, matches)) > 1:
        frozen = [(m.overlap(m.given), m.overlap(m.measured)) for m in filter(is_frozen, matches)]
        return FROZEN.fault(evidence, min(given / best for given, best in frozen) < 0.8)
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


def _misfit(matches: Sequence[Match], misplacement_m: float) -> str:
    return (
        f"Over {len(matches)} pairs of scans, structure lands {misplacement_m:,.2f} m out of place"
    )


def _step_m(motion: F64) -> float:
    return float(np.linalg.norm(motion[:3, 3]))
