"""Which other pictures a picture is matched against."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F32
from voxtide.learn.fit.views import View

_AT_ONCE_NS = 5_000_000
_OVERLAP = 0.5
_FAR_VOXELS = 50  # where overlap is judged
_PROBES = 8
_BASELINE_VOXELS = 1.5
"""The wanted travel across the rays: more gives finer depth, but misses what is near."""
_LEAST_STEREO_VOXELS = 0.05
LEAST_TRAVEL_VOXELS = 0.25
"""More than between a rig's cameras, as poses are less exact than a calibration."""


class Pairing(NamedTuple):
    """`at_once` sources were taken at the same instant, so they place what moves, too."""

    sources: tuple[View, ...]
    at_once: bool


def parallax(warp: F32, rows: F32, columns: F32) -> F32:
    """Return the pixels that a far point shifts in another picture for 1/m of inverse depth."""
    x, y, z = (a * columns + b * rows + c for a, b, c, _ in warp)
    shift = np.hypot(warp[0, 3] * z - warp[2, 3] * x, warp[1, 3] * z - warp[2, 3] * y)
    return np.asarray(np.where(z > 0, shift / np.maximum(z, 1e-3) ** 2, 0), np.float32)


def choose_sources(view: View, others: Sequence[View], voxel_size_m: float) -> Pairing:
    """Return a stereo partner, or else the camera's own best picture before and after, or none."""
    rig = [o for o in others if abs(o.timestamp_ns - view.timestamp_ns) <= _AT_ONCE_NS]
    if partner := _best(view, rig, voxel_size_m, _LEAST_STEREO_VOXELS):
        return Pairing(partner, at_once=True)
    own = [o for o in others if (o.name, o.grey.shape) == (view.name, view.grey.shape)]
    before = [other for other in own if other.timestamp_ns < view.timestamp_ns][::-1]
    after = [other for other in own if other.timestamp_ns > view.timestamp_ns]
    first, second = (
        _best(view, side, voxel_size_m, LEAST_TRAVEL_VOXELS) for side in (before, after)
    )
    return Pairing(first + second, at_once=False)


def _best(view: View, others: Sequence[View], voxel_m: float, least: float) -> tuple[View, ...]:
    """Return the one whose baseline is nearest the wanted one, if any will do."""
    baselines = [baseline_m(view, other, _FAR_VOXELS * voxel_m) / voxel_m for other in others]
    misfits = {i: abs(np.log(b / _BASELINE_VOXELS)) for i, b in enumerate(baselines) if b >= least}
    return (others[min(misfits, key=misfits.__getitem__)],) if misfits else ()


def baseline_m(view: View, other: View, far_m: float) -> float:
    """Return the mean travel across the rays, or 0 if the other misses most of what is far."""
    steps = (np.arange(_PROBES, dtype=np.float32) + 0.5) / _PROBES
    rows, columns = np.meshgrid(*(steps * side for side in view.grey.shape))
    warp, (height, width) = view.warp_to(other), other.grey.shape
    x, y, z = (a * columns + b * rows + c + d / far_m for a, b, c, d in warp)
    shared = (x >= 0) & (x < width * z) & (y >= 0) & (y < height * z)
    if shared.mean() < _OVERLAP:
        return 0.0
    return float(parallax(warp, rows, columns)[shared].mean()) / other.focal_px
