"""Volume rendering of a batch of density grids along any rays."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from voxtide.core.grid import GridSpec
from voxtide.learn.render.compositing import Rendered, transmittance


def render_volume(
    density: Tensor,
    grid: GridSpec,
    origins_m: Tensor,
    directions: Tensor,
    values: Tensor | None = None,
    *,
    near: Tensor | float = 0.0,
    far: Tensor | float = math.inf,
    step_m: float | None = None,
    max_samples: int | None = None,
    stop_below: float = 0.0,
) -> Rendered:
    """Return (B, R) depth and optical depth and (B, R, C) values, in float32.

    `density` (B, Z, X, Y), per metre, and `values` (B, C, Z, X, Y) are trilinear between voxel
    centres, and get gradients; rays get none. A ray is `origins_m + depth * directions`, both
    (B, R, 3) in the grid's frame: unit directions give ranges, and a camera's give z-depths.
    The part inside the grid and between the depths `near` and `far` (numbers, or (B, R)) is cut
    into equal steps of at most `step_m` (a voxel), but no more than `max_samples` of them.
    A ray that is NaN, has no direction or has no such part gives zeros. A ray stops once its
    transmittance is under `stop_below`, which saves time but caps its optical depth.
    """
    step_m = step_m or grid.voxel_size_m
    size = grid.voxel_size_m
    samples = min(math.ceil(math.hypot(*grid.shape) * size / step_m), max_samples or 1 << 30)
    o = torch.stack([origins_m[..., i].float() - grid.lower_m[i] for i in range(3)], -1) / size
    d = directions.float() / size
    top = torch.stack([torch.full_like(o[..., 0], n) for n in grid.shape], -1)
    safe = torch.where(d == 0, 1e-20, d)
    a, b = -o / safe, (top - o) / safe
    first = torch.minimum(a, b).amax(-1).clamp(min=near)
    last = torch.maximum(a, b).amin(-1).clamp(max=far)
    speed = d.norm(dim=-1) * size
    ok = (last > first) & (speed > 0)
    count = torch.where(ok, ((last - first) * speed / step_m).ceil().clamp(1, samples), 0)
    step = torch.where(ok, (last - first) / count, 0)
    index = torch.arange(samples, device=o.device)
    depths = torch.where(ok, first, 0)[..., None] + (index + 0.5) * step[..., None]
    at = (
        (o[:, :, None] + depths[..., None] * d[:, :, None]) / top[:, :, None] * 2 - 1
    ).nan_to_num()
    at = torch.stack([at[..., 1], at[..., 0], at[..., 2]], -1)[:, None]
    field = density[:, None] if values is None else torch.cat([density[:, None], values], 1)
    found = functional.grid_sample(field.float(), at, padding_mode="border", align_corners=False)
    found = found[:, :, 0]
    thickness = found[:, 0] * (step * speed).nan_to_num()[..., None] * (index < count[..., None])
    light = transmittance(thickness)
    thickness = thickness * (light >= stop_below)
    weights = light * -torch.expm1(-thickness)
    mixed = (found[:, 1:] * weights[:, None]).sum(-1).transpose(1, 2)
    return Rendered((weights * depths).sum(-1), thickness.sum(-1), mixed)
