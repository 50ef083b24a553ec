"""Connected obstacle columns, measured and followed from frame to frame."""

from dataclasses import dataclass
from itertools import count
from typing import Literal

import numpy as np

from voxtide.core.arrays import F64, I64, Bool
from voxtide.core.flow import flow_at, is_known, is_moving
from voxtide.core.poses import invert, transform
from voxtide.ground.smear import patch_columns
from voxtide.planning.costmap import Cell, Costmap
from voxtide.tracking.pairing import pair_off

_LONG_M = 6.0  # longer than a van
_REMEMBER_NS = 10**9
_MOVING_SHARE, _STANDING_SHARE, _TRAIL_SHARE = 0.2, 0.5, 0.8
_SLIP_M = 0.4  # how far from where it is expected an obstacle is still looked for


@dataclass(frozen=True, eq=False)
class Obstacle:
    """Something in the vehicle's way that no box explains, in the grid's frame."""

    id: int
    """Even, and the same from frame to frame."""
    kind: Literal["compact", "long", "trail"]
    """A long one is over 6 m. A trail lies where a moving box just was, and may be its ghost."""
    centre_m: tuple[float, float]
    length_m: float
    width_m: float
    yaw_rad: float
    """From the grid's x to its length."""
    height_m: float
    """Over the road."""
    velocity_mps: tuple[float, float]
    """From the occupancy's flow; NaN if unknown."""
    age_s: float
    voxels: I64
    """(N, 3) indices."""


class Obstacles:
    """An obstacle keeps the id of the earlier one that it overlaps most, in the world."""

    def __init__(self) -> None:
        self._numbers = count(2, 2)
        self.forget()

    def forget(self) -> None:
        """End every track."""
        self._born_ns: dict[int, int] = {}
        self._ids, self._seen_ns = np.zeros((2, 0), np.int64)
        self._places_m, self._velocities_mps = np.zeros((2, 0, 3))
        """Of each remembered column, in the world."""

    def follow(self, costs: Costmap, loose: Bool, behind: Bool) -> tuple[Obstacle, ...]:
        """Return the obstacles made of the terrain's `loose` voxels."""
        grid, terrain, time_ns = costs.grid, costs.terrain, costs.occupancy.timestamp_ns
        labels, total = _connect(costs, loose)
        ids = self._identify(costs, labels, total)
        rows = np.flatnonzero(loose & (labels.take(terrain.columns) > 0))
        rows = rows[np.argsort(labels.take(terrain.columns[rows]), kind="stable")]
        groups = labels.take(terrain.columns[rows]) - 1
        starts = groups.searchsorted(np.arange(total))
        voxels = np.column_stack(np.unravel_index(terrain.cells[rows], grid.shape))
        firsts = np.flatnonzero(np.diff(terrain.columns[rows], prepend=-1))
        places_m, owners = grid.centres_m(voxels[firsts]), groups[firsts]
        velocities_mps = _velocities(costs, terrain.cells[rows], groups)
        self._remember(costs, ids[owners], places_m, velocities_mps[owners])
        if not total:
            return ()
        centres_m, sizes_m, yaws_rad = _rectangles(places_m[:, :2], owners)
        sizes_m += grid.voxel_size_m
        is_trail = (_means(groups, behind[rows]) > _TRAIL_SHARE) & velocities_mps.any(axis=1)
        measures = zip(
            ids.tolist(),
            np.where(is_trail, "trail", np.where(sizes_m[0] > _LONG_M, "long", "compact")).tolist(),
            map(tuple, centres_m.tolist()),
            *sizes_m.tolist(),
            yaws_rad.tolist(),
            np.maximum.reduceat(terrain.height_m[rows], starts).tolist(),
            map(tuple, velocities_mps.tolist()),
            [(time_ns - self._born_ns[one]) / 1e9 for one in ids.tolist()],
            np.split(voxels, starts[1:]),
            strict=True,
        )
        return tuple(Obstacle(*row) for row in measures)

    def _identify(self, costs: Costmap, labels: I64, total: int) -> I64:
        grid, occupancy = costs.grid, costs.occupancy
        ages_ns = occupancy.timestamp_ns - self._seen_ns
        expected_m = self._places_m + self._velocities_mps * (ages_ns[:, None] / 1e9)
        expected_m = transform(invert(occupancy.world_from_grid), expected_m)
        cells = np.floor((expected_m[:, :2] - grid.lower_m[:2]) / grid.voxel_size_m)
        fresh = ((cells >= 0) & (cells < labels.shape)).all(axis=1) & (ages_ns <= _REMEMBER_NS)
        hits = _labels_near(labels, cells[fresh].astype(np.int64), grid.voxel_size_m)
        pairs, votes = np.unique((self._ids[fresh] << 32 | hits)[hits > 0], return_counts=True)
        ids = pair_off((pairs & 0xFFFFFFFF) - 1, pairs >> 32, -votes, total)
        for row in np.flatnonzero(ids == 0):
            ids[row] = number = next(self._numbers)
            self._born_ns[number] = occupancy.timestamp_ns
        return ids

    def _remember(self, costs: Costmap, ids: I64, places_m: F64, velocities_mps: F64) -> None:
        """Keep these columns, and those of obstacles that have only just gone missing."""
        pose, time_ns = costs.occupancy.world_from_grid, costs.occupancy.timestamp_ns
        kept = ~np.isin(self._ids, ids) & (time_ns - self._seen_ns <= _REMEMBER_NS)
        in_world_mps = np.nan_to_num(velocities_mps) @ pose[:3, :2].T
        self._ids = np.concatenate([self._ids[kept], ids])
        self._seen_ns = np.concatenate([self._seen_ns[kept], np.full(len(ids), time_ns)])
        self._places_m = np.concatenate([self._places_m[kept], transform(pose, places_m)])
        self._velocities_mps = np.concatenate([self._velocities_mps[kept], in_world_mps])
        self._born_ns = {one: self._born_ns[one] for one in np.unique(self._ids).tolist()}


def _connect(costs: Costmap, loose: Bool) -> tuple[I64, int]:
    """Number the connected columns that a loose voxel blocks, which a branch overhead does not."""
    from scipy import ndimage

    grid, terrain = costs.grid, costs.terrain
    bottom_m = grid.lower_m[2] + terrain.cells % grid.shape[2] * grid.voxel_size_m
    low = bottom_m - terrain.road_z_m.take(terrain.columns) <= costs.vehicle.height_m
    blocked = np.zeros(costs.cells.shape, np.bool_)
    blocked.put(terrain.columns[loose & (low | (not terrain.road.found))], True)
    blocked &= costs.cells == Cell.OBSTACLE.value
    side = patch_columns(grid.voxel_size_m)  # on a fine grid, one surface has gaps between beams
    labels, total = ndimage.label(ndimage.maximum_filter(blocked, side), np.ones((3, 3)))
    return labels * blocked, total


def _labels_near(labels: I64, cells: I64, size_m: float) -> I64:
    """Return the label at each of (N, 2) cells, or else one close by, or 0."""
    hits = labels[cells[:, 0], cells[:, 1]].astype(np.int64)
    missed, reach = np.flatnonzero(hits == 0), min(max(round(_SLIP_M / size_m), 1), 4)
    steps = np.arange(-reach, reach + 1)
    x, y = ((cells[missed, axis, None] + steps).clip(0, labels.shape[axis] - 1) for axis in (0, 1))
    hits[missed] = labels[x[:, :, None], y[:, None]].max(axis=(1, 2))
    return hits


def _means(groups: I64, values: F64 | Bool) -> F64:
    return np.asarray(np.bincount(groups, values) / np.bincount(groups), np.float64)


def _velocities(costs: Costmap, cells: I64, groups: I64) -> F64:
    """Return each group's (2,) velocity: that of its moving voxels, or zero, or NaN."""
    if costs.occupancy.flow_mps is None or not len(cells):
        return np.full((groups.max(initial=-1) + 1, 2), np.nan)
    flows = flow_at(costs.occupancy, cells)[:, :2]
    moves = is_moving(flows)
    moving, standing = _means(groups, moves), _means(groups, is_known(flows) & ~moves)
    sums = np.column_stack([_means(groups, np.where(moves, flow, 0)) for flow in flows.T])
    mean_mps = sums / np.maximum(moving, 1e-9)[:, None]
    still_mps = np.where(standing >= _STANDING_SHARE, 0.0, np.nan)[:, None]
    return np.where((moving > _MOVING_SHARE * (moving + standing))[:, None], mean_mps, still_mps)


def _rectangles(places_m: F64, groups: I64) -> tuple[F64, F64, F64]:
    """Return each group's (G, 2) centres, (2, G) sizes and (G,) yaws, along its main axis."""
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    x, y = (xs - _means(groups, xs)[groups] for xs in places_m.T)
    yaws_rad = np.arctan2(2 * _means(groups, x * y), _means(groups, x * x - y * y)) / 2
    ways = np.exp(1j * yaws_rad)
    turned = (places_m @ (1, 1j)) / ways[groups]
    local = np.array([turned.real, turned.imag])
    low, high = (end.reduceat(local, starts, axis=1) for end in (np.minimum, np.maximum))
    centres = ((1, 1j) @ (low + high)) / 2 * ways
    return np.column_stack([centres.real, centres.imag]), high - low, yaws_rad
