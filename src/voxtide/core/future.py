"""An `Occupancy` as its forecast says that it will be."""

import numpy as np

from voxtide.core.arrays import F64, I64, U8, Bool
from voxtide.core.errors import VoxtideError
from voxtide.core.flow import flow_at, is_moving
from voxtide.core.occupancy import Occupancy, State

THRESHOLD = 0.2
"""Well under a half, so that both of two even choices are obstacles, though each is blurred."""
DOUBT = 0.05
"""From this chance of a mover on, space is no longer free."""
_SLACK_CELLS = 2


def future_occupancy(
    present: Occupancy, horizon_s: float, mode: int | None = None, threshold: float = THRESHOLD
) -> Occupancy:
    """Return the states and tops at one of the forecast's horizons, on the present's grid.

    What has no flow, or one of at most 0.3 m/s, stays. Columns whose probability reaches
    `threshold`, in one `mode` or else in the marginal, are occupied over their span. Space that a
    mover leaves, or enters with a probability of 5% or more, is unobserved. A mover that the
    forecast puts nowhere within its reach goes straight on. Nothing becomes free.
    """
    if (forecast := present.forecast) is None:
        raise VoxtideError("This occupancy has no forecast. Use a model that has horizons_s.")
    if not 0 < threshold <= 1:
        raise VoxtideError(f"The threshold is {threshold}. Give a probability above 0, up to 1.")
    grid, index = present.grid, forecast.index(horizon_s)
    chances, span = forecast.chances(mode)[index], forecast.span[index]
    state, (movers, flow_mps) = present.state.copy(), _movers(present)
    state.ravel()[movers] = State.UNOBSERVED
    doubtful = _voxels(chances >= DOUBT, span, grid.shape[2])
    state.ravel()[doubtful[state.take(doubtful) == State.FREE.value]] = State.UNOBSERVED
    placed = chances >= threshold
    lost = _lost(movers, flow_mps * (horizon_s / grid.voxel_size_m), placed, grid.shape)
    filled = np.append(_voxels(placed, span, grid.shape[2]), lost)
    state.ravel()[filled] = State.OCCUPIED
    top_m = None if present.top_m is None else present.top_m.copy()
    if top_m is not None:
        top_m.ravel()[movers] = np.nan
        top_m.ravel()[filled] = grid.lower_m[2] + (filled % grid.shape[2] + 1) * grid.voxel_size_m
    timestamp_ns = present.timestamp_ns + round(float(horizon_s) * 1e3) * 10**6
    return Occupancy(grid, state, present.world_from_grid, timestamp_ns, top_m=top_m)


def _movers(present: Occupancy) -> tuple[I64, F64]:
    """Return the flat indices of the voxels that move, and their (N, 2) velocities."""
    cells = np.flatnonzero(present.state == State.OCCUPIED.value)
    flow_mps = flow_at(present, cells)[:, :2]
    moving = is_moving(flow_mps)
    return cells[moving], flow_mps[moving]


def _voxels(columns: Bool, span: U8, layers: int) -> I64:
    """Return the flat indices of these columns' spans. A span that is empty stands for all."""
    chosen, heights = np.flatnonzero(columns), np.arange(layers)
    first, after = span.reshape(-1, 2)[chosen].T[:, :, None]
    within = ((heights >= first) & (heights < after)) | (np.minimum(after, layers) <= first)
    return np.asarray((chosen[:, None] * layers + heights)[within])


def _lost(movers: I64, shifts: F64, placed: Bool, shape: tuple[int, int, int]) -> I64:
    """Return where their flow takes those voxels that have no placed column in reach.

    The reach is a square around that place, which just holds a halt or a right-angled turn.
    """
    *starts, layers = np.unravel_index(movers, shape)
    ends, reach = np.rint(np.array(starts).T + shifts), np.hypot(*shifts.T)[:, None] + _SLACK_CELLS
    (x0, y0), (x1, y1) = (
        np.clip(ends + side, 0, shape[:2]).astype(np.int64).T for side in (-reach, reach + 1)
    )
    sums = np.pad(placed, (1, 0)).cumsum(0).cumsum(1)
    is_lost = sums[x1, y1] - sums[x0, y1] - sums[x1, y0] + sums[x0, y0] == 0
    is_lost &= ((ends >= 0) & (ends < shape[:2])).all(1)
    x, y = ends[is_lost].astype(np.int64).T
    return np.asarray((x * shape[1] + y) * shape[2] + layers[is_lost])
