"""From a frame's drawn returns to its labels."""

from dataclasses import replace

import numpy as np

from voxtide.core.arrays import I64, U8, Array
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy, State
from voxtide.ground.terrain import survey
from voxtide.kernels.labels.points import NO_CLASS
from voxtide.labels.accumulator import Draft
from voxtide.labels.cameras import Views
from voxtide.labels.classes import ClassScheme
from voxtide.labels.free_space import free_now, keep_off_surfaces
from voxtide.labels.labelled import Labelled
from voxtide.labels.stages import Stages
from voxtide.labels.surface import ground_holes, on_ground
from voxtide.labels.voting import elect, name_the_rest
from voxtide.tracking.flow import flow_of

_OCCUPIED = State.OCCUPIED.value


def finish(
    draft: Draft, recent: U8, grid: GridSpec, scheme: ClassScheme, stages: Stages, views: Views
) -> Labelled:
    """Return one frame's labels. Frames may be finished in any order, on any thread."""
    drawn, frame = draft.drawn, draft.motion.scan.frame
    free = free_now(draft, recent, grid)
    cells, owners, classes = drawn.cells, drawn.owners, elect(drawn.votes, scheme)
    state, top_m = free.copy(), _dense(grid, cells, drawn.top_m, np.nan)
    state.ravel()[cells] = _OCCUPIED
    occupancy = Occupancy(grid, state, frame.world_from_ego, frame.timestamp_ns, top_m=top_m)
    terrain = survey(occupancy)
    ground = on_ground(terrain, grid, drawn.top_m) & (owners == 0)
    if stages.ground:
        holes, heights_m = ground_holes(occupancy, cells[ground], drawn.top_m[ground])
        state.ravel()[holes], top_m.ravel()[holes] = _OCCUPIED, heights_m
        cells, more = np.concatenate([cells, holes]), (0, len(holes))
        owners, ground = np.pad(owners, more), np.pad(ground, more, constant_values=True)
        classes = np.pad(classes, more, constant_values=NO_CLASS)
    name_the_rest(classes, cells, owners, ground, grid, scheme)
    flow = flow_of(cells, owners, draft.motion.sightings, grid, frame.world_from_ego)
    semantics, flow_mps = _dense(grid, cells, classes, 0), _dense(grid, cells, flow, np.nan)
    instance = _dense(grid, cells, np.maximum(owners, 0), 0)
    occupancy = replace(occupancy, semantics=semantics, flow_mps=flow_mps, instance=instance)
    if stages.images and len(gone := views.trim(occupancy, frame.cameras, scheme)):
        where = np.unravel_index(gone, grid.shape)
        state[where], semantics[where], instance[where] = free[where], 0, 0
        top_m[where] = flow_mps[where] = np.nan
    held_out, alone = state.copy(), drawn.cells[~drawn.witnessed]
    held_out.ravel()[alone] = free.ravel()[alone]
    for states in (state, held_out):
        if stages.occlusion:
            keep_off_surfaces(states, cells, terrain, grid)
        else:
            np.maximum(states, State.FREE.value, out=states)
    mask_camera = views.mask(occupancy, frame.cameras) if frame.cameras else None
    occupancy = replace(occupancy, recent=recent, mask_lidar=state != 0, mask_camera=mask_camera)
    return Labelled(occupancy, draft.motion, held_out)


def _dense(grid: GridSpec, cells: I64, values: Array, elsewhere: float) -> Array:
    dense = np.zeros(grid.shape + values.shape[1:], values.dtype)  # free until it is written
    if elsewhere:
        dense.fill(elsewhere)
    dense.reshape(-1, *values.shape[1:])[cells] = values
    return dense
