"""Faults that one scan's size and place give away."""

from collections.abc import Sequence

import numpy as np

from voxtide.checks.fault import Fault, Mistake
from voxtide.checks.scan import Scan

WORLD_FRAME = Mistake(
    "world-frame-scans",
    "the scans are already in the world frame, so the poses would be applied twice",
    "Save each scan in its sensor's frame: multiply it by the inverse of its pose.",
)
_ENOUGH_POINTS = 500
_WIDEST_M = 120.0  # no LiDAR on the ground has half of its returns further away


def size_faults(scans: Sequence[Scan], step: float) -> list[Fault]:
    """Return a wrong unit or frame. `step` is how far the poses move in a frame, in their unit."""
    full = [scan for scan in scans if len(scan.points) >= _ENOUGH_POINTS]
    if not full:
        return []
    scan = full[len(full) // 2]
    sample = scan.points[:: 1 + len(scan.points) // 2000]
    middle = np.median(sample, axis=0)
    spread, reach = np.quantile(np.linalg.norm(sample - middle, axis=1), (0.5, 0.99))
    if spread > _WIDEST_M:
        return [_too_large(scan, spread, reach, step)]
    position_m = scan.world_from_sensor[:3, 3]
    away_m, apart_m = np.linalg.norm(position_m), np.linalg.norm(middle - position_m)
    if apart_m < spread and away_m > max(3 * spread, 15):
        evidence = f"A scan's points surround its own position, {away_m:,.0f} m from the origin."
        return [WORLD_FRAME.fault(evidence, True)]
    return []


def _too_large(scan: Scan, spread: float, reach: float, step: float) -> Fault:
    if_cm = Scan(scan.points / 100, scan.world_from_sensor, scan.timestamp_ns)
    fits_cm = if_cm.is_telling and if_cm.plane.distance_m < 5
    is_mm = spread > 3000 or reach > 25_000 or (spread > 1000 and not fits_cm)
    unit, per_metre = ("millimetres", 1000) if is_mm else ("centimetres", 100)
    what = "the scans and the poses" if step > max(15, 0.02 * per_metre) else "the scans"
    evidence = (
        f"Half of a scan's points are over {spread:,.0f} units from its middle, and the poses "
        f"move {step:,.2f} units a frame."
    )
    mistake = Mistake("scan-units", f"{what} are in {unit}, not metres", f"Divide by {per_metre}.")
    # A survey from the air is as large, but shrinks to nothing like a place.
    return mistake.fault(evidence, is_mm or if_cm.is_telling)
