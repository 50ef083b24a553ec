"""Draw returns into one frame's grid.

Only occupied cells have a row: `rows` is (cells,) int32, 0 for none. A row of `facts` holds the
fields named below and then one count of votes for each class. Row 0's `CELL` counts the rows.
"""

import numpy as np

from voxtide.core.arrays import F32, I64, U8, Array
from voxtide.core.occupancy import State
from voxtide.kernels.bits import at
from voxtide.kernels.jit import f32, i32, inline, kernel, routine
from voxtide.kernels.labels.points import FIRST, LAST, LIMITED, NO_CLASS, SINCE, UNTIL, moved

CELL, TOP, OWNER, FLAGS, VOTES = range(5)
"""Its flat index, its highest return in `TOP_STEPS` of a cell, and the track that it belongs to."""
TOP_STEPS = 4096
WITNESSED, TRANSIENT = 1, 2
"""Another frame's return is in it. It holds something that is not there in every frame."""
_BATCH = 512
_OCCUPIED = int(State.OCCUPIED)


@inline
def _locate(
    points: F32, first: int, size: int, cell_from_set: F32, shape: I64, cells: Array, tops: Array
) -> None:
    """Find the cells (-1 outside) and heights of a batch of returns, in a loop that vectorises."""
    nx, ny, nz = i32(shape[0]), i32(shape[1]), i32(shape[2])
    xs, ys, zs = points[0, first:], points[1, first:], points[2, first:]
    for n in range(size):
        x, y, z = xs[n], ys[n], zs[n]
        i, j = moved(cell_from_set, 0, x, y, z), moved(cell_from_set, 1, x, y, z)
        k = moved(cell_from_set, 2, x, y, z)
        inside = (i >= 0) & (i < f32(nx)) & (j >= 0) & (j < f32(ny)) & (k >= 0) & (k < f32(nz))
        cells[n] = i32(i32(i32(i32(i) * ny) + i32(j)) * nz) + i32(k) if inside else -1
        tops[n] = i32(k * f32(TOP_STEPS))


@kernel
def draw_returns(
    rows: Array,
    facts: Array,
    shape: I64,
    points: F32,
    tags: U8,
    times: Array,
    count: int,
    cell_from_set: F32,
    owner: int,
    now: int,
    earliest: int,
    latest: int,
) -> None:
    """Draw the returns that exist at frame `now` and were hit from `earliest` to `latest`.

    Without `times` they are this frame's own. A cell belongs to whoever draws in it first, and
    only its owner's returns vote in it.
    """
    timed, windowed = times.shape[1] > 0, latest >= earliest
    cells, tops = np.empty(_BATCH, np.int32), np.empty(_BATCH, np.int32)
    for first in range(0, count, _BATCH):
        size = min(_BATCH, count - first)
        _locate(points, first, size, cell_from_set, shape, cells, tops)
        for k in range(size):
            cell, n = cells[k], at(first + k)
            if cell < 0:
                continue
            tag, flags = tags[n], 0
            if tag & LIMITED:
                if now <= times[SINCE, n] or times[LAST, n] < times[UNTIL, n] <= now:
                    continue
                tag, flags = tag & NO_CLASS, TRANSIENT
            if windowed and (times[LAST, n] < earliest or times[FIRST, n] > latest):
                continue
            row = at(rows[at(cell)])
            if row == 0:
                facts[0, CELL] += 1
                row = at(facts[0, CELL])
                rows[at(cell)], facts[row, CELL], facts[row, OWNER] = row, cell, owner
            if tops[k] > facts[row, TOP]:
                facts[row, TOP] = tops[k]
            if timed and not facts[row, FLAGS] & WITNESSED:
                flags |= WITNESSED * ((times[FIRST, n] != now) | (times[LAST, n] != now))
            if flags:
                facts[row, FLAGS] |= flags
            if tag != NO_CLASS and facts[row, OWNER] == owner:
                facts[row, at(VOTES + tag)] += 1


@routine
def clear_box(free: U8, unit_from_cell: F32, lower: I64, upper: I64) -> None:
    """Clear each cell from `lower` to `upper` whose centre a matrix takes into the unit cube."""
    for i in range(lower[0], upper[0]):
        for j in range(lower[1], upper[1]):
            for k in range(lower[2], upper[2]):
                farthest = 0.0
                for axis in range(3):
                    along = moved(unit_from_cell, axis, i + 0.5, j + 0.5, k + 0.5)
                    farthest = max(farthest, abs(along))
                if farthest < 1:
                    free[i, j, k] = 0


@routine
def clear_shadows(free: U8, cells: I64, lengths: F32, x: float, y: float) -> None:
    """Clear the layer behind each of (N, 3) cells, as seen from (x, y), for its length in cells."""
    for n in range(len(cells)):
        for corner in range(4):
            u, v = cells[n, 0] + 0.2 + 0.6 * (corner & 1), cells[n, 1] + 0.2 + 0.6 * (corner >> 1)
            step = 0.5 / max(np.hypot(u - x, v - y), 1e-6)
            du, dv = (u - x) * step, (v - y) * step
            for _ in range(int(2 * lengths[n])):
                u, v = u + du, v + dv
                if 0 <= u < free.shape[0] and 0 <= v < free.shape[1]:
                    free[int(u), int(v), cells[n, 2]] = 0


@routine
def clear_rim(state: U8, cells: I64, road: F32) -> None:
    """Turn to unobserved the free cells that a surface may reach though no return shows it.

    They lie beside the occupied (flat) `cells`, or no higher than the (X, Y) `road`, in cells,
    with nothing seen under them: beams skim the ground there.
    """
    nx, ny, nz = state.shape
    for cell in cells:
        i, j, k = cell // (ny * nz), cell // nz % ny, cell % nz
        for u, v in ((i - 1, j), (i + 1, j), (i, j - 1), (i, j + 1)):
            if 0 <= u < nx and 0 <= v < ny:
                state[u, v, k] &= _OCCUPIED
    for i in range(nx):
        for j in range(ny):
            for k in range(min(int(np.ceil(road[i, j])), nz)):
                if state[i, j, k] == _OCCUPIED:
                    break
                state[i, j, k] = 0
