"""States on another lattice, with no obstacle lost and no free space invented."""

import numpy as np

from voxtide.core.arrays import F64, I64, U8
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy, State
from voxtide.core.poses import invert, transform

_RANK = np.array([1, 0, 2], np.uint8)
"""Orders the states as free < unobserved < occupied, and back again."""
_TOUCH = 1e-4  # cells; a thinner overlap is rounding


def covering_grid(grid: GridSpec, target_from_grid: F64) -> GridSpec:
    """Return the target frame's grid around `grid`, with faces on multiples of the voxel size."""
    cells = transform(target_from_grid, grid.corners_m) / grid.voxel_size_m
    low, high = np.floor(cells.min(axis=0) + _TOUCH), np.ceil(cells.max(axis=0) - _TOUCH)
    return GridSpec(tuple(low * grid.voxel_size_m), grid.voxel_size_m, tuple(high - low))


def resample(occupancy: Occupancy, target_from_grid: F64) -> tuple[GridSpec, U8]:
    """Return the covering grid in the target frame, and its states."""
    source, target = occupancy.grid, covering_grid(occupancy.grid, target_from_grid)
    target.require_memory()
    source_from_target = invert(target_from_grid)
    corner_m = transform(source_from_target, np.array([target.lower_m]))[0]
    source_from_target[:3, 3] = (corner_m - source.lower_m) / source.voxel_size_m
    return target, worst_states(occupancy.state, source_from_target, target.shape)


def worst_states(state: U8, source_from_target: F64, shape: tuple[int, ...]) -> U8:
    """Return the worst state under each target cell's bounding box. The map is affine, in cells.

    Along each axis a box spans n or n + 1 source cells. The worst of each of those eight sizes
    of box is worked out for every corner beforehand, so a target cell takes one look-up.
    """
    linear = source_from_target[:3, :3]
    widths = np.abs(linear).sum(axis=1) - 2 * _TOUCH
    spans = np.ceil(widths).astype(int)
    worst = _worst_in_boxes(state, spans)
    starts = source_from_target[:3, 3] + np.minimum(linear, 0).sum(axis=1) + _TOUCH + spans + 1
    y, z = np.indices(shape[1:])
    slab = starts[:, None, None] + linear[:, 1, None, None] * y + linear[:, 2, None, None] * z
    ranks = np.empty(shape, np.uint8)
    for x in range(shape[0]):
        low = slab + (linear[:, 0] * x)[:, None, None]
        first = np.floor(low)
        longer = low - first > (spans - widths)[:, None, None]
        index = (*longer.view(np.uint8), *first.astype(np.intp))
        ranks[x] = worst.take(np.ravel_multi_index(index, worst.shape, mode="clip"))
    return np.asarray(_RANK[ranks])


def _worst_in_boxes(state: U8, spans: I64) -> U8:
    """Return (2, 2, 2, X', Y', Z') ranks of short or long boxes, on a grid padded by span + 1."""
    padding = [(n + 1, n + 1) for n in spans]
    worst = _RANK[np.pad(state, padding, constant_values=State.UNOBSERVED)]
    for axis in (-1, -2, -3):
        short = worst
        for step in range(1, spans[axis]):
            short = np.maximum(short, np.roll(worst, -step, axis))
        worst = np.stack([short, np.maximum(short, np.roll(worst, -spans[axis], axis))])
    return np.asarray(worst)
