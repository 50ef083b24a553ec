"""Marching in plain PyTorch, on any device, a bounded number of samples at a time."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from voxtide.learn.render.compositing import transmittance

_NUMBERS = {"cpu": 1 << 20, "cuda": 1 << 27}  # read or placed at once
_TRILINEAR, _BORDER = 0, 1


def march(density: Tensor, values: Tensor, rays: Tensor, samples: int, stop: float) -> Tensor:
    field = _field(density, values)
    out = rays.new_empty(*rays.shape[:2], 1 + field.shape[1])
    for grids, some in _chunks(field, rays, samples):
        _, found, thickness, _, weights = _walk(field[grids], rays[grids, some], samples, stop)
        out[grids, some, 0] = thickness.sum(-1)
        out[grids, some, 1:] = (found * weights[:, None]).sum(-1).mT
    return out


def march_back(
    density: Tensor,
    values: Tensor,
    rays: Tensor,
    samples: int,
    stop: float,
    out: Tensor,
    slopes: Tensor,
) -> tuple[Tensor, Tensor]:
    field = _field(density, values)
    total = torch.zeros_like(field)
    for grids, some in _chunks(field, rays, samples):
        places, found, thickness, steps, weights = _walk(
            field[grids], rays[grids, some], samples, stop
        )
        given = slopes[grids, some].mT[..., None]
        in_weight = (found * given[:, 1:]).sum(1)
        behind = (weights * in_weight).flip(-1).cumsum(-1).flip(-1)
        torch.mul(weights[:, None], given[:, 1:], out=found)
        # The light after a sample is the light before it less its weight, which `behind` includes.
        found[:, 0] = (given[:, 0] + transmittance(thickness) * in_weight - behind) * steps
        total[grids] += torch.ops.aten.grid_sampler_3d_backward(
            found[:, :, None], field[grids], places, _TRILINEAR, _BORDER, True, [True, False]
        )[0]
    return total[:, 0].contiguous(), values.new_empty(values.shape).copy_(
        total[:, 1:].movedim(1, -1)
    )


def _field(density: Tensor, values: Tensor) -> Tensor:
    return torch.cat([density[:, None], values.movedim(-1, 1)], 1)


def _chunks(field: Tensor, rays: Tensor, samples: int) -> Iterator[tuple[slice, slice]]:
    """Yield some grids, and some of their rays."""
    numbers = _NUMBERS.get(field.device.type, _NUMBERS["cuda"] // 8)
    at_once = max(numbers // (samples * (field.shape[1] + 3)), 1)
    grids = max(at_once // max(rays.shape[1], 1), 1)
    for grid in range(0, len(rays), grids):
        for ray in range(0, rays.shape[1], at_once):
            yield slice(grid, grid + grids), slice(ray, ray + at_once)


def _walk(field: Tensor, rays: Tensor, samples: int, stop: float) -> tuple[Tensor, ...]:
    """Return the samples' places; their (B, 1 + C, R, S) depths and values; and their (B, R, S)
    thicknesses, steps (0 where a ray has ended) and weights."""
    index = torch.arange(samples, device=rays.device, dtype=rays.dtype)
    *_, depth, stride, step_m, count = rays[..., None].unbind(2)
    nz, nx, ny = field.shape[2:]
    axes = [rays[..., a:6:3] * (2 / max(n - 1, 1)) for a, n in ((1, ny), (0, nx), (2, nz))]
    start, move = torch.stack(axes, -1)[:, None, :, :, None].unbind(3)
    places = (start - 1).addcmul(move, index[:, None])
    found = functional.grid_sample(field, places, padding_mode="border", align_corners=True)[
        :, :, 0
    ]
    steps = step_m * (index < count)
    if stop > 0:
        steps *= transmittance(found[:, 0] * steps) >= stop
    thickness = found[:, 0] * steps
    found[:, 0] = depth.addcmul(stride, index)
    return places, found, thickness, steps, transmittance(thickness) * -torch.expm1(-thickness)
