"""What each camera's blocks of pixels see of the field, by either renderer."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from voxtide.core.grid import GridSpec
from voxtide.learn.lifting import pixel_rays
from voxtide.learn.outputs import Outputs
from voxtide.learn.render.gaussians import gaussians_at_voxels
from voxtide.learn.render.pinhole import downscaled, from_cells
from voxtide.learn.render.splatting import splat
from voxtide.learn.supervision.field import Field, Rays, looked_up, march
from voxtide.runtime.cameras import STRIDE

_HALF = 0.693  # the optical depth that stops half of the light
_FAINT = 1e-3
_SPLATTED = 0.25  # of the voxels: the densest
_NEAREST_M = 0.1


class Rig(NamedTuple):
    """B frames' N cameras."""

    image_from_cell: Tensor
    size: tuple[int, int]

    @property
    def shape(self) -> tuple[int, ...]:
        """(B, N, h, w) blocks."""
        return (*self.image_from_cell.shape[:2], self.size[0] // STRIDE, self.size[1] // STRIDE)

    def rays(self, across: Tensor | None = None, down: Tensor | None = None) -> Rays:
        """Return rays for each metre of depth, through blocks' centres or so many blocks off."""
        origins, rays = pixel_rays(self.image_from_cell.flatten(0, 1).float(), self.size, STRIDE)
        if across is not None and down is not None:
            corner = rays[..., :1, :1]
            rays = (
                rays
                + (rays[..., :1, 1:2] - corner) * across.flatten(0, 1)[:, None]
                + (rays[..., 1:2, :1] - corner) * down.flatten(0, 1)[:, None]
            )
        parts = (
            torch.unflatten(part, 0, self.shape[:2]) for part in (origins.expand_as(rays), rays)
        )
        return Rays(*(part.transpose(1, 2).flatten(2) for part in parts))


class View(NamedTuple):
    """Each is (B, N, h, w)."""

    depth_m: Tensor
    """The weighted sum, which is 0 where nothing is met."""
    optical_depth: Tensor
    surface_m: Tensor
    """Where half of the light is stopped, or else infinity."""
    class_cost: Tensor | None
    """The weighted mean of minus the log of the wanted class's probability."""

    @property
    def opacity(self) -> Tensor:
        return -torch.expm1(-self.optical_depth)


def volume_view(field: Field, outputs: Outputs, rig: Rig, classes: Tensor | None) -> View:
    """Render along each block's ray. `classes` index the named logits."""
    samples = march(field, rig.rays())
    seen, cost = samples.rendered(), None
    is_past = samples.thickness.detach().cumsum(2) > _HALF
    surface_m = torch.where(is_past, samples.depths, torch.inf).amin(2)
    if classes is not None:
        voxels = samples.voxels + classes.flatten(1)[..., None] * field.solid[0].numel()
        weights, costs = samples.weights.detach(), looked_up(_class_costs(outputs), voxels)
        cost = ((weights * costs).sum(2) / (weights.sum(2) + _FAINT)).view(rig.shape)
    depth_m, optical_depth = seen.depth.view(rig.shape), seen.optical_depth.view(rig.shape)
    return View(depth_m, optical_depth, surface_m.view(rig.shape), cost)


def splatted_view(
    field: Field, outputs: Outputs, rig: Rig, classes: Tensor | None, grid: GridSpec
) -> View:
    """Splat a Gaussian for each of the densest voxels, in the network's shapes if it gives any."""
    density = functional.softplus(field.solid) / grid.voxel_size_m
    values = None if classes is None else _class_costs(outputs)
    budget = int(_SPLATTED * density[0].numel())
    gaussians = gaussians_at_voxels(density, grid, values, outputs.gaussians, budget=budget)
    cameras = downscaled(from_cells(rig.image_from_cell, grid), STRIDE)
    seen, cost = splat(gaussians, cameras, (rig.shape[2], rig.shape[3])), None
    mean_m = (seen.depth / (seen.opacity + _FAINT)).detach()
    surface_m = torch.where(seen.optical_depth > _HALF, mean_m, torch.inf)
    if classes is not None:
        cost = seen.values.gather(4, classes[..., None])[..., 0] / (seen.opacity + _FAINT)
    return View(seen.depth, seen.optical_depth, surface_m, cost)


@torch.no_grad()
def in_sight(rig: Rig, limits_m: Tensor, grid: GridSpec) -> Tensor:
    """Return the (B, L, Z, X, Y) voxels whose centres some camera has before each of its
    blocks' (B, L, N, h, w) depths."""
    device, (height, width) = limits_m.device, rig.size
    x, y, z = (torch.arange(cells, device=device) + 0.5 for cells in grid.shape)
    per_x, per_y, per_z, base = rig.image_from_cell.float()[..., None, None, None].unbind(3)
    u, v, depth_m = (per_x * x[:, None] + base + per_y * y + per_z * z[:, None, None]).unbind(2)
    is_ahead, depth_m = depth_m > _NEAREST_M, depth_m.clamp(min=_NEAREST_M)
    u, v = u / depth_m + 0.5, v / depth_m + 0.5
    in_view = is_ahead & (u >= 0) & (u < width) & (v >= 0) & (v < height)
    blocks = (v.clamp(0, height - 1) / STRIDE).int() * (width // STRIDE)
    blocks = (blocks + (u.clamp(0, width - 1) / STRIDE).int()).long().flatten(2)
    found = limits_m.flatten(3).gather(3, blocks[:, None].expand(-1, limits_m.shape[1], -1, -1))
    is_before = found > torch.where(in_view, depth_m, torch.inf).flatten(2)[:, None]
    return is_before.any(2).view(len(found), -1, *u.shape[2:])


def _class_costs(outputs: Outputs) -> Tensor:
    return -outputs.logits[:, 1:].float().log_softmax(1)
