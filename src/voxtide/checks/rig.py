"""Whether two LiDARs of one frame agree with each other."""

import numpy as np

from voxtide.checks.fault import Fault, Mistake
from voxtide.checks.register import Target, angle_rad
from voxtide.checks.scan import Scan
from voxtide.checks.screen import is_suspect
from voxtide.checks.stretch import View
from voxtide.core.poses import invert

_WARNING_M, _ERROR_M = 0.25, 0.45
_FRAMES = 3


def rig_faults(frames: list[dict[str, View]]) -> list[Fault]:
    """Return the LiDARs that disagree with the first in the same way in each of a few frames."""
    frames = [views for views in frames if len(views) == max(map(len, frames))]
    frames = frames[:: 1 + (len(frames) - 1) // _FRAMES] if frames else []
    names = list(frames[0]) if frames else []
    faults = []
    for name in names[1:]:
        pairs = [(v[names[0]].scan, v[name].scan) for v in frames if {names[0], name} <= v.keys()]
        if all(is_suspect(*pair) and _share_a_view(*pair) for pair in pairs):
            faults += _disagreement(pairs, names[0], name)
    return faults


def _share_a_view(first: Scan, second: Scan) -> bool:
    """Return whether one sees all round, or both look the same way.

    A front and a rear LiDAR share nothing, and a symmetrical street would fit them back to front.
    """
    sectors = []
    for scan in (first, second):
        x, y, _ = scan.world_from_sensor[:3, :3] @ scan.thinned.T
        sectors.append(np.histogram(np.arctan2(y, x), 12, (-np.pi, np.pi))[0] > len(x) / 100)
    return bool(np.sum(sectors[0] & sectors[1]) >= 0.6 * min(map(np.sum, sectors)))


def _disagreement(pairs: list[tuple[Scan, Scan]], reference: str, name: str) -> list[Fault]:
    matches = [m for first, second in pairs if (m := Target(first).match(second, turn_rad=np.pi))]
    if len(matches) < len(pairs) or not matches:
        return []
    match = matches[0]
    said_from_true = invert(match.given) @ match.measured
    off_m = min(m.misplacement_m(m.given) for m in matches)
    overlap, possible = np.mean([(m.overlap(m.given), m.overlap(m.measured)) for m in matches], 0)
    is_steady = all(m.misplacement_m(m.given @ said_from_true) < 0.5 * off_m for m in matches)
    if off_m < _WARNING_M or overlap > 0.8 * possible or not is_steady:
        return []
    angle_deg = np.degrees(angle_rad(said_from_true))
    evidence = (
        f"Moved by {np.linalg.norm(said_from_true[:3, 3]):.2f} m and rotated by {angle_deg:.1f} "
        f"degrees, it overlaps {reference} by {possible:.0%} in place of {overlap:.0%}."
    )
    cause = f"the extrinsic of LiDAR {name} is misplaced against that of {reference}"
    mistake = Mistake("lidars-disagree", cause, "Correct the extrinsic of one of them.")
    return [mistake.fault(evidence, off_m > _ERROR_M and possible > 0.25)]
