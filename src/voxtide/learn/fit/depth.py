"""One picture's depth, by sweeping planes through the pictures that it is paired with."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from voxtide.core.arrays import F32, U8, Bool
from voxtide.kernels.fit import matching, surfaces
from voxtide.learn.fit.pairing import Pairing, parallax
from voxtide.learn.fit.views import View

_WIDEST_RAD = 0.27  # the parallax of the nearest plane
_MOST_PLANES, _PLANES_BY = 192, 32
_LEAD = 0.15
_EVIDENCE, _PATCH = 5.0, 7
_SPECK_SHARE = 6e-4  # of a picture
_SLACK_PX = 0.7
"""How far a match may be off: about two standard deviations."""
_SLACK_SHARE = 0.02
_LEAST_SHIFT_PX = 1.5


@dataclass(frozen=True, eq=False)
class Depth:
    """(H, W) inverse depths in 1/m, NaN where unknown, and how far each may be off."""

    view: View
    inverse: F32
    slack: F32
    sources: tuple[View, ...]
    at_once: bool
    """Whether it is from pictures of one instant, and so holds for what moves."""

    def without(self, wrong: Bool) -> "Depth":
        """Return the same with more pixels unknown."""
        return replace(self, inverse=np.where(wrong, np.float32(np.nan), self.inverse))

    def votes(self, others: Sequence["Depth"], reach_px: int) -> U8:
        """Return (2, H, W): how many of the others find each surface, and how many see past it."""
        votes = np.zeros((2, *self.inverse.shape), np.uint8)
        for other in others:
            warp = self.view.warp_to(other.view)
            surfaces.compare(
                self.inverse, self.slack, other.inverse, other.slack, warp, reach_px, votes
            )
        return votes


def match(view: View, pairing: Pairing) -> Depth:
    """Return the depth wherever one plane matches clearly better than the rest."""
    warps = np.stack([view.warp_to(source) for source in pairing.sources])
    pixels = np.indices(view.grey.shape, np.float32)
    shifts = np.max([parallax(warp, pixels[0], pixels[1]) for warp in warps], 0)
    step = 1 / float(shifts.mean())
    planes = min(math.ceil(_WIDEST_RAD * view.focal_px / _PLANES_BY) * _PLANES_BY, _MOST_PLANES)
    sources = np.stack([source.grey for source in pairing.sources])
    costs = matching.sweep_costs(view.grey, sources, warps, step, planes)
    plane, lead, evidence = matching.best_planes(matching.smoothed(costs, view.grey), costs)
    sure = (lead > _LEAD) & (ndimage.uniform_filter(evidence, _PATCH) > _EVIDENCE)
    if not pairing.at_once:  # what does not shift may as well travel with the camera
        sure &= plane * step * shifts > _LEAST_SHIFT_PX
    plane[~(sure & (plane < planes - 2) & np.isfinite(view.grey))] = np.nan
    plane = surfaces.without_specks(plane, 1.0, int(_SPECK_SHARE * plane.size))
    inverse = surfaces.flattened(plane, 1.0) * np.float32(step)
    slack = _SLACK_PX / np.maximum(shifts, 1e-3) + _SLACK_SHARE * np.nan_to_num(inverse)
    return Depth(view, inverse, slack, *pairing)
