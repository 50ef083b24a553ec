"""A training target from labelled points."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from voxtide.core.arrays import F64, I64, Array, as_packed, as_points
from voxtide.core.errors import VoxtideError
from voxtide.learn.data.examples import IGNORE

_Points = TypeVar("_Points", Tensor, Array)


def voxelize_points(
    points: _Points,
    labels: Tensor | ArrayLike,
    extent: Sequence[float],
    shape: Sequence[int],
    origin: Tensor | ArrayLike | None = None,
) -> _Points:
    """Return each cell's majority class as (Z, X, Y) int64: a tensor if `points` is one.

    An empty cell is 255, unobserved, unless a ray from `origin` crossed it: then it is 0, free.

    Parameters
    ----------
    points
        (N, 3) metres. Those outside the grid still cast rays; those not finite are dropped.
    labels
        (N,) classes. A tie goes to the lowest. 255 has no vote, but keeps its cell from being free.
    extent
        The grid's outer edges: (x_min, x_max, y_min, y_max, z_min, z_max). Cells are half-open.
    shape
        (Z, X, Y) cells.
    origin
        (3,) where the sensor was, or (N, 3) for each point.
    """
    size, lower_m, span_m = _grid(extent, shape)
    ends = (as_points(_on_host(points), "points") - lower_m) * size / span_m
    classes = _classes(_on_host(labels), len(ends))
    target = np.full(size, IGNORE, np.int64)
    if origin is not None:
        target[_crossed((_origins(origin, len(ends)) - lower_m) * size / span_m, ends, size)] = 0
    inside = ((ends >= 0) & (ends < size)).all(1)
    cells = np.ravel_multi_index(tuple(ends[inside].astype(np.int64).T), target.shape)
    target.flat[cells] = IGNORE
    voted, winners = _majority(cells, classes[inside])
    target.flat[voted] = winners
    layers = np.ascontiguousarray(target.transpose(2, 0, 1))
    if isinstance(points, Tensor):
        return torch.from_numpy(layers).to(points.device)
    return layers


def _on_host(values: Tensor | ArrayLike) -> Array:
    return np.asarray(values.detach().cpu().double() if isinstance(values, Tensor) else values)


def _grid(extent: Sequence[float], shape: Sequence[int]) -> tuple[I64, F64, F64]:
    """Return the cells, the lower corner and the lengths, each by x, y and z."""
    edges_m = np.asarray(extent, np.float64)
    if edges_m.shape != (6,) or not all(0 < span < np.inf for span in np.diff(edges_m)[::2]):
        raise VoxtideError(
            f"The extent {extent} is no box. Give (x_min, x_max, y_min, y_max, z_min, z_max)."
        )
    if len(shape) != 3 or min(shape) < 1:
        raise VoxtideError(f"The shape {shape} is no grid. Give the cells along (Z, X, Y).")
    return np.array([shape[1], shape[2], shape[0]]), edges_m[::2], np.diff(edges_m)[::2]


def _classes(labels: Array, count: int) -> I64:
    if labels.shape != (count,) or not ((labels >= 0) & (labels <= IGNORE)).all():
        raise VoxtideError(f"Give {count} labels, one for each point, from 0 to {IGNORE}.")
    return labels.astype(np.int64)


def _origins(origin: Tensor | ArrayLike, count: int) -> F64:
    origins = _on_host(origin).astype(np.float64)
    if origins.shape not in {(3,), (1, 3), (count, 3)} or not np.isfinite(origins).all():
        raise VoxtideError("Give the origin as a finite x, y and z, once or for each point.")
    return np.broadcast_to(origins, (count, 3))


def _crossed(origins: F64, ends: F64, size: I64) -> Array:
    from voxtide.kernels.segments.crossed import mark_crossed  # Numba is slow to load

    crossed, finite = np.zeros(size, np.bool_), np.isfinite(ends).all(1)
    mark_crossed(crossed, *(as_packed(rows[finite], np.float64) for rows in (origins, ends)))
    return crossed


def _majority(cells: I64, classes: I64) -> tuple[I64, I64]:
    """Return the cells that have votes, and their winners."""
    ballots, votes = np.unique((cells * IGNORE + classes)[classes != IGNORE], return_counts=True)
    voted, named = np.divmod(ballots, IGNORE)
    order = np.lexsort((-votes, voted))
    best = order[np.diff(voted, prepend=-1) != 0]
    return voted[best], named[best]
