"""Gaussians as ellipses on pictures. No matrix product is used: mixed precision would round it."""

from typing import NamedTuple

import torch
from torch import Tensor

from voxtide.learn.render.gaussians import REACH, Gaussians, rotations

NEAREST_M = 0.2
BLUR_PX2 = 0.1
"""The variance of a pixel. A Gaussian fades as this widens it, so that it hides no more."""
MOST_ALPHA = 0.99
DARK = 1e-4
"""The transmittance at which a pixel is finished."""
_FAINTEST = 1e-4
_MARGIN = 0.15  # of a picture: beyond it the projection is linearised as at its edge


class Footprints(NamedTuple):
    """F pairs of a camera and a Gaussian that it may see, nearest first."""

    ellipses: Tensor
    """(F, 6) u, v, a, b, c and opacity: alpha = opacity exp(-(a du^2 + 2 b du dv + c dv^2) / 2)."""
    values: Tensor
    """(F, 1 + C) the centre's depth, and then the Gaussian's values."""
    boxes: Tensor
    """(F, 5) int64: the picture, the first column and row, and those after the last."""


def project(gaussians: Gaussians, image_from_grid: Tensor, size: tuple[int, int]) -> Footprints:
    """Return the footprints in (B, N, 3, 4) cameras, linearised about each centre."""
    picture, index = _in_view(gaussians, image_from_grid, size)
    packed = torch.cat([*gaussians[:3], gaussians.opacities[..., None]], -1).flatten(0, 1).float()
    packed = packed.index_select(0, index).T.contiguous()
    means, scales, turns, opacity = torch.split(packed, [3, 3, 4, 1])
    matrices = image_from_grid.flatten(0, 1).permute(1, 2, 0).contiguous().index_select(2, picture)
    rows = matrices[:, :3]
    x, y, depth = (rows * means).sum(1) + matrices[:, 3]
    u, v = x / depth, y / depth
    axes = rotations(turns) * (scales / depth)
    across, down = (
        ((row - at.clamp(-_MARGIN * n, (1 + _MARGIN) * n) * rows[2])[:, None] * axes).sum(0)
        for row, at, n in ((rows[0], u, size[1]), (rows[1], v, size[0]))
    )
    uu, uv, vv = (across * across).sum(0), (across * down).sum(0), (down * down).sum(0)
    normal = across * down.roll(1, 0) - across.roll(1, 0) * down
    sharp = (normal * normal).sum(0)  # uu vv - uv^2, which would cancel for a needle
    blurred = sharp + BLUR_PX2 * (uu + vv + BLUR_PX2)
    uu, vv = uu + BLUR_PX2, vv + BLUR_PX2
    opacity = opacity[0] * (sharp / blurred).clamp(min=1e-12).sqrt()
    ellipses = torch.stack([u, v, vv / blurred, -uv / blurred, uu / blurred, opacity], 1)
    values = depth[:, None]
    if gaussians.values is not None:
        values = torch.cat([values, gaussians.values.flatten(0, 1).index_select(0, index)], 1)
    with torch.no_grad():
        (left, right), (top, bottom) = _span(u, uu, size[1]), _span(v, vv, size[0])
    return Footprints(ellipses, values.float(), torch.stack([picture, left, top, right, bottom], 1))


def _span(centre: Tensor, variance: Tensor, pixels: int) -> tuple[Tensor, Tensor]:
    reach = REACH * variance.sqrt()
    ends = torch.stack([(centre - reach).ceil(), (centre + reach).floor() + 1])
    first, stop = ends.nan_to_num().clamp(0, pixels).long()
    return first, stop


@torch.no_grad()
def _in_view(
    gaussians: Gaussians, image_from_grid: Tensor, size: tuple[int, int]
) -> tuple[Tensor, Tensor]:
    """Return the picture and the Gaussian, both counted over the batch, of each pair whose
    footprint may reach the picture. Nearest first."""
    mx, my, mz = gaussians.means_m.float().permute(2, 0, 1).contiguous()[:, :, None]
    rows = image_from_grid.permute(2, 3, 0, 1)[..., None]
    x, y, depth = (
        row[3].addcmul(row[0], mx).addcmul_(row[1], my).addcmul_(row[2], mz) for row in rows
    )
    sx, sy, sz = gaussians.scales_m.abs().unbind(2)
    reach_m = REACH * torch.maximum(torch.maximum(sx, sy), sz)[:, None]
    seen = (depth > NEAREST_M) & (gaussians.opacities > _FAINTEST)[:, None]
    for at, row, n in ((x, rows[0], size[1]), (y, rows[1], size[0])):
        edges = (row[:3] - edge * n * rows[2, :3] for edge in (-_MARGIN, 1 + _MARGIN))
        gain = torch.maximum(*(edge.norm(dim=0) for edge in edges))
        seen &= (at - (n - 1) / 2 * depth).abs() < (depth * (n / 2 + 1)).addcmul_(gain, reach_m)
    pairs = seen.flatten().nonzero()[:, 0]
    # Positive floats sort as their bits do, and integers sort faster.
    pairs = pairs[depth.flatten()[pairs].view(torch.int32).argsort(stable=True)]
    (_, cameras, count), picture = seen.shape, pairs // seen.shape[2]
    return picture, picture // cameras * count + pairs % count
