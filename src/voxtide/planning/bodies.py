"""The voxels that move, and which of them hold together."""

from itertools import product
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F64, I64
from voxtide.core.flow import flow_at, is_moving, speed_of
from voxtide.core.occupancy import Occupancy, State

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


def find_bodies(occupancy: Occupancy) -> Bodies:
    """Return what the flow carries off."""
    occupied = np.flatnonzero(occupancy.state == State.OCCUPIED.value)
    movers = occupied[is_moving(flow_at(occupancy, occupied))]
    cells = np.union1d(movers, _pivots(occupancy, movers))
    flow_mps = flow_at(occupancy, cells)
    flow_mps[~is_moving(flow_mps)] = 0
    rows = _rows(cells, _beside(cells, _BOXES, occupancy.grid.shape))
    holds = speed_of(flow_mps[rows] - flow_mps[:, None]) <= _TEAR_MPS
    if occupancy.instance is not None:
        owners = occupancy.instance.take(cells)
        holds &= owners[rows] == owners[:, None]
    return Bodies(cells, flow_mps, np.where(holds, rows, -1).reshape(-1, 2, 8))


def _pivots(occupancy: Occupancy, movers: I64) -> I64:
    """Return the standing voxels towards which the flow fades evenly, as it does not at a wall."""
    slow = movers[speed_of(flow_at(occupancy, movers)) <= _TEAR_MPS]
    before = _beside(slow, _AROUND, occupancy.grid.shape)
    after = before[:, ::-1]  # the opposite neighbours
    stands = (before >= 0) & (occupancy.state.take(before) == State.OCCUPIED.value)
    rows, ways = np.nonzero(stands & (_rows(movers, before) < 0) & (_rows(movers, after) >= 0))
    line = before[rows, ways], slow[rows], after[rows, ways]
    first, middle, last = (flow_at(occupancy, cells) for cells in line)
    return np.asarray(line[0][speed_of(first - 2 * middle + last) < speed_of(middle - first) / 2])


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
