"""Which of an occupancy's voxels belong to which box, and the layers that say so."""

from collections.abc import Sequence

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8, Bool
from voxtide.core.classes import OCC3D_CLASSES
from voxtide.core.kinship import first_of, lineage
from voxtide.core.occupancy import Occupancy
from voxtide.core.poses import invert
from voxtide.kernels.boxes.claims import BELOW_M, deepest
from voxtide.planning.costmap import Costmap
from voxtide.tracking.box_claims import margins_m, points_around
from voxtide.tracking.box_tracks import Placed

_TRAIL_S = 1.0
_ROAD = OCC3D_CLASSES.index("driveable_surface")


def claim_voxels(costs: Costmap, boxes: Placed, raised: Bool) -> tuple[I64, Bool]:
    """Return each of the terrain's voxels' box or -1, and whether a moving box has just left it.

    Only those that are `raised` over the road can be either.
    """
    grid, terrain = costs.grid, costs.terrain
    holders, behind = np.full(len(raised), -1), np.zeros(len(raised), np.bool_)
    if not len(boxes.tracks):
        return holders, behind
    columns = terrain.columns[raised]
    x_m, y_m = (np.array(np.divmod(columns, grid.shape[1])) + 0.5) * grid.voxel_size_m
    z_m = terrain.road_z_m.take(columns) + terrain.height_m[raised]
    points = np.array([x_m + grid.lower_m[0], y_m + grid.lower_m[1], z_m], np.float32)
    poses, half_m = invert(costs.occupancy.world_from_grid) @ boxes.world_from_box, boxes.size_m / 2
    velocity_mps = np.nan_to_num(boxes.velocity_mps)
    moves = np.asarray(velocity_mps.any(axis=1))
    held_m = half_m + margins_m(boxes, moves) + grid.voxel_size_m / 2
    mine = _holders(points, poses, half_m, held_m)
    if not terrain.road.found:  # then only the box says where the road is
        floor_m = poses[:, 2, 3] - half_m[:, 2] + max(costs.vehicle.step_m, terrain.blur_m)
        mine[z_m < floor_m[mine]] = -1
    holders[raised] = mine
    if moves.any():
        back_m = np.einsum("bij,bi->bj", boxes.world_from_box[:, :3, :3], velocity_mps)[moves]
        back_m *= -_TRAIL_S / 2
        poses, swept_m = poses[moves], held_m[moves] + np.abs(back_m)
        poses[:, :3, 3] += np.einsum("bij,bj->bi", poses[:, :3, :3], back_m)
        behind[raised] = _holders(points, poses, swept_m, swept_m) >= 0
    return holders, behind


def _holders(points: F32, grid_from_box: F64, half_m: F64, held_m: F64) -> I64:
    around = points_around(points, grid_from_box, np.add(held_m, (0, 0, BELOW_M)))
    return deepest(*around, half_m, held_m, points.shape[1]).astype(np.int64)


def flow_with(occupancy: Occupancy, cells: I64, velocities_mps: F64) -> F32:
    """Return its flow with the known ones of (N, 3) grid-frame velocities put in flat `cells`."""
    if occupancy.flow_mps is None:
        flow_mps = np.full((*occupancy.grid.shape, 2), np.nan, np.float32)
    else:
        flow_mps = np.array(occupancy.flow_mps, np.float32, order="C")
    known, axes = np.isfinite(velocities_mps[:, 0]), flow_mps.shape[3]
    flow_mps.reshape(-1, axes)[cells[known]] = velocities_mps[known, :axes]
    return flow_mps


def classes_under(costs: Costmap, raised: Bool, names: Sequence[str]) -> tuple[U8, Sequence[str]]:
    """Return a copy of the occupancy's classes and their names, or Occ3D's road and others."""
    if (given := costs.occupancy.semantics) is not None:
        return np.array(given, order="C"), names
    semantics = np.zeros(costs.grid.shape, np.uint8)
    semantics.put(costs.terrain.cells[~raised], _ROAD)
    return semantics, OCC3D_CLASSES


def classes_of(categories: Sequence[str], names: Sequence[str]) -> I64:
    """Return the index in `names` that holds each category, or -1."""
    found = {category: first_of(lineage(category), names) for category in set(categories)}
    return np.array([-1 if found[one] is None else found[one] for one in categories], np.int64)
