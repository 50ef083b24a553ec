"""The voxels that move, and which of them hold together."""

from itertools import product
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F64, I64, Array, Bool
from voxtide.core.occupancy import Occupancy, State
from voxtide.tracking.motion import STANDING_MPS

_FASTEST_MPS = 1e3  # anything faster is no measurement
_TEAR_MPS = 2.5  # neighbours that differ by more are passing each other
_AROUND = [(x, y, 0) for x, y in product((-1, 0, 1), repeat=2) if x or y]
_BOXES = [(k & 1, side * (k >> 1 & 1), k >> 2) for side in (1, -1) for k in range(8)]


class Bodies(NamedTuple):
    """Moving voxels, and the standing ones that they turn about or spread from."""

    cells: I64
    """(N,) flat indices, in order."""
    flow_mps: F64
    """(N, 3) zero for those that stand."""
    joined: I64
    """(N, 2, 8) as `kernels.advection.carrying.carry` takes it."""


def is_moving(flow_mps: Array) -> Bool:
    """Return which of (N, 2 or 3) velocities are known, and more than noise."""
    speeds_mps = _lengths(flow_mps)
    return (speeds_mps > STANDING_MPS) & (speeds_mps < _FASTEST_MPS)


def flow_at(occupancy: Occupancy, cells: I64) -> F64:
    """Return the (N, 3) velocities at flat indices. An unknown climb is none."""
    flow_mps = np.full((len(cells), 3), np.nan)
    if (layer := occupancy.flow_mps) is not None:
        flow_mps[:, : layer.shape[3]] = layer.reshape(-1, layer.shape[3]).take(cells, axis=0)
    flow_mps[np.isnan(flow_mps[:, 2]), 2] = 0
    return flow_mps


def find_bodies(occupancy: Occupancy) -> Bodies:
    """Return what the flow carries off."""
    occupied = np.flatnonzero(occupancy.state == State.OCCUPIED.value)
    movers = occupied[is_moving(flow_at(occupancy, occupied))]
    cells = np.union1d(movers, _pivots(occupancy, movers))
    flow_mps = flow_at(occupancy, cells)
    flow_mps[~is_moving(flow_mps)] = 0
    rows = _rows(cells, _beside(cells, _BOXES, occupancy.grid.shape))
    holds = _lengths(flow_mps[rows] - flow_mps[:, None]) <= _TEAR_MPS
    if occupancy.instance is not None:
        owners = occupancy.instance.take(cells)
        holds &= owners[rows] == owners[:, None]
    return Bodies(cells, flow_mps, np.where(holds, rows, -1).reshape(-1, 2, 8))


def _pivots(occupancy: Occupancy, movers: I64) -> I64:
    """Return the standing voxels towards which the flow fades evenly, as it does not at a wall."""
    slow = movers[_lengths(flow_at(occupancy, movers)) <= _TEAR_MPS]
    before = _beside(slow, _AROUND, occupancy.grid.shape)
    after = before[:, ::-1]  # the opposite neighbours
    stands = (before >= 0) & (occupancy.state.take(before) == State.OCCUPIED.value)
    rows, ways = np.nonzero(stands & (_rows(movers, before) < 0) & (_rows(movers, after) >= 0))
    line = before[rows, ways], slow[rows], after[rows, ways]
    first, middle, last = (flow_at(occupancy, cells) for cells in line)
    return np.asarray(line[0][_lengths(first - 2 * middle + last) < _lengths(middle - first) / 2])


def _beside(cells: I64, steps: list[tuple[int, int, int]], shape: tuple[int, int, int]) -> I64:
    """Return the (N, S) flat indices of the cells' neighbours, or -1 outside the grid."""
    inside = np.ones((len(cells), len(steps)), np.bool_)
    for index, along, count in zip(
        np.unravel_index(cells, shape), np.transpose(steps), shape, strict=True
    ):
        inside &= (index[:, None] >= -along) & (index[:, None] < count - along)
    return np.where(inside, cells[:, None] + np.dot(steps, (shape[1] * shape[2], shape[2], 1)), -1)


def _rows(cells: I64, wanted: I64) -> I64:
    rows = cells.searchsorted(wanted.T).T.clip(max=len(cells) - 1)  # sorted queries are quicker
    return np.where(cells[rows] == wanted, rows, -1)


def _lengths(vectors: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("...i,...i", vectors, vectors)))
