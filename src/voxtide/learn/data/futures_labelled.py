"""Future targets from the labels of later frames."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy
from voxtide.core.poses import invert, transform
from voxtide.learn.data.examples import Example
from voxtide.learn.data.futures import (
    NAMELESS,
    Columns,
    Later,
    column_places_m,
    columns_of,
    future_targets,
    planar,
)

_NEAR_S = 0.06  # a frame this near a horizon stands for it
_HEADED_MPS = 1.0  # from this speed on, the flow shows which way an object faces


class _Held(NamedTuple):
    example: Example
    columns: Columns
    world_from_grid: F64
    timestamp_ns: int


def with_futures(
    labelled: Iterable[tuple[Example, Occupancy]], grid: GridSpec, horizons_s: Sequence[float]
) -> Iterator[Example]:
    """Yield each example once the frames up to its last horizon have come, or the log has ended."""
    held: deque[_Held] = deque()
    for example, labels in labelled:
        held.append(_Held(example, columns_of(labels), labels.world_from_grid, labels.timestamp_ns))
        while not 0 <= (labels.timestamp_ns - held[0].timestamp_ns) / 1e9 < horizons_s[-1]:
            yield _finished(held, grid, horizons_s)
    while held:
        yield _finished(held, grid, horizons_s)


def _finished(held: deque[_Held], grid: GridSpec, horizons_s: Sequence[float]) -> Example:
    """Take the first frame off, and return its example."""
    now, later = held.popleft(), []
    times_s = np.array([(each.timestamp_ns - now.timestamp_ns) / 1e9 for each in held])
    for horizon_s in horizons_s:
        misses_s = np.abs(times_s - horizon_s)
        is_there = (misses_s <= _NEAR_S).any()
        later.append(_later(now, held[int(misses_s.argmin())], grid) if is_there else None)
    return now.example | future_targets(now.columns, later, grid)


def _later(now: _Held, then: _Held, grid: GridSpec) -> Later:
    now_from_then = invert(now.world_from_grid) @ then.world_from_grid
    (ego_turn, ego_m), moves = planar(now_from_then), {}
    starts_m, ends_m = _middles_m(now.columns, grid), _middles_m(then.columns, grid)
    for mover in starts_m.keys() & ends_m.keys():
        first, last = (each.columns.velocities_mps.get(mover, 0j) for each in (now, then))
        turn = ego_turn * last / first if min(abs(first), abs(last)) > _HEADED_MPS else 1
        turn /= abs(turn)
        moves[mover] = turn, ego_turn * ends_m[mover] + ego_m - turn * starts_m[mover]
    return Later(_carried(then.columns, invert(now_from_then), grid), moves, ego_m)


def _middles_m(columns: Columns, grid: GridSpec) -> dict[int, complex]:
    """Return the middle of each object, unless the grid's edge may have cut it."""
    ids, places_m = columns.ids, column_places_m(grid)
    whole = np.setdiff1d(ids, [0, NAMELESS, *ids[[0, -1]].flat, *ids[:, [0, -1]].flat])
    return {int(i): places_m[ids == i].mean() for i in whole}


def _carried(columns: Columns, then_from_now: F64, grid: GridSpec) -> Columns:
    """Return a later frame's columns on the present grid. What lies beyond them is unknown."""
    places_m, shape = column_places_m(grid).ravel(), columns.ids.shape
    points_m = transform(then_from_now, np.c_[places_m.real, places_m.imag, 0 * places_m.real])
    cells = np.floor((points_m[:, :2] - grid.lower_m[:2]) / grid.voxel_size_m).astype(np.int64)
    inside = ((cells >= 0) & (cells < shape)).all(1).reshape(shape)
    x, y = np.clip(cells, 0, np.subtract(shape, 1)).T.reshape(2, *shape)
    rise = np.rint(points_m[:, 2] / grid.voxel_size_m).reshape(*shape, 1)
    spans = np.clip(columns.spans[x, y] - rise, 0, grid.shape[2]).astype(np.uint8)
    ids, known = columns.ids[x, y] * inside, columns.known[x, y] & inside
    return columns._replace(ids=ids, spans=spans, known=known)
