"""Single steps where the poses leap or stall and the scans do not."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import pairwise

import numpy as np

from voxtide.checks.fault import Fault, Mistake, frames_named
from voxtide.checks.motion import ESTIMATE, FROZEN
from voxtide.checks.register import LEVER_M, Target
from voxtide.checks.screen import given_motion, is_suspect
from voxtide.checks.stretch import views_at
from voxtide.core.arrays import F64
from voxtide.core.log import Log

_WARNING_M, _ERROR_M = 0.3, 0.8
_IMPOSSIBLE_M = 100.0


def jump_faults(log: Log, poses: dict[int, F64], limit: int) -> Iterator[Fault]:
    """Yield what the scans confirm of the `limit` most abrupt changes in the ego's motion."""
    read = cache(partial(views_at, log))
    for before, after in _abrupt_steps(poses, limit):
        first, second = read(before), read(after)
        for sensor in sorted(first.keys() & second.keys())[:1]:
            a, b = first[sensor].scan, second[sensor].scan
            if not is_suspect(a, b):
                continue
            said_m = float(np.linalg.norm(given_motion(a, b)[:3, 3]))
            where = frames_named([after])
            jump = Mistake("pose-jump", f"the poses jump at {where}", ESTIMATE)
            match = Target(a).match(b)
            if match is None and said_m > _IMPOSSIBLE_M:
                yield jump.fault(f"They move {said_m:,.0f} m from one frame to the next.", False)
            elif match and (off_m := match.misplacement_m(match.given)) > _WARNING_M:
                true_m = np.linalg.norm(match.measured[:3, 3])
                evidence = (
                    f"At {where} they move {said_m:,.2f} m and the scans {true_m:.2f} m, which "
                    f"puts structure {off_m:,.2f} m out of place."
                )
                if said_m < 0.02 * true_m:  # it adds up for as long as they stay so
                    stalled = _stalled_steps(poses, after)
                    yield FROZEN.fault(evidence, stalled * off_m > _ERROR_M)
                else:
                    is_worse = match.overlap(match.given) < 0.8 * match.overlap(match.measured)
                    yield jump.fault(evidence, off_m > _ERROR_M and is_worse)


def _abrupt_steps(poses: dict[int, F64], limit: int) -> list[tuple[int, int]]:
    """Return the steps on either side of the changes that stand out from the drive's usual ones."""
    if len(poses) < 4:
        return []
    steps, stack = list(pairwise(poses)), np.array(list(poses.values()))
    changes = np.diff(stack, 2, axis=0)
    change_m = np.linalg.norm(changes[:, :3, 3], axis=1)
    change_m += LEVER_M * np.linalg.norm(changes[:, :3, :3], axis=(1, 2)) / np.sqrt(2)
    worst = np.argsort(-change_m, kind="stable")[:limit]
    usual_m = np.quantile(change_m, 0.5, method="lower")
    abrupt = worst[change_m[worst] > 0.25 + 2 * usual_m]
    return sorted({steps[k] for i in abrupt for k in (i, i + 1)})


def _stalled_steps(poses: dict[int, F64], index: int) -> int:
    """Return how many frames besides one have the same position as it."""
    positions_m = np.array(list(poses.values()))[:, :3, 3]
    return int(np.sum(np.linalg.norm(positions_m - poses[index][:3, 3], axis=1) < 0.01)) - 1
