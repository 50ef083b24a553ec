"""Scans that move while their poses do not, and the other way round."""

from collections.abc import Sequence

import numpy as np

from voxtide.checks.fault import Fault, Mistake
from voxtide.checks.register import Match
from voxtide.checks.units import WORLD_FRAME

_STILL = Mistake(
    "still-scans",
    "the poses move while the scans stand still",
    "Unless all around moves with the vehicle, check the poses and the scans' frame.",
)


def is_frozen(match: Match) -> bool:
    """Return whether two scans have the same position, and were taken at different ones."""
    said_m, true_m = (np.linalg.norm(motion[:3, 3]) for motion in (match.given, match.measured))
    return bool(true_m > 0.2 and said_m < 0.05 * true_m)


def sticks(match: Match) -> bool:
    """Return whether two scans lie on each other as they are, though their poses differ."""
    said_m, true_m = match.given[:3, 3], match.measured[:3, 3]
    creeps = true_m @ said_m > 0.015 * np.linalg.norm(said_m) > 0.5 * np.linalg.norm(true_m)
    is_still = match.misplacement_m(np.eye(4)) < 0.08 and not creeps  # as with poses in cm or mm
    return is_still and match.misplacement_m(match.given) > 0.4


def stillness_faults(matches: Sequence[Match]) -> list[Fault]:
    """Return a fault if most scans line up with no pose at all.

    Those in the world frame have a dense middle that follows the poses.
    """
    if not matches:
        return []
    first, last = matches[0].first, matches[-1].second
    travel_m = last.world_from_sensor[:3, 3] - first.world_from_sensor[:3, 3]
    drift_m = np.median(last.points, axis=0) - np.median(first.points, axis=0)
    evidence = (
        "Neighbouring scans line up with no pose at all, while the poses move "
        f"{np.linalg.norm(travel_m):,.1f} m."
    )
    better = [m.misplacement_m(np.eye(4)) < 0.3 * m.misplacement_m(m.given) for m in matches]
    if np.mean(better) > 0.5 and drift_m @ travel_m > 0.25 * travel_m @ travel_m + 0.1:
        return [WORLD_FRAME.fault(evidence, True)]
    return [_STILL.fault(evidence, False)] if np.mean(list(map(sticks, matches))) > 0.5 else []
