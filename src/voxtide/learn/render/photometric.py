"""Losses from pictures alone: a depth is right if other cameras, warped by it, look the same.

Cameras are (3, 4) `image_from_cell` matrices in one common frame, for pictures of `image_size`;
an all-zero matrix is a missing camera. Colours run from 0 to 1. Depth is along the optical axis.
Everything is computed in float32, with no matrix product and no wait for the device.
"""

import torch
from torch import Tensor
from torch.nn import functional

from voxtide.learn.lifting import pixel_rays

_NEAREST_M = 0.1
_SSIM_SHARE = 0.85
_SSIM_MEAN, _SSIM_SPREAD = 0.01**2, 0.03**2
_WORST = 1.0  # no error is larger
_TINY = 1e-6


def warp(
    sources: Tensor,
    depth_m: Tensor,
    image_from_cell: Tensor,
    source_from_cell: Tensor,
    image_size: tuple[int, int],
) -> tuple[Tensor, Tensor]:
    """Return (N, S, C, h, w) sources as N cameras would see them, and (N, S, h, w) where they do.

    `depth_m` is (N, h, w), for blocks of pixels: `image_size` is a whole multiple of (h, w).
    The (N, S, C, H, W) `sources` may have any resolution, and their cameras are (N, S, 3, 4).
    """
    origins, rays = pixel_rays(
        image_from_cell.float(), image_size, image_size[0] // depth_m.shape[1]
    )
    x, y, z = (origins + rays * depth_m.float()[:, None])[:, :, None, None].unbind(1)
    per_x, per_y, per_z, base = source_from_cell.float()[..., None, None].unbind(3)
    u, v, away_m = (per_x * x + per_y * y + per_z * z + base).unbind(2)
    scale = 2 / away_m.clamp(min=_NEAREST_M)
    u, v = (u * scale + 1) / image_size[1] - 1, (v * scale + 1) / image_size[0] - 1
    present = image_from_cell.abs().sum((1, 2))[:, None, None, None] > 0
    valid = (away_m > _NEAREST_M) & (torch.maximum(u.abs(), v.abs()) < 1) & present
    warped = functional.grid_sample(
        sources.flatten(0, 1).float(),
        torch.stack([u, v], -1).flatten(0, 1),
        padding_mode="border",
        align_corners=False,
    )
    return torch.unflatten(warped, 0, sources.shape[:2]), valid


def photometric_error(first: Tensor, second: Tensor) -> Tensor:
    """Return the (..., h, w) L1 plus SSIM error, from 0 to 1, of (..., C, h, w) pictures."""
    first, second = first.float(), second.float()
    # Sum and difference give SSIM from four local means, with no cancellation in the difference.
    both, apart = first + second - 1, first - second
    mean_both, mean_apart = _local_mean(both), _local_mean(apart)
    spread_both = (_local_mean(both.square()) - mean_both.square()).clamp(min=0)
    spread_apart = (_local_mean(apart.square()) - mean_apart.square()).clamp(min=0)
    similarity = _alike((mean_both + 1).square(), mean_apart.square(), _SSIM_MEAN) * _alike(
        spread_both, spread_apart, _SSIM_SPREAD
    )
    return (_SSIM_SHARE / 2 * (1 - similarity) + (1 - _SSIM_SHARE) * apart.abs()).mean(-3)


def least_error(
    errors: Tensor, valid: Tensor, unwarped: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Return each pixel's (N, h, w) least of (N, S, h, w) errors, and whether it can teach.

    The least error ignores a source in which the pixel is hidden. `unwarped` (N, T, h, w) are the
    errors against the same camera's other pictures as they are: a pixel that these explain
    better moves with the camera, and keeps that error, which has no gradient.
    """
    least, counts = torch.where(valid, errors, _WORST).amin(1), valid.any(1)
    if unwarped is None:
        return least, counts
    still = unwarped.amin(1)
    return torch.minimum(least, still), counts & (least < still)


def photometric_loss(
    pictures: Tensor,
    sources: Tensor,
    depth_m: Tensor,
    image_from_cell: Tensor,
    source_from_cell: Tensor,
    image_size: tuple[int, int],
    same_camera: Tensor | None = None,
) -> Tensor:
    """Return the mean least error of (N, C, h, w) pictures against their `warp`ed sources.

    `same_camera` (N, S) marks the sources that the same camera took at another time, which then
    must be (h, w) too, and turns auto-masking on. A pixel that no source sees costs what an
    unrelated picture would, so a depth gains nothing by throwing it out of every view.
    """
    warped, valid = warp(sources, depth_m, image_from_cell, source_from_cell, image_size)
    unwarped = None
    if same_camera is not None:
        usable = same_camera & (source_from_cell.abs().sum((2, 3)) > 0)
        as_taken = photometric_error(pictures[:, None], sources)
        unwarped = torch.where(usable[..., None, None], as_taken, _WORST)
    least, _ = least_error(photometric_error(pictures[:, None], warped), valid, unwarped)
    least = torch.where(valid.any(1), least, least.clamp(max=_SSIM_SHARE / 2))
    present = (image_from_cell.abs().sum((1, 2)) > 0).float()
    return (least.mean((1, 2)) * present).sum() / present.sum().clamp(min=1)


def sparsity_loss(opacity: Tensor) -> Tensor:
    """Return the mean of voxels' opacities, from 0 to 1: most of the world is air."""
    return opacity.float().mean()


def entropy_loss(opacity: Tensor) -> Tensor:
    """Return the mean binary entropy of opacities, in nats: a voxel is air or solid, not fog."""
    opacity = opacity.float().clamp(_TINY, 1 - _TINY)
    return -(opacity * opacity.log() + (1 - opacity) * (-opacity).log1p()).mean()


def emptiness_loss(
    weights: Tensor, depths_m: Tensor, surface_m: Tensor, margin_m: Tensor | float
) -> Tensor:
    """Return the mean share of a ray that stops more than `margin_m` before its surface.

    `weights` and `depths_m` are (..., samples), and `surface_m` (...), which gets no gradient.
    """
    in_front = depths_m < (surface_m - margin_m).detach()[..., None]
    return (weights.float() * in_front).sum(-1).mean()


def _local_mean(pictures: Tensor) -> Tensor:
    """Return the mean of each 3 x 3 pixels, with the edges repeated."""
    flat = pictures.reshape(-1, 1, *pictures.shape[-2:])
    padded = functional.pad(flat, (1, 1, 1, 1), mode="replicate")
    rows = padded[..., :-2, :] + padded[..., 1:-1, :] + padded[..., 2:, :]
    return ((rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9).view(pictures.shape)


def _alike(of_sum: Tensor, of_difference: Tensor, floor: float) -> Tensor:
    """Return SSIM's (2ab + c) / (a^2 + b^2 + c) from (a + b)^2 and (a - b)^2."""
    return (of_sum - of_difference + 2 * floor) / (of_sum + of_difference + 2 * floor)
