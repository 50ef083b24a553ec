"""Lists of cells in grids that halve, level by level.

A list is (B, M) flat indices into its level's (X, Y, Z) grid. What belongs to its cells is laid out
as a grid of (M, 1, 1) voxels, so the code for whole grids serves lists too.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from voxtide.learn.outputs import Outputs

Shape = tuple[int, int, int]
CHILDREN = 8


class Level(NamedTuple):
    """The cells of one size that were predicted. `Outputs.fine` holds these, coarsest first."""

    cells: Tensor
    outputs: Outputs
    measured: dict[str, Tensor]
    """The cells' codes in each of the model's voxel inputs."""


def pyramid(finest: Tensor, levels: int, halve: Callable[[Tensor], Tensor]) -> list[Tensor]:
    """Return a (B, X, Y, Z) grid at each level, coarsest first."""
    grids = [finest]
    while len(grids) < levels:
        grids.insert(0, halve(grids[0]))
    return grids


def largest(grid: Tensor) -> Tensor:
    """Return the greatest of each cell's eight children."""
    for axis in (1, 2, 3):
        grid = torch.maximum(*torch.unflatten(grid, axis, (-1, 2)).unbind(axis + 1))
    return grid


def picked(grid: Tensor, cells: Tensor) -> Tensor:
    """Return the (B, M, 1, 1) values of a (B, X, Y, Z) grid in a list's cells."""
    return grid.flatten(1).gather(1, cells)[..., None, None]


def children(cells: Tensor, shape: Shape) -> Tensor:
    """Return the next level's (B, 8 M) list of the children of cells in a grid of `shape`."""
    _, ny, nz = shape
    # From x YZ + y Z + z to 8 x YZ + 4 y Z + 2 z.
    first = 8 * cells - 4 * (cells % (ny * nz)) - 2 * (cells % nz)
    step = torch.arange(2, device=cells.device)
    offsets = (step[:, None, None] * (2 * ny) + step[:, None]) * (2 * nz) + step
    return (first[..., None] + offsets.flatten()).flatten(1)


def centres(cells: Tensor, shape: Shape) -> Tensor:
    """Return the (B, M, 3) middles of a list's cells, in those cells."""
    _, ny, nz = shape
    return torch.stack([cells // (ny * nz), cells // nz % ny, cells % nz], -1).float() + 0.5


def painted(values: list[Tensor], lists: list[Tensor], coarsest: Shape) -> Tensor:
    """Return the finest (B, X, Y, Z) grid, with each voxel's value from the last list that has it.

    The first list is the whole of the coarsest grid.
    """
    grid = values[0].reshape(-1, *coarsest)
    for finer, cells in zip(values[1:], lists[1:], strict=True):
        batch, nx, ny, nz = grid.shape
        columns = torch.stack([grid, grid], -1).view(batch, nx, 1, ny, 1, 2 * nz)
        flat = columns.expand(-1, -1, 2, -1, 2, -1).reshape(batch, -1)
        grid = flat.scatter_(1, cells, finer.flatten(1)).view(batch, 2 * nx, 2 * ny, 2 * nz)
    return grid


def surface_logit(logits: Tensor, shifts: Tensor | float = 0.0) -> Tensor:
    """Return the (B, M) logit that listed cells hold a surface, with (K - 1, 1) class `shifts`."""
    logits = logits.float().flatten(2)
    return (logits[:, 1:] + shifts).logsumexp(1) - logits[:, 0]
