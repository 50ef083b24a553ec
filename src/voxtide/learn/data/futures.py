"""Where the labels' movers are later on, as targets. A place in the plane is x + iy."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F64, I64, U8, Array, Bool
from voxtide.core.flow import STANDING_MPS
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy, State
from voxtide.learn.data.examples import IGNORE, Example

FUTURE_ARRAYS = ("target_spans", "target_shifts_xy_m", "plan_xy_m")
"""(X, Y, 1 + H, 2) the layers that movers fill now and at each horizon: zeros for none, and
`IGNORE` for unknown. (X, Y, H, 2) how far each present mover's column goes, and (H, 2) how far the
ego goes: NaN for unknown."""
NAMELESS = -1
"""The id of what moves and has no instance."""
_TRAFFIC_M = 1.4, 2.6  # above the grid's floor; a column is known if some of this is


class Columns(NamedTuple):
    """One frame's objects, from above."""

    ids: I64
    """(X, Y) 0 for none."""
    spans: U8
    """(X, Y, 2) the object's first layer, and the one after its last."""
    known: Bool
    velocities_mps: Mapping[int, complex]
    """The mean over those voxels that move, of each object that has any."""


class Later(NamedTuple):
    """One horizon's truth, in the present's grid."""

    columns: Columns
    moves: Mapping[int, tuple[complex, complex]]
    """The turn and the shift that take an object's place p to `turn * p + shift`."""
    ego_m: complex


def columns_of(labels: Occupancy) -> Columns:
    """Return the labels' objects. Where flow is unknown, so is whether anything moves."""
    (nx, ny, nz), grid = labels.grid.shape, labels.grid
    ids, spans = np.zeros(nx * ny, np.int64), np.zeros((nx * ny, 2), np.uint8)
    if labels.flow_mps is None:
        return Columns(ids.reshape(nx, ny), spans.reshape(nx, ny, 2), np.zeros((nx, ny), bool), {})
    cells = np.flatnonzero(labels.state == State.OCCUPIED.value)
    flow_mps = labels.flow_mps.reshape(labels.state.size, -1).take(cells, axis=0)
    velocities = flow_mps[:, 0] + 1j * flow_mps[:, 1]
    moving = np.abs(velocities) > STANDING_MPS
    owners = np.zeros_like(cells) if labels.instance is None else labels.instance.take(cells)
    owners = np.where(moving & (owners == 0), NAMELESS, owners)
    owned = np.flatnonzero(owners)
    columns, layers = np.divmod(cells[owned], nz)
    ids[columns[::-1]] = owners[owned][::-1]  # the lowest object in each column
    its = ids[columns] == owners[owned]
    columns, layers = columns[its], layers[its]
    spans[columns[::-1], 0], spans[columns, 1] = layers[::-1], layers + 1
    low, high = (min(int(z_m / grid.voxel_size_m), nz - 1) for z_m in _TRAFFIC_M)
    known = np.asarray(labels.state[:, :, low : high + 1].any(2))
    known.flat[cells[np.isnan(velocities)] // nz] = False
    means = {int(i): velocities[moving & (owners == i)].mean() for i in np.unique(owners[moving])}
    return Columns(ids.reshape(nx, ny), spans.reshape(nx, ny, 2), known, means)


def future_targets(now: Columns, later: Sequence[Later | None], grid: GridSpec) -> Example:
    """Return `FUTURE_ARRAYS`. A mover is an object that moves now or at any horizon."""
    frames = [now, *(None if each is None else each.columns for each in later)]
    movers = list({i for frame in frames if frame is not None for i in frame.velocities_mps})
    spans = np.full((*grid.shape[:2], len(frames), 2), IGNORE, np.uint8)
    for index, frame in enumerate(frames):
        if frame is not None:
            filled = np.isin(frame.ids, movers)[..., None]
            others = np.uint8(IGNORE) * ~frame.known[..., None]
            spans[:, :, index] = np.where(filled, frame.spans, others)
    unknown, places_m = complex(np.nan, np.nan), column_places_m(grid)
    shifts_m = np.full((*grid.shape[:2], len(later)), unknown, np.complex64)
    for mover in movers:
        its = now.ids == mover
        for index, each in enumerate(later):
            if each is not None and mover in each.moves:
                turn, shift_m = each.moves[mover]
                shifts_m[its, index] = (turn - 1) * places_m[its] + shift_m
    plan_m = np.array([unknown if each is None else each.ego_m for each in later], np.complex64)
    shifts_xy_m, plan_xy_m = (places[..., None].view(np.float32) for places in (shifts_m, plan_m))
    return dict(zip(FUTURE_ARRAYS, (spans, shifts_xy_m.astype(np.float16), plan_xy_m), strict=True))


def column_places_m(grid: GridSpec) -> Array:
    """Return the (X, Y) centres of the grid's columns."""
    x, y = np.indices(grid.shape[:2]) + 0.5
    return np.asarray((x + 1j * y) * grid.voxel_size_m + complex(*grid.lower_m[:2]))


def planar(pose: F64) -> tuple[complex, complex]:
    """Return a transform's turn and shift, seen from above."""
    return complex(np.exp(1j * np.arctan2(pose[1, 0], pose[0, 0]))), complex(*pose[:2, 3])
