"""Give each box the returns that belong to it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from voxtide.core.arrays import F64, U8, Bool
from voxtide.core.kinship import lineage
from voxtide.kernels.boxes.claims import BELOW_M, SIDE, deepest, gather
from voxtide.kernels.boxes.owners import OBJECT, SCENERY, UNKNOWN, give_owners
from voxtide.kernels.window import FARTHEST_M
from voxtide.labels.box_tracks import Placed
from voxtide.tracking.motion import PASSING, Motion

_STANDING_M, _MOVING_M = 0.15, 0.3
_SWEEP_S = 0.1
_MOST_SWEPT_M = 4.0
_SURROUNDINGS_M = 1.0
_SWING = 0.2  # of its length: how far a trailer may stick out sideways


def kinds_of(class_names: Sequence[str]) -> U8:
    """Return for each of 256 point classes whether a box must, may or must not take it."""
    kinds = np.full(256, UNKNOWN, np.uint8)
    for index, name in enumerate(class_names):
        names = set(lineage(name))
        if "mover" in names:
            kinds[index] = OBJECT
        elif names & {"ground", "manmade", "vegetation"}:
            kinds[index] = SCENERY
    return kinds


def find_owners(motion: Motion, boxes: Placed, kinds: U8) -> NDArray[np.int32]:
    """Return the motion's owners, with those of the returns in and around the boxes set."""
    scan, owners = motion.scan, motion.owners.copy()
    scan_from_box = boxes.world_from_box.copy()
    scan_from_box[:, :3, 3] -= scan.centre_m
    moves = boxes.velocity_mps.any(axis=1) | (boxes.yaw_rate_radps != 0)
    half_m = boxes.size_m / 2
    held_m = half_m + _margins_m(boxes, moves)
    reach_m = held_m + np.array([_SURROUNDINGS_M, _SURROUNDINGS_M, BELOW_M])
    reach_m[:, 1] += moves * np.maximum(_SWING * boxes.size_m[:, 0] - _SURROUNDINGS_M, 0)

    across_m = np.einsum("bij,bj->bi", np.abs(scan_from_box[:, :2, :3]), reach_m)
    ends_m = scan_from_box[:, None, :2, 3] + across_m[:, None] * [[-1], [1]]
    ends_m = ends_m.clip(-FARTHEST_M, FARTHEST_M)
    corner_m = ends_m.min(axis=(0, 1))
    cell_m = max(float((ends_m - corner_m).max()) / (SIDE - 1), 0.5)
    cells = ((ends_m - corner_m) / cell_m).astype(np.int64).reshape(-1, 4)
    box_from_scan = np.asarray(np.linalg.inv(scan_from_box), np.float64)
    around = gather(scan.points, box_from_scan, reach_m, cells, corner_m, cell_m)

    holders = deepest(*around, half_m, held_m, len(scan))
    known = kinds.take(scan.classes(255)) if kinds.any() else np.zeros(len(scan), np.uint8)
    sizes_m = np.stack([half_m, held_m, reach_m], axis=1)
    give_owners(*around, sizes_m, holders, known, moves, boxes.tracks, PASSING, owners)
    return owners


def _margins_m(boxes: Placed, moves: Bool) -> F64:
    """Return how far outside each box, along its axes, its returns may lie."""
    along_mps = np.einsum("bij,bi->bj", boxes.world_from_box[:, :3, :3], boxes.velocity_mps)
    swing_mps = boxes.yaw_rate_radps[:, None] * boxes.size_m[:, [1, 0, 2]] * [0.5, 0.5, 0]
    swept_m = np.nan_to_num(np.abs(along_mps) + np.abs(swing_mps)) * _SWEEP_S
    base_m = np.where(moves, _MOVING_M, _STANDING_M)[:, None]
    return np.asarray(base_m + np.minimum(swept_m, _MOST_SWEPT_M))
