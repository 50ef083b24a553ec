"""Give each box the returns that belong to it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from voxtide.core.arrays import U8
from voxtide.core.kinship import lineage
from voxtide.kernels.boxes.claims import BELOW_M, deepest
from voxtide.kernels.boxes.owners import OBJECT, SCENERY, UNKNOWN, give_owners
from voxtide.tracking.box_claims import margins_m, points_around
from voxtide.tracking.box_tracks import Placed
from voxtide.tracking.motion import PASSING, Motion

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
    held_m = half_m + margins_m(boxes, moves)
    reach_m = held_m + np.array([_SURROUNDINGS_M, _SURROUNDINGS_M, BELOW_M])
    reach_m[:, 1] += moves * np.maximum(_SWING * boxes.size_m[:, 0] - _SURROUNDINGS_M, 0)

    around = points_around(scan.points, scan_from_box, reach_m)
    holders = deepest(*around, half_m, held_m, len(scan))
    known = kinds.take(scan.classes(255)) if kinds.any() else np.zeros(len(scan), np.uint8)
    sizes_m = np.stack([half_m, held_m, reach_m], axis=1)
    give_owners(*around, sizes_m, holders, known, moves, boxes.tracks, PASSING, owners)
    return owners
