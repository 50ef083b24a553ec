"""Scores for clips that have no labels."""

import torch
from torch import Tensor

from voxtide.core.grid import GridSpec
from voxtide.learn.data.dataset import Batch
from voxtide.learn.supervision.field import Field, depth_of, located, march
from voxtide.learn.supervision.lidar import lidar_rays
from voxtide.learn.supervision.matching import FARTHEST_M, pairs_of, warping_loss
from voxtide.learn.supervision.views import Rig
from voxtide.learn.supervision.window import joined, neighbours

SCORES = ("ray_error", "photometric_error")


def held_out_errors(field: Field, earlier: Batch, later: Batch, grid: GridSpec) -> Tensor:
    """Return a sum and a count for each of `SCORES`, for one frame's field and the next frame."""
    pictures = ("images", "image_from_cell") * ("images" in later)
    window = joined([earlier, later], pictures)
    (other,) = neighbours(window, 2)
    rays = lidar_rays(later["rays_xyz_m"], grid, other.own_from_other[:1])
    counted = located(field, rays.origins + rays.directions)[1] & (rays.speed > 0)
    sums = torch.zeros(len(SCORES), 2, device=counted.device)
    sums[0, 0], sums[0, 1] = (depth_of(field, rays) - 1).abs()[counted].sum(), counted.sum()
    if pictures:
        pairs, cameras = pairs_of(window, [other], grid), window["images"].shape[1]
        rig = Rig(window["image_from_cell"][:1], pairs.size)
        seen = march(field, rig.rays(), fineness=2, jitter=False).rendered()
        depth_m = (seen.depth + seen.transmittance * FARTHEST_M).view(rig.shape)[0]
        first = pairs._replace(
            **{name: getattr(pairs, name)[:cameras] for name in pairs._fields[:4]}
        )
        sums[1, 0], sums[1, 1] = warping_loss(first, depth_m.clamp(min=0.1).log()), 1
    return sums * other.is_same_clip[0]
