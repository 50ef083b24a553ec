"""Between maps and the points in them. Places are (..., 2) in cells, with centres on integers."""

import torch
from torch import Tensor
from torch.nn import functional


def rows_of(maps: Tensor) -> Tensor:
    """Return (B, C, X, Y) maps as (B, X * Y, C)."""
    return maps.flatten(2).transpose(1, 2)


def picked(rows: Tensor, indices: Tensor) -> Tensor:
    """Return the (B, ..., C) rows of (B, M, C) at (B, ...) indices, in float32."""
    batch, count, width = rows.shape
    if batch > 1:
        firsts = torch.arange(batch, device=rows.device) * count
        indices = indices + firsts.reshape(-1, *[1] * (indices.ndim - 1))
    table = rows.reshape(-1, width).float()
    return table.index_select(0, indices.flatten()).reshape(*indices.shape, width)


def sampled(maps: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Return the (B, ..., C) values nearest to (B, ...) places, and zero outside."""
    nx, ny = maps.shape[2:]
    return picked(rows_of(functional.pad(maps, (1, 1, 1, 1))), _ringed(x + 0.5, y + 0.5, nx, ny))


def splat(x: Tensor, y: Tensor, weights: Tensor, shape: tuple[int, int]) -> Tensor:
    """Return (B, M, X, Y) maps, in which (B, M, N) points are shared among their four cells."""
    nx, ny = shape
    x, y = x.clamp(-1, nx), y.clamp(-1, ny)
    first = _ringed(x, y, nx + 1, ny + 1)
    cells = torch.cat([first + step for step in (0, 1, ny + 3, ny + 4)], 2)
    high, right = (x - x.floor()) * weights, y - y.floor()
    shares = [row * column for row in (weights - high, high) for column in (1 - right, right)]
    sums = x.new_zeros(*x.shape[:2], (nx + 3) * (ny + 3)).scatter_add(
        2, cells, torch.cat(shares, 2)
    )
    return sums.reshape(*x.shape[:2], nx + 3, ny + 3)[:, :, 1:-2, 1:-2]


def binned(x: Tensor, y: Tensor, values: Tensor, shape: tuple[int, int]) -> Tensor:
    """Return (B, M, C, X, Y) sums of (B, M, C, N) values, in the cells nearest (B, M, N) places."""
    nx, ny = shape
    cells = _ringed(x + 0.5, y + 0.5, nx, ny)[:, :, None].expand_as(values)
    sums = values.new_zeros(*values.shape[:3], (nx + 2) * (ny + 2)).scatter_add(3, cells, values)
    return sums.reshape(*values.shape[:3], nx + 2, ny + 2)[..., 1:-1, 1:-1]


def _ringed(x: Tensor, y: Tensor, nx: int, ny: int) -> Tensor:
    """Return flat indices, rounding down, in a map with a ring that takes all that is outside."""
    cells = (x.floor().clamp(-1, nx) + 1) * (ny + 2) + y.floor().clamp(-1, ny) + 1
    return cells.long().clamp(0, (nx + 2) * (ny + 2) - 1)  # a NaN must not index out of bounds
