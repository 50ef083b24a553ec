"""Each occupied cell's class."""

import numpy as np

from voxtide.core.arrays import I64, U8, Array, Bool
from voxtide.core.grid import GridSpec
from voxtide.kernels.labels.filling import spread_classes
from voxtide.kernels.labels.points import NO_CLASS
from voxtide.labels.classes import ClassScheme
from voxtide.labels.point_set import groups
from voxtide.tracking.motion import STATIC

_SPREAD_M = 1.6


def elect(votes: Array, scheme: ClassScheme) -> U8:
    """Return the majority of (N, classes) votes, or `NO_CLASS`. Any obstacle beats the ground."""
    outranking = np.where(scheme.is_ground[: votes.shape[1]], 0, 1 << 24).astype(np.int32)
    scores = votes + outranking * (votes > 0)
    winners = scores.argmax(axis=1)
    voted = np.take_along_axis(scores, winners[:, None], axis=1)[:, 0] > 0
    return np.where(voted, winners, NO_CLASS).astype(np.uint8)


def name_the_rest(
    classes: U8, cells: I64, owners: Array, ground: Bool, grid: GridSpec, scheme: ClassScheme
) -> None:
    """Give cells without a vote their object's class, their neighbours', or else a plain one."""
    owned = np.flatnonzero(owners != STATIC)
    for owner, members in groups(owners[owned]):
        mine = owned[members]
        counts = np.bincount(classes[mine], minlength=NO_CLASS)[:NO_CLASS]
        counts[scheme.is_ground[:NO_CLASS]] = 0
        commonest = counts.argmax() if owner > 0 and counts.any() else scheme.mover
        classes[mine[classes[mine] == NO_CLASS]] = commonest
    unknown = np.flatnonzero(classes == NO_CLASS)
    known = np.flatnonzero((classes != NO_CLASS) & (owners == STATIC))
    if len(unknown) and len(known):
        dense = np.full(grid.shape, NO_CLASS, np.uint8)
        dense.ravel()[cells[known]] = classes[known]
        places = np.stack(np.unravel_index(cells[unknown], grid.shape), axis=1)
        rounds = round(_SPREAD_M / grid.voxel_size_m)
        spread_classes(dense, places, ground[unknown], scheme.is_ground, rounds)
        classes[unknown] = dense.ravel()[cells[unknown]]
        unknown = unknown[classes[unknown] == NO_CLASS]
    classes[unknown] = np.where(ground[unknown], scheme.ground, scheme.static)
