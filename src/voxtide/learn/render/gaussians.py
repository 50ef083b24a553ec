"""Anisotropic Gaussians, and how a density grid becomes some."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from voxtide.core.grid import GridSpec

REACH = 3.0
"""The standard deviations at which a Gaussian ends."""
_SOLID, _BURIED = 2.3, 0.1  # optical depths: of a voxel that stops 90%, and a hidden one's rank


class Gaussians(NamedTuple):
    """A batch of B scenes of G Gaussians each, in the grid's frame."""

    means_m: Tensor
    """(B, G, 3)"""
    scales_m: Tensor
    """(B, G, 3) standard deviations along a Gaussian's own axes."""
    quaternions: Tensor
    """(B, G, 4) w, x, y and z, of any length, that turn those axes into the grid's."""
    opacities: Tensor
    """(B, G) at the centre, from 0 to 1."""
    values: Tensor | None = None
    """(B, G, C) such as class or colour."""


def rotations(quaternions: Tensor) -> Tensor:
    """Return the (3, 3, ...) matrices of (4, ...) quaternions. Zero gives no rotation."""
    w, x, y, z = quaternions * (2 / quaternions.square().sum(0).clamp(min=1e-12)).sqrt()
    xx, yy, zz, xy, xz, yz, wx, wy, wz = (
        x * x,
        y * y,
        z * z,
        x * y,
        x * z,
        y * z,
        w * x,
        w * y,
        w * z,
    )
    first = 1 - yy - zz, xy - wz, xz + wy
    second = xy + wz, 1 - xx - zz, yz - wx
    third = xz - wy, yz + wx, 1 - xx - yy
    return torch.unflatten(torch.stack([*first, *second, *third]), 0, (3, 3))


def gaussians_at_voxels(
    density: Tensor,
    grid: GridSpec,
    values: Tensor | None = None,
    shapes: Tensor | None = None,
    *,
    budget: int = 32_768,
) -> Gaussians:
    """Return a Gaussian for each of the `budget` densest voxels, as opaque as that voxel is.

    `density` is (B, Z, X, Y) per metre, and `values` (B, C, Z, X, Y). `shapes` (B, 10, Z, X, Y) are
    a head's raw offset (up to half a voxel), widths (up to one) and quaternion. Zeros, like None,
    give a ball at the voxel's centre whose standard deviation is half a voxel. Voxels inside a
    solid rank as faint ones, or they would take the budget from its surface.
    """
    index = _chosen(density.detach().float() * grid.voxel_size_m, budget)
    densest = density.flatten(1).gather(1, index)

    def picked(layers: Tensor) -> Tensor:
        return (
            layers.flatten(2).mT.gather(1, index[..., None].expand(-1, -1, layers.shape[1])).float()
        )

    raw = densest.new_zeros((*index.shape, 10)).float() if shapes is None else picked(shapes)
    offsets, widths, w, xyz = torch.split(raw, [3, 3, 1, 3], -1)
    (nx, ny, _), size_m = grid.shape, grid.voxel_size_m
    cells = index // ny % nx, index % ny, index // (nx * ny)
    centres = [(cell + 0.5) * size_m + low for cell, low in zip(cells, grid.lower_m, strict=True)]
    return Gaussians(
        torch.stack(centres, -1) + offsets.tanh() * (size_m / 2),
        widths.sigmoid() * size_m,
        functional.normalize(torch.cat([w + 1, xyz], -1), dim=-1),
        -torch.expm1(densest.float() * -size_m),
        None if values is None else picked(values),
    )


def _chosen(thickness: Tensor, budget: int) -> Tensor:
    """Return the flat indices of the thickest voxels, passing over those with six solid sides."""
    solid = functional.pad(thickness > _SOLID, (1,) * 6, value=True)
    inner = solid[:, 1:-1, 1:-1, 1:-1]
    buried = inner & solid[:, 2:, 1:-1, 1:-1] & solid[:, :-2, 1:-1, 1:-1]
    buried &= solid[:, 1:-1, 2:, 1:-1] & solid[:, 1:-1, :-2, 1:-1]
    buried &= solid[:, 1:-1, 1:-1, 2:] & solid[:, 1:-1, 1:-1, :-2]
    ranks = thickness.masked_fill(buried, _BURIED).flatten(1)
    return ranks.topk(min(budget, ranks.shape[1]), sorted=False).indices
