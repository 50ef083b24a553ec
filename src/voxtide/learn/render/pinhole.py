"""Cameras as (..., 3, 4) matrices that take a point to (u z, v z, z). Pixel centres are whole."""

import torch
from torch import Tensor

from voxtide.core.grid import GridSpec
from voxtide.learn.lifting import pixel_rays


def from_cells(image_from_cell: Tensor, grid: GridSpec) -> Tensor:
    """Return `image_from_grid`, which takes metres, for the network's `image_from_cell`."""
    *axes, shift = image_from_cell.float().unbind(-1)
    axes = [axis / grid.voxel_size_m for axis in axes]
    for axis, lower_m in zip(axes, grid.lower_m, strict=True):
        shift = shift - axis * lower_m
    return torch.stack([*axes, shift], -1)


def from_pose(intrinsics: Tensor, camera_from_grid: Tensor) -> Tensor:
    """Return `image_from_grid` for (..., 3, 3) intrinsics and (..., 4, 4) poses."""
    return (intrinsics[..., None] * camera_from_grid[..., None, :3, :]).sum(-2).float()


def downscaled(image_from_grid: Tensor, stride: int) -> Tensor:
    """Return the cameras whose pixels are blocks of `stride` x `stride` of these ones'."""
    pixels, depth = image_from_grid[..., :2, :], image_from_grid[..., 2:, :]
    return torch.cat([(pixels - depth * (stride - 1) / 2) / stride, depth], -2)


def camera_rays(image_from_grid: Tensor, image_size: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """Return (B, N H W, 3) origins and directions, per metre of z-depth, of (B, N) cameras."""
    origins, rays = pixel_rays(image_from_grid.flatten(0, 1).float(), image_size, 1)
    shape = len(image_from_grid), -1, 3
    return origins.expand_as(rays).movedim(1, 3).reshape(shape), rays.movedim(1, 3).reshape(shape)
