"""Occ3D's third stage: hold the occupied voxels against the image masks.

A voxel is only partly filled, so some pixels that look past an object's edge always cross its
voxels. A voxel is therefore judged by its whole outline in the picture, and only the fringe of an
object that the picture confirms may go: whatever a mask misses or misnames stays whole.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8, Array, Bool
from voxtide.core.occupancy import Occupancy, State
from voxtide.kernels.traversal import first_hit
from voxtide.kernels.visibility.pixels import shows
from voxtide.labels.classes import NO_VOTE, ClassScheme
from voxtide.labels.picture import Picture
from voxtide.labels.visibility import placed_in_cells

_CORNERS = np.array(list(product((0, 1), repeat=3)), np.float32).T  # (3, 8)
_AROUND = np.array([step for step in product((-1, 0, 1), repeat=3) if any(step)])
_BESIDE = _AROUND[_AROUND[:, 2] == 0]
_SKY = NO_VOTE - 1
_FEWEST_PIXELS = 9
_MOST_SHIFT = 0.25  # voxels that a mover may travel between the picture and the frame


def contradicted(occupancy: Occupancy, pictures: Sequence[Picture], scheme: ClassScheme) -> I64:
    """Return the flat indices of the occupied voxels that the masks show to be empty."""
    semantics, shape = occupancy.semantics, occupancy.grid.shape
    assert semantics is not None
    solid = occupancy.state == State.OCCUPIED.value
    flat = np.flatnonzero(solid)
    flat = flat[~scheme.is_ground[semantics.take(flat)]]
    cells, classes = np.array(np.unravel_index(flat, shape), np.float32), semantics.take(flat)
    supported, doubts = np.zeros(len(flat), np.bool_), []
    for picture in pictures:
        agreeing, against, shown = _judge(occupancy, picture, scheme, cells, classes)
        supported[agreeing] = True
        doubts.append((against, shown))

    doubted = np.unique(np.concatenate([against for against, _ in doubts]))
    doubted = doubted[~supported[doubted]]
    confirmed = np.full(shape, NO_VOTE, np.uint8)
    confirmed.put(flat[supported], classes[supported])
    is_fringe = (_next_to(confirmed, flat[doubted], _AROUND) == classes[doubted, None]).any(axis=1)
    doubted = doubted[is_fringe]
    # Level with the ground, a voxel holds the ground too.
    beside = flat[doubted], _BESIDE
    on_ground = _next_to(solid, *beside) & scheme.is_ground[_next_to(semantics, *beside)]
    doubted = doubted[~on_ground.any(axis=1)]

    solid.put(flat[doubted], False)
    gone = []
    for picture, (against, shown) in zip(pictures, doubts, strict=True):
        kept = np.isin(against, doubted)
        against, shown = against[kept], shown[kept]
        origin = placed_in_cells(occupancy, picture.camera)[1]
        hits, entries = _cast(solid, origin, cells.T[against] + 0.5 - origin)
        behind = semantics.take(hits)
        agrees = (behind == shown) | (scheme.is_ground[behind] & scheme.is_ground[shown])
        gone.append(flat[against[np.where(hits < 0, shown == _SKY, agrees & (entries > 1))]])
    return np.unique(np.concatenate(gone))


def count_agreement(occupancy: Occupancy, picture: Picture, scheme: ClassScheme) -> tuple[int, int]:
    """Return how many sampled pixels have their first occupied voxel's class, and of how many."""
    assert occupancy.semantics is not None
    pixels, directions = picture.optics.samples
    shown = scheme.of_log_class[picture.mask[pixels[:, 1], pixels[:, 0]]]
    named = shown != NO_VOTE
    turn, origin = placed_in_cells(occupancy, picture.camera)
    hits, _ = _cast(occupancy.state == State.OCCUPIED.value, origin, directions[named] @ turn.T)
    agrees = occupancy.semantics.take(hits[hits >= 0]) == shown[named][hits >= 0]
    return int(agrees.sum()), len(agrees)


def _judge(
    occupancy: Occupancy, picture: Picture, scheme: ClassScheme, cells: F32, classes: U8
) -> tuple[I64, I64, U8]:
    """Return which (3, N) cells a picture supports, which not, and what it shows instead."""
    world_from_cell = occupancy.world_from_grid @ occupancy.grid.grid_from_cell
    near, found = picture.place(world_from_cell, cells + np.float32(0.5))
    centres = np.rint(found[:, :2]).astype(np.int64)
    columns, rows = np.clip(centres, 0, np.array(picture.mask.shape[::-1]) - 1).T
    ids = scheme.of_log_class.copy()
    ids[list(picture.sky)] = _SKY
    shown = ids[picture.mask[rows, columns]]
    plain = (shown == classes[near]) & (columns == centres[:, 0]) & (rows == centres[:, 1])
    rest, shown = near[~plain], shown[~plain]

    boxes, whole = _outlines(picture, world_from_cell, cells[:, rest])
    rest, shown = rest[whole], shown[whole]
    agrees, unsure = shows(picture.mask, ids, NO_VOTE, boxes, classes[rest])
    against = ~agrees & ~unsure & ((boxes[:, 2:] - boxes[:, :2] + 1).prod(axis=1) >= _FEWEST_PIXELS)
    if occupancy.flow_mps is not None:
        speeds_mps = np.linalg.norm(occupancy.flow_mps[tuple(cells[:, rest].astype(int))], axis=1)
        lag_s = abs(picture.camera.timestamp_ns - occupancy.timestamp_ns) * 1e-9
        if lag_s:
            against &= speeds_mps * lag_s <= _MOST_SHIFT * occupancy.grid.voxel_size_m
    return np.concatenate([near[plain], rest[agrees]]), rest[against], shown[against]


def _outlines(picture: Picture, world_from_cell: F64, cells: F32) -> tuple[I64, Bool]:
    """Return the (M, 4) boxes of pixels around those of (3, N) cells that are wholly in view."""
    corners = np.ascontiguousarray(_CORNERS[:, :, None] + cells[:, None]).reshape(3, -1)
    near, found = picture.place(world_from_cell, corners)
    pixels = np.full((2, corners.shape[1]), np.nan, np.float32)
    pixels[:, near] = found.T[:2]
    by_corner = pixels.reshape(2, 8, -1)
    boxes = np.concatenate([np.floor(by_corner.min(axis=1)), np.ceil(by_corner.max(axis=1))]).T
    whole = ~np.isnan(boxes[:, 0])
    return np.ascontiguousarray(boxes[whole], np.int64), whole


def _next_to(layer: Array, flat: I64, steps: I64) -> Array:
    """Return a layer's (N, steps) values around N voxels. Its edge is repeated outwards."""
    cells = (
        at[:, None] + by
        for at, by in zip(np.unravel_index(flat, layer.shape), steps.T, strict=True)
    )
    return np.asarray(layer.take(np.ravel_multi_index(tuple(cells), layer.shape, mode="clip")))


def _cast(solid: Bool, origin: F64, directions: F64) -> tuple[I64, F64]:
    origins = np.tile(origin, (len(directions), 1))
    return first_hit(np.ascontiguousarray(solid), origins, np.ascontiguousarray(directions))[:2]
