"""Returns from the ego's own body that the reader has left in."""

from collections.abc import Sequence

import numpy as np

from voxtide.checks.fault import Fault, Mistake
from voxtide.checks.scan import Scan, slots
from voxtide.checks.screen import given_motion
from voxtide.core.arrays import F64

_REACH_M, _HALF_WIDTH_M, _CELL_M = 3.0, 0.8, 0.2
_TRAVEL_M = 2.0
_WARNING_SHARE, _ERROR_SHARE = 0.002, 0.01
_BODY = Mistake(
    "ego-body",
    "returns from the ego's own body are left in the scans, and would draw a trail",
    "Give the body's box in the rig file or, for a bag, with --body.",
)


def body_faults(scans: Sequence[Scan]) -> list[Fault]:
    """Return a fault if something in the sensor's path keeps its place while the sensor travels."""
    scans = [scan for scan in scans if scan.is_telling]
    if len(scans) < 3:
        return []
    travel_m = np.linalg.norm(given_motion(scans[0], scans[-1])[:3, 3])
    step_m = given_motion(scans[0], scans[1])[:3, 3]
    if travel_m < _TRAVEL_M or np.linalg.norm(step_m) < 0.05:
        return []
    cells = [slots(_in_path(scan, step_m / np.linalg.norm(step_m)), _CELL_M) for scan in scans]
    seen, times = np.unique(np.concatenate([np.unique(c) for c in cells]), return_counts=True)
    lasting = seen[times >= 0.85 * len(scans)]
    share = np.median(
        [np.isin(c, lasting).sum() / len(s.points) for c, s in zip(cells, scans, strict=True)]
    )
    if share < _WARNING_SHARE:
        return []
    evidence = (
        f"{share:.1%} of the returns keep their place in the sensor's path, within "
        f"{_REACH_M:g} m of it, while it travels {travel_m:,.1f} m."
    )
    return [_BODY.fault(evidence, share > _ERROR_SHARE)]


def _in_path(scan: Scan, heading: F64) -> F64:
    """Return the near points above the ground that the sensor drives through or over."""
    near = scan.near.compress(np.einsum("ij,ij->i", scan.near, scan.near) < _REACH_M**2, axis=0)
    height_m, aside_m = scan.plane.height_m(near), near @ np.cross(scan.plane.normal, heading)
    is_low = (height_m > 0.3) & (height_m < scan.plane.distance_m + 0.3)
    return near.compress(is_low & (np.abs(aside_m) < _HALF_WIDTH_M), axis=0)
