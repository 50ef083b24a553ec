"""Stop the rays that skim the crest of a rising road.

The road behind a crest is out of sight, yet the beams that just clear the crest run along in the
voxels that hold it. They land on no ground, so the margin for descending rays does not stop them.
"""

import numpy as np

from voxtide.core.arrays import F32, F64
from voxtide.kernels.bits import at
from voxtide.kernels.floor import Floor, patch_of
from voxtide.kernels.jit import f32, i32, inline, kernel, routine
from voxtide.kernels.rule import Rule

_QUARTER = 64  # sectors, evenly spaced along a diamond, which needs no arctangent
_STEEPEST = 0.2
_WIDEST_GAP = 3  # patches without a return, as between sparse rings


@kernel
def find_crests(origin: F64, floor: Floor, rule: Rule) -> F32:
    """Return each sector's crest: (2, sectors) its level distance, and the slope that clears it.

    The ground is followed outwards from patch to patch. It can hide a road only once it has risen
    half way to the sensor's height. A sector with no crest has an infinite distance.
    """
    crests, patch = np.empty((2, 4 * _QUARTER + 1), np.float32), 1 / floor.per_voxel
    for sector in range(crests.shape[1]):
        turn = (sector + 0.5) / _QUARTER
        y = turn - 1 if turn < 2 else 3 - turn
        x = 1 - abs(y) if turn < 2 else abs(y) - 1
        stride = patch / np.sqrt(x * x + y * y)
        crests[0, sector], crests[1, sector] = np.inf, -np.inf
        ground, last, hiding = np.inf, 0, np.inf
        for step in range(1, int(rule.reach / patch) + 1):
            place = patch_of(floor, origin[0] + step * stride * x, origin[1] + step * stride * y)
            height = floor.lowest[at(place)]
            if not last:
                if height < origin[2] - rule.mount:
                    ground, last, hiding = height, step, (height + origin[2]) / 2
            elif step - last > _WIDEST_GAP + 1:
                break
            elif abs(height - ground) < _STEEPEST * patch * (step - last):
                # The patch's lowest return is at its near edge, and the road may go on rising.
                top = height + max(height - ground, 0) + rule.above
                slope = (np.floor(top) + 1 - origin[2]) / (step * patch)
                if height > hiding and slope > crests[1, sector]:
                    crests[0, sector], crests[1, sector] = (step - 1) * patch, slope
                ground, last = height, step
    return crests


@inline
def _sector_of(x: float, y: float) -> int:
    share = y / max(abs(x) + abs(y), f32(1e-20))
    return i32((share + f32(1) if x >= 0 else f32(3) - share) * f32(_QUARTER))


@routine
def stop_at_crests(crests: F32, rays: F32) -> None:
    """Cut the (3, N) offsets from the origin that pass a crest without clearing its layer."""
    xs, ys, zs = rays[0], rays[1], rays[2]
    for i in range(len(xs)):
        x, y, z = xs[i], ys[i], zs[i]
        sector, level = at(_sector_of(x, y)), np.sqrt(x * x + y * y)
        if level > crests[0, sector] and z < crests[1, sector] * level:
            part = crests[0, sector] / level
            xs[i], ys[i], zs[i] = x * part, y * part, z * part
