"""Score each reading of the poses against the motions that the scans show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from voxtide.checks.fits import fitted_readings
from voxtide.checks.readings import Poses, Reading, common_readings, remounted
from voxtide.checks.register import Match
from voxtide.checks.stretch import Stretch
from voxtide.checks.upright import UPRIGHT, upness
from voxtide.core.poses import invert

_WARNING_M, _ERROR_M = 0.1, 0.25  # good satellite-aided poses misplace structure by the first
_LEFT_OVER = 0.45  # the share of the misplacement that the true cause may leave


@dataclass(frozen=True)
class Trial:
    """A reading, and the mean misplacement before and after it over the pairs that it covers."""

    reading: Reading
    before_m: float
    after_m: float
    worst_m: float
    """The upper quartile before it: harm grows with the baseline."""
    is_upright: bool

    @property
    def explains(self) -> bool:
        """Whether it takes away most of a misplacement that is worth telling of."""
        before_m, after_m = self.before_m, self.after_m
        if self.reading.shift >= 1 and after_m < min(0.12, 0.65 * before_m, before_m - 0.05):
            return True  # even a large clock offset shows only in changes of speed and turn
        return before_m > _WARNING_M and after_m < min(
            _LEFT_OVER * before_m, 0.3 + 0.1 * before_m, 1
        )

    @property
    def is_grave(self) -> bool:
        """Whether the mistake is sure, and large enough to spoil a map."""
        is_large = self.worst_m > _ERROR_M or self.reading.shift >= 2
        return is_large and self.after_m < _LEFT_OVER * self.before_m

    def cost_m(self, whole_m: float) -> float:
        """Return what ranks it, given the misplacement over all pairs."""
        cost_m = self.after_m * max(whole_m / max(self.before_m, 1e-6), 1)
        cost_m = 1.3 * cost_m + 0.02 if self.reading.is_fitted else cost_m
        return cost_m if self.is_upright else 1.5 * cost_m + 0.1


def trials_of(stretch: Stretch, matches: Sequence[Match], overturned: bool) -> Iterator[Trial]:
    """Yield a trial of each reading that covers enough of the pairs, the likeliest first."""
    fitted = fitted_readings(stretch, matches) if len(matches) > 2 else ()
    pairs = [(stretch.keys[match.first], stretch.keys[match.second]) for match in matches]
    given_m = np.array([match.misplacement_m(match.given) for match in matches])
    unsteady_m = _unsteadiness_m(matches, [j - i for i, j in pairs])
    up_is_known = overturned or given_upness(stretch) > UPRIGHT
    for reading in (*common_readings(stretch), *fitted):
        poses = reading.poses
        motions = {
            k: invert(poses[i]) @ poses[j]
            for k, (i, j) in enumerate(pairs)
            if i in poses and j in poses
        }
        if len(motions) < max(0.35 * len(pairs), min(len(pairs), 3)):
            continue
        after_m = trimmed_mean([matches[k].misplacement_m(m) for k, m in motions.items()])
        if reading.shift and after_m > 0.7 * trimmed_mean([unsteady_m[k] for k in motions]):
            continue  # on a steady drive, any other stretch of good poses fits as well
        before_m = given_m[list(motions)].tolist()
        worst_m = float(np.quantile(before_m or [0], 0.75))
        is_upright = not up_is_known or _upness(stretch, poses) > UPRIGHT
        yield Trial(reading, trimmed_mean(before_m), after_m, worst_m, is_upright)


def _unsteadiness_m(matches: Sequence[Match], spans: list[int]) -> list[float]:
    """Return each pair's misplacement under the drive's mean motion over as many frames."""
    motions = np.array([match.measured for match in matches])
    return [
        match.misplacement_m(motions[np.equal(spans, span)].mean(axis=0))
        for match, span in zip(matches, spans, strict=True)
    ]


def likeliest(trials: Sequence[Trial], whole_m: float) -> tuple[Trial, str]:
    """Return the likeliest of the best, and a sentence on others that fit as well."""
    least_m = min(trial.cost_m(whole_m) for trial in trials)
    ranked = sorted(trials, key=lambda trial: trial.cost_m(whole_m))
    kind = next(t for t in trials if t.cost_m(whole_m) <= 1.1 * least_m + 0.01).reading.mistake.kind
    close: dict[str, Trial] = {}
    for trial in ranked:
        if trial.cost_m(whole_m) <= 1.3 * least_m + 0.03:
            close.setdefault(trial.reading.mistake.kind, trial)
    best = close.pop(kind)
    causes = ", or if ".join(trial.reading.mistake.cause for trial in close.values())
    return best, f" This drive would look much the same if {causes}." if causes else ""


def given_upness(stretch: Stretch) -> float:
    """Return the usual `upness` under the poses as they are."""
    return _upness(stretch, remounted(stretch, np.eye(4)))


def _upness(stretch: Stretch, poses: Poses) -> float:
    levels = [upness(scan, poses[i]) for scan, i in stretch.keys.items() if i in poses]
    return float(np.clip(np.median(levels), -1, 1))


def trimmed_mean(values: Sequence[float]) -> float:
    """Return the mean without the largest fifth, which a jump or a false match would rule."""
    return float(np.mean(sorted(values)[: len(values) - len(values) // 5])) if values else 0.0
