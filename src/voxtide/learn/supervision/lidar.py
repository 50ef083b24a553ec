"""LiDAR rays as targets: a ray passes what is before its return, and stops there."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from voxtide.core.grid import GridSpec
from voxtide.learn.data.dataset import Batch
from voxtide.learn.supervision.field import (
    Field,
    Rays,
    located,
    looked_up,
    mean_over,
    passing_cost,
    stopping_cost,
)
from voxtide.learn.supervision.window import Neighbour
from voxtide.runtime.voxels import LOWEST, TOP_STEPS

_MARGIN = 0.5  # voxels before a return, in which a ray says nothing
_CLEAR = -30.0
_WEIGHTS = {"passing": 0.5, "stopping": 0.35, "mapped": 0.15, "top": 0.25}


def lidar_rays(rays_xyz_m: Tensor, grid: GridSpec, grid_from_own: Tensor | None = None) -> Rays:
    """Return (B, R, 2, 3) starts and ends as rays that return at a depth of 1."""
    places_m = rays_xyz_m.float().permute(0, 3, 2, 1)
    if grid_from_own is not None:
        pose = grid_from_own[:, :3, :, None, None]
        places_m = (pose[:, :, :3] * places_m[:, None]).sum(2) + pose[:, :, 3]
    axes = [places_m[:, axis] - lower_m for axis, lower_m in enumerate(grid.lower_m)]
    starts, ends = (torch.stack(axes, 1) / grid.voxel_size_m).unbind(2)
    return Rays(starts, ends - starts)


def lidar_losses(
    field: Field, window: Batch, others: Sequence[Neighbour], grid: GridSpec
) -> tuple[dict[str, Tensor], Tensor, Tensor]:
    """Return the terms, the voxels that were lately seen free, and those that had any target."""
    sweep, codes = (window[name].permute(0, 3, 1, 2) for name in ("sweep", "live_map"))
    rays, counted = _with_neighbours(window["rays_xyz_m"], others, grid)
    ends = rays.origins + rays.directions
    voxels, inside = located(field, ends)
    # What this frame sees through has moved since, and a return outranks a ray that grazes it.
    stops = counted & inside & (looked_up(sweep, voxels) != 1)
    held = (sweep >= LOWEST) | ((codes >= LOWEST) & (sweep != 1))
    passed = Field(torch.where(held, _CLEAR, field.solid), field.top.detach())
    margins = _MARGIN / rays.speed.clamp(min=_MARGIN)
    misses = (field.top - (codes.float() - LOWEST + 0.5) / TOP_STEPS).abs()
    terms = {
        "passing": mean_over(
            passing_cost(passed, rays, torch.ones_like(margins), margins), counted
        ),
        "stopping": mean_over(stopping_cost(field, ends)[0], stops),
        "mapped": mean_over(functional.softplus(-field.solid), held),
        "top": mean_over(misses, codes >= LOWEST),
    }
    returns = torch.zeros_like(held, dtype=torch.float32).flatten(1)
    returns = returns.scatter_add(1, voxels, stops.float()).view(held.shape)
    weighted = {name: _WEIGHTS[name] * term for name, term in terms.items()}
    return weighted, (codes == 1) & ~held, (codes > 0) | held | (returns > 0)


def _with_neighbours(
    rays_xyz_m: Tensor, others: Sequence[Neighbour], grid: GridSpec
) -> tuple[Rays, Tensor]:
    """Return half of a frame's own rays, as many from the others together, and which count."""
    share = rays_xyz_m.shape[1] // 2
    parts = [lidar_rays(_some(rays_xyz_m, share), grid)]
    counted = [parts[0].speed > 0]
    for other in others:
        theirs = _some(rays_xyz_m, share // len(others)).roll(other.shift, 0)
        parts.append(lidar_rays(theirs, grid, other.own_from_other))
        counted.append((parts[-1].speed > 0) & other.is_same_clip[:, None])
    origins, directions = (torch.cat(arrays, 2) for arrays in zip(*parts, strict=True))
    return Rays(origins, directions), torch.cat(counted, 1)


def _some(rays: Tensor, count: int) -> Tensor:
    return rays[:, torch.randint(rays.shape[1], (count,), device=rays.device)]
