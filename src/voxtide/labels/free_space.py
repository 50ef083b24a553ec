"""Which of the space that was crossed at some time is free at this one."""

import numpy as np

from voxtide.core.arrays import I64, U8
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import State
from voxtide.core.poses import invert, make_pose, transform
from voxtide.ground.terrain import Terrain
from voxtide.kernels.labels.drawing import clear_box, clear_rim, clear_shadows
from voxtide.labels.accumulator import Draft
from voxtide.labels.hulls import bounds, moves, world_from_unit
from voxtide.labels.point_set import groups
from voxtide.tracking.motion import PASSING, STATIC

_CAR_M, _LONGEST_M, _PASSING_M = 5.0, 10.0, 1.0
_TOO_SMALL = 0.08  # of its size, on each side, by which a box may miss its mover
_ROUGH_M = 0.1
_DEPTH = 3.0  # how much deeper than wide a mover may be


def free_now(draft: Draft, recent: U8, grid: GridSpec) -> U8:
    """Return 1 for each free cell, and 0 for the others.

    Beams cross a mover's place before and after it. So nothing is free inside its box, nor, where
    no box tells its length, just behind the side that is seen.
    """
    free, drawn, scan = draft.crossed | (recent == State.FREE.value), draft.drawn, draft.motion.scan
    cell_from_world = np.linalg.inv(grid.grid_from_cell) @ invert(scan.frame.world_from_ego)
    depths_m = {STATIC: _CAR_M, PASSING: _PASSING_M}
    for sighting in draft.motion.sightings:
        size_m = np.subtract(sighting.upper_m, sighting.lower_m)
        margin_m = grid.voxel_size_m / 2 + _TOO_SMALL * size_m * moves(sighting)
        cell_from_unit = cell_from_world @ world_from_unit(sighting, margin_m, margin_m)
        lower, upper = np.clip(np.rint(bounds(cell_from_unit)), 0, grid.shape).astype(np.int64)
        if (lower < upper).all():
            clear_box(free, np.linalg.inv(cell_from_unit).astype(np.float32), lower, upper)
        width_m = size_m[:2].max()
        depths_m[sighting.track] = 0.0 if sighting.given else min(_DEPTH * width_m, _LONGEST_M)
    casting = np.flatnonzero((drawn.owners != STATIC) | drawn.transient)
    lengths = np.empty(len(casting), np.float32)
    for owner, members in groups(drawn.owners[casting]):
        lengths[members] = depths_m[owner] / grid.voxel_size_m
    cells = np.stack(np.unravel_index(drawn.cells[casting], grid.shape), axis=1)
    sensor = scan.origins[:1] if len(scan.origins) else np.zeros((1, 3))
    x, y, _ = transform(cell_from_world @ make_pose(scan.centre_m), sensor)[0].tolist()
    clear_shadows(free, cells, lengths, x, y)
    return np.asarray(free)


def keep_off_surfaces(state: U8, cells: I64, terrain: Terrain, grid: GridSpec) -> None:
    """Take free space back from beside those `cells` that are occupied, and from unseen road."""
    road = (terrain.road_z_m + _ROUGH_M - grid.lower_m[2]) / grid.voxel_size_m * terrain.road.found
    clear_rim(state, cells[state.ravel()[cells] == State.OCCUPIED.value], road.astype(np.float32))
