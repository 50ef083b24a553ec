"""Between pictures and voxels. No matrix product is used, as mixed precision would round it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

_NEAREST_M = 0.1
_PROBES = 4  # heights at which a column's cameras are compared
_OFF_ATLAS = -3.0
GEOMETRY = 3
"""Channels that `Lifter` adds to the features: surface, in front of it, and in view."""
Points = tuple[Tensor, Tensor, Tensor]
"""x, y and z in cells. Each broadcasts to (B, 1, 1, P, X, Y): P points in each of X by Y groups."""


class Sight(NamedTuple):
    """Points as the V cameras chosen for their group see them. Each broadcasts to (B, V, P, X, Y).

    `u` and `v` run from -1 to 1 across a picture, and `matrices`, (B, V, 3, 4, 1, X, Y), give them.
    """

    camera: Tensor
    u: Tensor
    v: Tensor
    depth_m: Tensor
    in_view: Tensor
    matrices: Tensor


def pixel_rays(
    image_from_cell: Tensor, image_size: tuple[int, int], stride: int
) -> tuple[Tensor, Tensor]:
    """Return where (N, 3, 4) cameras are, and their rays through each block of `stride` pixels.

    Origins are (N, 3, 1, 1) cells, and rays (N, 3, h, w) cells per metre of depth.
    """
    rows = image_from_cell[..., :3]
    first, second = rows.roll(-1, 1), rows.roll(1, 1)
    cofactors = first.roll(-1, 2) * second.roll(1, 2) - first.roll(1, 2) * second.roll(-1, 2)
    determinant = (rows[:, :1] * cofactors[:, :1]).sum(2, keepdim=True)
    inverse = cofactors / (determinant + (determinant == 0))  # transposed; linalg.inv won't export
    origins = -(inverse * image_from_cell[..., 3:]).sum(1)
    v, u = (
        torch.arange(pixels // stride, device=rows.device).float() * stride + (stride - 1) / 2
        for pixels in image_size
    )
    per_column, per_row, base = inverse[..., None, None].unbind(1)
    return origins[..., None, None], per_column * u + base + per_row * v[:, None]


def look_up(
    image_from_cell: Tensor, image_size: tuple[int, int], points: Points, probes: Points, views: int
) -> Sight:
    """Project each group's `points` into the 1 or 2 cameras that see most of its `probes`."""
    across, down, ahead = image_from_cell.float().unbind(2)
    height, width = image_size
    across = across * (2 / width) + ahead * (1 / width - 1)
    down = down * (2 / height) + ahead * (1 / height - 1)
    matrices = torch.stack([across, down, ahead], 2)
    u, _, depth_m, in_view = _project(matrices[..., None, None, None], probes)
    centrality = (depth_m > _NEAREST_M) / (u.shape[2] + u.abs())  # sums to less than one probe
    merit = (in_view + centrality).sum(2)
    camera = merit.argmax(1, keepdim=True)
    if views == 2:  # a lone camera's runner-up is a missing one
        matrices = torch.cat([matrices, torch.zeros_like(matrices[:, :1])], 1)
        merit = torch.cat([merit, torch.full_like(merit[:, :1], -1.0)], 1)
        camera = torch.cat([camera, merit.scatter(1, camera, -2.0).argmax(1, keepdim=True)], 1)
    index = camera.flatten(1)[:, None].expand(-1, 12, -1)
    chosen = matrices.flatten(2).transpose(1, 2).gather(2, index)
    chosen = chosen.view(-1, 3, 4, views, 1, *camera.shape[2:]).permute(0, 3, 1, 2, 4, 5, 6)
    return Sight(camera[:, :, None], *_project(chosen, points), chosen)


def _project(matrices: Tensor, points: Points) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    (per_x, per_y, per_z, base), (x, y, z) = matrices.unbind(3), points
    u, v, depth_m = (per_x * x + base + per_y * y + per_z * z).unbind(2)
    in_view = torch.maximum(u.abs(), v.abs()).clamp(min=_NEAREST_M) < depth_m
    depth_m = depth_m.clamp(min=_NEAREST_M)
    return u / depth_m, v / depth_m, depth_m, in_view


def onto_atlas(
    u: Tensor, v: Tensor, camera: Tensor, in_view: Tensor, shape: tuple[int, int, int]
) -> tuple[Tensor, Tensor]:
    """Return places in (N, h, w) pictures that are stacked into one, each kept within its own."""
    cameras, height, width = shape
    u = torch.where(in_view, u.clamp(1 / width - 1, 1 - 1 / width), _OFF_ATLAS)
    return u, (v.clamp(1 / height - 1, 1 - 1 / height) + (2 * camera + 1 - cameras)) / cameras


def surface_at(
    log_depth: Tensor, spread: Tensor, depth_m: Tensor, half_voxel_m: float
) -> tuple[Tensor, Tensor]:
    """Return how near points at `depth_m` are to a pixel's surface, and the chance of being before
    it. The first is a logistic density scaled to peak at 1, so that unsure depths do not fade."""
    in_front = torch.sigmoid((log_depth - depth_m.log()) / (spread + half_voxel_m / depth_m))
    return 4 * in_front * (1 - in_front), in_front


class Pillars(nn.Module):
    """`heights` points up each column of a grid, and where cameras see them."""

    x: Tensor
    y: Tensor
    z: Tensor
    probes: Tensor

    def __init__(
        self, shape: tuple[int, int, int], image_size: tuple[int, int], heights: int, views: int
    ) -> None:
        super().__init__()
        self.image_size, self.views = image_size, views
        x, y, z, probes = (torch.arange(n) + 0.5 for n in (*shape[:2], heights, _PROBES))
        z, probes = (steps[:, None, None] * (shape[2] / len(steps)) for steps in (z, probes))
        for name, value in {"x": x[:, None], "y": y, "z": z, "probes": probes}.items():
            self.register_buffer(name, value.contiguous(), persistent=False)

    def forward(self, image_from_cell: Tensor) -> Sight:
        points, probes = (self.x, self.y, self.z), (self.x, self.y, self.probes)
        return look_up(image_from_cell, self.image_size, points, probes, self.views)


class Lifter(nn.Module):
    """Each voxel looks itself up in the camera that has the best view of its column."""

    features = 8
    """How many the encoder gives it for each pixel."""

    def __init__(
        self, shape: tuple[int, int, int], voxel_size_m: float, image_size: tuple[int, int]
    ) -> None:
        super().__init__()
        self.half_voxel_m, self.channels = voxel_size_m / 2, (self.features + GEOMETRY) * shape[2]
        self.pillars = Pillars(shape, image_size, shape[2], views=1)

    def forward(self, features: Tensor, depth: Tensor, image_from_cell: Tensor) -> Tensor:
        """Return (B, F + 3, Z, X, Y): features weighted by the surface, and then `GEOMETRY`.

        `features` are (B, N, F, h, w), and `depth` (B, N, 2, h, w): the log of metres, and that
        log's spread.
        """
        _, cameras, channels, height, width = features.shape
        camera, u, v, depth_m, in_view, _ = self.pillars(image_from_cell)
        places = torch.stack(onto_atlas(u, v, camera, in_view, (cameras, height, width)), -1)
        atlas = torch.cat([depth, features.float()], 2).transpose(1, 2).flatten(2, 3)
        found = functional.grid_sample(atlas, places.flatten(1, 3), align_corners=False)
        found = torch.unflatten(found, 2, u.shape[2:4])
        log_depth, spread, seen = torch.split(found, [1, 1, channels], 1)
        surface, in_front = surface_at(log_depth, spread, depth_m, self.half_voxel_m)
        surface = surface * in_view
        parts = seen * surface, surface, in_front * in_view, in_view
        return torch.cat([part.to(features.dtype) for part in parts], 1)
