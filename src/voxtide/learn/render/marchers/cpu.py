"""Marching by a Numba kernel."""

import torch
from torch import Tensor

from voxtide.kernels.render import marching
from voxtide.kernels.threads import default_threads


def threads() -> int:
    """Return how many threads both PyTorch and the kernels may use."""
    return min(torch.get_num_threads(), default_threads())


def march(density: Tensor, values: Tensor, rays: Tensor, samples: int, stop: float) -> Tensor:
    field, table = (density.numpy(force=True), values.numpy(force=True)), rays.numpy()
    return torch.from_numpy(marching.march(*field, table, stop, threads()))


def march_back(
    density: Tensor,
    values: Tensor,
    rays: Tensor,
    samples: int,
    stop: float,
    out: Tensor,
    slopes: Tensor,
) -> tuple[Tensor, Tensor]:
    field, table = (density.numpy(force=True), values.numpy(force=True)), rays.numpy()
    first, second = marching.march_back(*field, table, stop, slopes.numpy(force=True), threads())
    return torch.from_numpy(first), torch.from_numpy(second)
