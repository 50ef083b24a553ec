"""Marching as one operator, which `torch.compile` leaves whole and which saves no samples."""

import os
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import torch
from torch import Tensor


def plain_only() -> bool:
    """Return whether the user has switched the Numba and Triton kernels off."""
    return os.environ.get("VOXTIDE_RENDER_KERNELS") == "0"


def _marcher(device: torch.device) -> ModuleType:
    name = "chunks"
    if device.type == "cpu" and not plain_only():
        name = "cpu"
    elif device.type == "cuda" and not plain_only() and find_spec("triton"):
        name = "gpu"
    return import_module(f"voxtide.learn.render.marchers.{name}")


@torch.library.custom_op("voxtide::march", mutates_args=())
def march(density: Tensor, values: Tensor, rays: Tensor, samples: int, stop: float) -> Tensor:
    """Return the (B, R, 2 + C) optical depth, depth and values of float32 grids.

    `density` is (B, Z, X, Y) and `values` (B, Z, X, Y, C). `rays` (B, R, 10) are the first sample's
    x, y and z in cells from the first voxel's centre; their strides; the first depth; its stride;
    the step in metres; and the number of samples, which is at most `samples`.
    """
    given = (each.contiguous() for each in (density, values, rays))
    out: Tensor = _marcher(rays.device).march(*given, samples, stop)
    return out


@torch.library.custom_op("voxtide::march_back", mutates_args=())
def _march_back(
    density: Tensor,
    values: Tensor,
    rays: Tensor,
    out: Tensor,
    slopes: Tensor,
    samples: int,
    stop: float,
) -> tuple[Tensor, Tensor]:
    *given, out, slopes = (each.contiguous() for each in (density, values, rays, out, slopes))
    to_density, to_values = _marcher(rays.device).march_back(*given, samples, stop, out, slopes)
    return to_density, to_values


@march.register_fake
def _shape(density: Tensor, values: Tensor, rays: Tensor, samples: int, stop: float) -> Tensor:
    return rays.new_empty(*rays.shape[:2], 2 + values.shape[-1])


@_march_back.register_fake
def _shapes(density: Tensor, values: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    return density.new_empty(density.shape), values.new_empty(values.shape)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:3], output)
    ctx.settings = inputs[3:]


def _backward(ctx: Any, slopes: Tensor) -> tuple[Tensor | None, ...]:
    return *_march_back(*ctx.saved_tensors, slopes, *ctx.settings), None, None, None


march.register_autograd(_backward, setup_context=_save)
