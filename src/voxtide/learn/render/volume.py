"""Volume rendering of a batch of density grids along any rays."""

import math

import torch
from torch import Tensor

from voxtide.core.errors import VoxtideError
from voxtide.core.grid import GridSpec
from voxtide.learn.render.compositing import Rendered
from voxtide.learn.render.marching import march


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
    step_m = grid.voxel_size_m if step_m is None else step_m
    if not step_m > 0 or (max_samples is not None and max_samples < 1):
        raise VoxtideError(f"step_m is {step_m} and max_samples {max_samples}. Give more than 0.")
    values = density[:, None][:, :0] if values is None else values
    _check_shapes(density, values, grid, origins_m, directions)
    samples = math.ceil(math.sqrt(sum(n * n for n in grid.shape)) * grid.voxel_size_m / step_m)
    samples = min(samples, max_samples or samples)
    with torch.no_grad():
        rays = _ray_table(grid, origins_m.float(), directions.float(), near, far, step_m, samples)
    field = density.float().contiguous(), values.movedim(1, -1).contiguous().float()
    out = march(*field, rays, samples, float(stop_below))
    return Rendered(out[..., 1], out[..., 0], out[..., 2:])


def _check_shapes(
    density: Tensor, values: Tensor, grid: GridSpec, origins_m: Tensor, directions: Tensor
) -> None:
    nx, ny, nz = grid.shape
    if density.shape[1:] != (nz, nx, ny) or values.shape[:1] + values.shape[2:] != density.shape:
        raise VoxtideError(
            f"density has shape {tuple(density.shape)} and values {tuple(values.shape)}. "
            f"For this grid, give (B, {nz}, {nx}, {ny}) and (B, C, {nz}, {nx}, {ny})."
        )
    rays = len(density), *directions.shape[1:2], 3
    if directions.shape != rays or origins_m.shape not in (rays, (len(density), 1, 3)):
        raise VoxtideError(
            f"origins_m has shape {tuple(origins_m.shape)} and directions "
            f"{tuple(directions.shape)}. Give ({len(density)}, R, 3) for both."
        )


def _ray_table(
    grid: GridSpec,
    origins_m: Tensor,
    directions: Tensor,
    near: Tensor | float,
    far: Tensor | float,
    step_m: float,
    samples: int,
) -> Tensor:
    """Return the rays as `march` takes them."""
    size_m = grid.voxel_size_m
    starts = [
        (at - low) / size_m for at, low in zip(origins_m.unbind(2), grid.lower_m, strict=True)
    ]
    moves = [along / size_m for along in directions.unbind(2)]
    first, last = torch.zeros_like(moves[0]) + near, torch.zeros_like(moves[0]) + far
    for start, move, cells in zip(starts, moves, grid.shape, strict=True):
        rate = 1 / (move + 1e-30)  # a ray along a face is inside the cells above it
        low, high = -start * rate, (cells - start) * rate
        first, last = first.maximum(low.minimum(high)), last.minimum(low.maximum(high))
    length_m = (last - first) * (moves[0] ** 2 + moves[1] ** 2 + moves[2] ** 2).sqrt() * size_m
    count = (length_m / step_m - 1e-3).ceil().clamp(1, samples)
    stride = (last - first) / count
    depth = first + stride / 2
    places = [start + depth * move - 0.5 for start, move in zip(starts, moves, strict=True)]
    table = [*places, *(stride * move for move in moves), depth, stride, length_m / count, count]
    is_usable = (length_m > 0) & (length_m + places[0] + places[1] + places[2]).isfinite()
    return torch.stack([torch.where(is_usable, column, 0).float() for column in table], -1)
