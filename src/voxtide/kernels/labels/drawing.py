"""Draw returns into one frame's grid.

Only occupied cells have a row: `rows` is (cells,) int32, 0 for none. A row of `facts` holds the
fields named below and then one count of votes for each class. Row 0's `CELL` counts the rows.
"""

import numpy as np

from voxtide.core.arrays import F32, I64, U8, Array
from voxtide.core.occupancy import State
from voxtide.kernels.bits import at
from voxtide.kernels.jit import f32, i32, inline, kernel, routine
from voxtide.kernels.labels.points import (
    FIRST,
    LAST,
    LIMITED,
    NO_CLASS,
    SINCE,
    UNTIL,
    moved,
    position_of,
)

CELL, TOP, OWNER, FLAGS, VOTES = range(5)
"""Its flat index, its highest return in `TOP_STEPS` of a cell, and the track that it belongs to."""
TOP_STEPS = 4096
WITNESSED, TRANSIENT = 1, 2
"""Another frame's return is in it. It holds something that is not there in every frame."""
BATCH, _RUN = 512, 16
_TAG = LIMITED | NO_CLASS
_OCCUPIED = int(State.OCCUPIED)


@inline
def _locate(m: F32, x: float, y: float, z: float, shape: tuple[int, int, int]) -> tuple[int, int]:
    """Return a return's cell (-1 outside) and height. Loops over this vectorise."""
    nx, ny, nz = i32(shape[0]), i32(shape[1]), i32(shape[2])
    i, j, k = moved(m, 0, x, y, z), moved(m, 1, x, y, z), moved(m, 2, x, y, z)
    inside = (i >= 0) & (i < f32(nx)) & (j >= 0) & (j < f32(ny)) & (k >= 0) & (k < f32(nz))
    cell = i32(i32(i32(i32(i32(i) * ny) + i32(j)) * nz) + i32(k))
    return cell if inside else i32(-1), i32(k * f32(TOP_STEPS))


@inline
def _enter(rows: Array, facts: Array, cell: int, top: int, name: int, owner: int) -> int:
    """Enter one return, and return its cell's row. Only the owner's returns vote in a cell."""
    row = at(rows[at(cell)])
    if row == 0:
        facts[0, CELL] += 1
        row = at(facts[0, CELL])
        rows[at(cell)], facts[row, CELL], facts[row, OWNER] = row, cell, owner
    facts[row, TOP] = max(facts[row, TOP], top)
    if name < NO_CLASS and facts[row, OWNER] == owner:
        facts[row, at(VOTES + name)] += 1
    return row


@routine
def draw_own(
    rows: Array,
    facts: Array,
    shape: I64,
    cell_from_scan: F32,
    owner: int,
    points: F32,
    classes: U8,
    chosen: I64,
    start: int,
) -> int:
    """Draw the `chosen` of the frame's (3, N) returns from `start` on, and return where it stopped
    for want of rows."""
    size = shape[0], shape[1], shape[2]
    stop = min(len(chosen), start + len(facts) - 1 - facts[0, CELL])
    for k in range(start, stop):
        i = at(chosen[k])
        cell, top = _locate(cell_from_scan, points[0, i], points[1, i], points[2, i], size)
        if cell >= 0:
            _enter(rows, facts, cell, top, classes[i], owner)
    return int(stop)


@routine
def draw_kept(
    rows: Array,
    facts: Array,
    shape: I64,
    scratch: Array,
    peaks: Array,
    cell_from_steps: F32,
    owner: int,
    records: I64,
    hits: Array,
    limits: Array,
    now: int,
    earliest: int,
    latest: int,
    start: int,
) -> int:
    """Do the same for the records that exist at frame `now`. If `earliest` to `latest` is a range
    of frames, they must have been hit in it. `scratch` is (2, BATCH) int32.

    Most records are static, nameless and from other frames. Those only raise `peaks`, which has an
    entry for no cell and then one for each, and which `enter_peaks` takes in afterwards.
    """
    size, windowed = (shape[0], shape[1], shape[2]), latest >= earliest
    cells, tops = scratch[0], scratch[1]
    for first in range(start, len(records), BATCH):
        if facts[0, CELL] + BATCH >= len(facts):
            return first
        batch = records[first : first + BATCH]
        for k in range(len(batch)):
            x, y, z = position_of(batch[k])
            cells[k], tops[k] = _locate(cell_from_steps, x, y, z, size)
        count = len(batch)
        if owner == 0 and not hits[first, FIRST] <= now <= hits[first + count - 1, FIRST]:
            count = 0
            for k in range(len(batch)):
                count += batch[k] & _TAG != NO_CLASS
            for k in range(len(batch) if count < len(batch) else 0):
                cell = at(cells[k] + 1 if batch[k] & _TAG == NO_CLASS else 0)
                peaks[cell] = max(peaks[cell], tops[k] + 1)
            for k in range(len(batch) if count else 0):
                cells[k] = -1 if batch[k] & _TAG == NO_CLASS else cells[k]
        for k in range(len(batch) if count else 0):
            n, limited = at(first + k), batch[k] & LIMITED != 0
            if cells[k] < 0:
                continue
            if limited and (now <= limits[n, SINCE] or hits[n, LAST] < limits[n, UNTIL] <= now):
                continue
            if windowed and (hits[n, LAST] < earliest or hits[n, FIRST] > latest):
                continue
            row = _enter(rows, facts, cells[k], tops[k], batch[k] & NO_CLASS, owner)
            alone = (hits[n, FIRST] == now) & (hits[n, LAST] == now)
            facts[row, FLAGS] |= WITNESSED * (not alone) | TRANSIENT * limited
    return len(records)


@routine
def enter_peaks(rows: Array, facts: Array, shape: I64, peaks: Array, start: int) -> int:
    """Enter and wipe the peaks from cell `start` on, and return where it stopped."""
    for first in range(start, len(rows), _RUN):
        if facts[0, CELL] + _RUN >= len(facts):
            return first
        run, any_peak = peaks[first + 1 : first + 1 + _RUN], 0
        for k in range(len(run)):
            any_peak |= run[k]
        for k in range(len(run) if any_peak else 0):
            if run[k]:
                facts[_enter(rows, facts, first + k, run[k] - 1, NO_CLASS, 0), FLAGS] |= WITNESSED
                run[k] = 0
    return len(rows)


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


@kernel
def clear_rim(state: U8, cells: I64, road: F32) -> None:
    """Turn to unobserved the free cells that a surface may reach though no return shows it.

    They lie beside the occupied (flat) `cells`, or no higher than the (X, Y) `road`, in cells,
    with nothing seen under them: beams skim the ground there.
    """
    (nx, ny, nz), flat = state.shape, state.reshape(-1)
    for cell in cells:
        j = int(np.uint32(cell) // np.uint32(nz) % np.uint32(ny))
        for other in (
            cell - ny * nz,
            cell + ny * nz,
            cell - nz * (j > 0),
            cell + nz * (j < ny - 1),
        ):
            if 0 <= other < len(flat):
                flat[at(other)] &= _OCCUPIED
    for i in range(nx):
        for j in range(ny):
            for k in range(min(int(np.ceil(road[i, j])), nz)):
                if state[i, j, k] == _OCCUPIED:
                    break
                state[i, j, k] = 0
