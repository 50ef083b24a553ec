"""Marching by a Triton kernel: one warp walks a ray, 32 samples at a time."""

# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call, import-not-found"

import torch
import triton
import triton.language as tl
from torch import Tensor


def march(density: Tensor, values: Tensor, rays: Tensor, samples: int, stop: float) -> Tensor:
    out = rays.new_empty(*rays.shape[:2], 2 + values.shape[-1])
    _launch(density, values, rays, stop, out, (out, out, out), False)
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
    gradients = torch.zeros_like(density), torch.zeros_like(values)
    _launch(density, values, rays, stop, out, (slopes, *gradients), True)
    return gradients


def _launch(
    density: Tensor, values: Tensor, rays: Tensor, stop: float, out: Tensor,
    backward: tuple[Tensor, Tensor, Tensor], is_backward: bool,
) -> None:  # fmt: skip
    channels = values.shape[-1]
    sizes = *values.shape[1:], triton.next_power_of_2(max(channels, 1))
    if rays.numel():
        with torch.cuda.device_of(rays):
            _walk[(rays.shape[:2].numel(),)](
                density, values, rays, out, *backward, rays.shape[1], stop,
                *sizes, is_backward, num_warps=1,
            )  # fmt: skip


@triton.jit
def _axis(ray, index, cells: tl.constexpr):
    """Return the lower cell, and the share of the higher."""
    at = tl.minimum(tl.maximum(tl.load(ray) + index * tl.load(ray + 3), 0.0), cells - 1.0)
    low = at.to(tl.int32)
    return low, at - low.to(tl.float32)


@triton.jit
def _corner(x, y, z, fx, fy, fz, k, nz: tl.constexpr, nx: tl.constexpr, ny: tl.constexpr):
    """Return the flat index and the share of the kth of eight voxels."""
    i, j, h = k // 2 % 2, k % 2, k // 4
    x, y, z = tl.minimum(x + i, nx - 1), tl.minimum(y + j, ny - 1), tl.minimum(z + h, nz - 1)
    share = tl.where(i == 1, fx, 1 - fx) * tl.where(j == 1, fy, 1 - fy)
    return (z * nx + x) * ny + y, share * tl.where(h == 1, fz, 1 - fz)


@triton.jit(do_not_specialize=["per_grid"])
def _walk(
    density, values, rays, out, slopes, to_density, to_values, per_grid, stop,
    nz: tl.constexpr, nx: tl.constexpr, ny: tl.constexpr, channels: tl.constexpr,
    padded: tl.constexpr, is_backward: tl.constexpr,
):  # fmt: skip
    """Fill a ray's row of `out`; or, given that and its `slopes`, add to the gradients."""
    r = tl.program_id(0).to(tl.int64)
    ray, row, first = rays + r * 10, r * (2 + channels), r // per_grid * (nz * nx * ny)
    step_m, count = tl.load(ray + 8), tl.load(ray + 9).to(tl.int32)
    lane, c = tl.arange(0, 32), tl.arange(0, padded)
    depth, mixed = tl.zeros([32], tl.float32), tl.zeros([padded], tl.float32)
    optical = tl.sum(depth, 0)
    left = optical  # the sum of weight times slope over the samples that are still ahead
    if is_backward:
        in_optical, in_depth = tl.load(slopes + row), tl.load(slopes + row + 1)
        in_values = tl.load(slopes + row + 2 + c, c < channels, 0.0)
        left = tl.sum(in_values * tl.load(out + row + 2 + c, c < channels, 0.0), 0)
        left += in_depth * tl.load(out + row + 1)
    start = count * 0
    while (start < count) & (tl.exp(-optical) >= stop):
        index, live = (start + lane).to(tl.float32), start + lane < count
        x, fx = _axis(ray, index, nx)
        y, fy = _axis(ray + 1, index, ny)
        z, fz = _axis(ray + 2, index, nz)
        thickness = tl.zeros([32], tl.float32)
        for k in range(8):
            cell, share = _corner(x, y, z, fx, fy, fz, k, nz, nx, ny)
            thickness += share * step_m * tl.load(density + first + cell, live, 0.0)
        capped = tl.minimum(thickness, 30.0)  # or the subtraction would lose what lies before
        light = tl.exp(capped - tl.cumsum(capped, 0) - optical)
        live = live & ~(light < stop)
        thickness = tl.where(live, thickness, 0.0)
        series = thickness * (1 - thickness * (0.5 - thickness * (1 / 6 - thickness / 24)))
        weight = light * tl.where(tl.abs(thickness) < 0.05, series, 1 - tl.exp(-thickness))
        depths = tl.load(ray + 6) + index * tl.load(ray + 7)
        lit = live & (light > 1e-6)  # in the dark, `left` is all rounding
        wanted = lit[:, None] & (c < channels)[None, :]
        found = tl.zeros([32, padded], tl.float32)
        if channels > 0:
            for k in range(8):
                cell, share = _corner(x, y, z, fx, fy, fz, k, nz, nx, ny)
                at = cell[:, None] * channels + c[None, :]
                found += share[:, None] * tl.load(values + first * channels + at, wanted, 0.0)
        if is_backward:
            in_weight = in_depth * depths + tl.sum(found * in_values[None, :], 1)
            behind = left - tl.cumsum(weight * in_weight, 0)
            left -= tl.sum(weight * in_weight, 0)
            slope = in_optical + tl.where(lit, (light - weight) * in_weight - behind, 0.0)
            for k in range(8):
                cell, share = _corner(x, y, z, fx, fy, fz, k, nz, nx, ny)
                amount = slope * step_m * share
                tl.atomic_add(
                    to_density + first + cell, amount, live & (amount != 0), sem="relaxed"
                )
                if channels > 0:
                    at = cell[:, None] * channels + c[None, :]
                    amounts = (weight * share)[:, None] * in_values[None, :]
                    tl.atomic_add(
                        to_values + first * channels + at,
                        amounts,
                        wanted & (amounts != 0),
                        sem="relaxed",
                    )
        else:
            depth += weight * depths
            mixed += tl.sum(weight[:, None] * found, 0)
        optical += tl.sum(thickness, 0)
        start += 32
    if not is_backward:
        tl.store(out + row, optical)
        tl.store(out + row + 1, tl.sum(depth, 0))
        tl.store(out + row + 2 + c, mixed, c < channels)
