"""What every view draws: obstacles by height or class, on a floor that says what was seen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from voxtide.core.arrays import F64, I64, U8, Array, Bool
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy, State
from voxtide.ground.road import Road, without_interior
from voxtide.ground.terrain import (
    DROP_M,
    ROAD_TOLERANCE_M,
    Terrain,
    surface_z_m,
    survey,
    under_origin,
)

ROAD = 2
"""Voxel codes go on from `State`: 0 unobserved, 1 free, 2 occupied by the road."""
OBSTACLE = 3
"""Code `OBSTACLE + n` is occupied, with its surface `n * HEIGHT_STEP_M` above the road."""
HEIGHT_STEP_M = 0.1
BAND_TOP_M = 1.5
"""The floor speaks for the voxels between the road and this height."""
HEADROOM_M = 2.0
DRAWN_LAYERS = ("top_m", "semantics", "interior")
"""A scene needs no other optional layer."""
MOTION_LAYERS = ("flow_mps", "instance", "forecast")
"""What its flow colours and its futures need too."""

_CEILING_SHARE = 0.3
_MIN_WINDOW_M = 10.0
_SLACK_M = 0.05  # the road's fit may be off by this
_BATCH = 1 << 19  # voxels; a fine grid's earth has millions


class Floor(IntEnum):
    """What is known of the space just above the road in one column."""

    UNOBSERVED = 0
    ONLY_ROAD = 1
    """Unobserved, over a road that gave a return."""
    PARTLY_SEEN = 2
    FREE = 3
    FREE_ROAD = 4
    """Free, over a road that gave a return."""


_WITH_ROAD = np.array([Floor.ONLY_ROAD] * 2 + [Floor.PARTLY_SEEN] + [Floor.FREE_ROAD] * 2)


@dataclass(frozen=True, eq=False)
class Classes:
    """The class ids that colour a scene. Where they colour nothing, they are 0."""

    voxels: U8
    """(X, Y, Z) of the obstacles."""
    floor: U8
    """(X, Y) of the road, where it is free."""
    names: tuple[str, ...]
    """By id. There may be too few."""
    colours: U8 | None = None
    """(N, 3) by id, in place of those that the names would give."""


@dataclass(frozen=True, eq=False)
class Scene:
    grid: GridSpec
    voxels: U8
    """(X, Y, Z) codes."""
    floor: U8
    """(X, Y) `Floor`s."""
    road: Road
    road_z_m: F64
    """(X, Y)"""
    ceiling_m: float | None
    """Indoors, the height above the road at which to cut the scene open."""
    classes: Classes | None

    @property
    def ego_road_z_m(self) -> float:
        """The road's z under the origin, or as near to it as the grid reaches."""
        return under_origin(self.grid, self.road_z_m)

    def obstacles(self) -> Bool:
        """Return which (X, Y, Z) voxels are obstacles under the ceiling."""
        highest = 255 if self.ceiling_m is None else height_code(self.ceiling_m)
        return (self.voxels >= OBSTACLE) & (self.voxels <= highest)

    def legend(self) -> dict[int, str]:
        """Return the name of each class in the scene, by id."""
        if self.classes is None:
            return {}
        paved = self.classes.floor[self.floor == Floor.FREE_ROAD.value]
        ids = np.union1d(self.classes.voxels[self.voxels >= OBSTACLE], paved).tolist()
        names = self.classes.names
        return {k: names[k].replace("_", " ") if k < len(names) else f"class {k}" for k in ids}

    def window(self) -> tuple[slice, slice]:
        """Return the columns to show: the grid, halved around the ego while little is lost.

        So a room fills the picture, and the steps are too coarse to flicker in an animation.
        """
        seen = self.floor != Floor.UNOBSERVED.value
        ego = np.negative(self.grid.lower_m[:2]) / self.grid.voxel_size_m
        window, half = (slice(0, seen.shape[0]), slice(0, seen.shape[1])), max(seen.shape) / 4
        while 2 * half * self.grid.voxel_size_m >= _MIN_WINDOW_M:
            low, high = (np.clip(np.round(ego + d), 0, seen.shape).tolist() for d in (-half, half))
            inner = slice(int(low[0]), int(high[0])), slice(int(low[1]), int(high[1]))
            if seen[inner].sum() <= 0.97 * seen.sum() or self._obstacle_share(inner) < 0.97:
                break
            window, half = inner, half / 2
        return window

    def _obstacle_share(self, window: tuple[slice, slice]) -> float:
        inside, total = (
            np.count_nonzero(v >= OBSTACLE) for v in (self.voxels[window], self.voxels)
        )
        return float(inside / total) if total else 1.0


def height_code(height_m: Array | float) -> U8:
    """Return the codes of obstacles at these heights above the road."""
    steps = np.clip(np.round(np.divide(height_m, HEIGHT_STEP_M)), 0, 255 - OBSTACLE)
    return np.asarray(steps + OBSTACLE, np.uint8)


def make_scene(occupancy: Occupancy, class_names: Sequence[str] = ()) -> Scene:
    """Find the road, tell obstacles from it, and sum up each column."""
    grid, terrain = occupancy.grid, survey(without_interior(occupancy))
    road, road_z_m = terrain.road, terrain.road_z_m
    columns, height_m, is_road = terrain.columns, terrain.height_m, terrain.is_road()
    voxels = occupancy.state.copy()
    voxels.ravel()[terrain.cells] = np.where(is_road, ROAD, height_code(height_m))
    _mark_interior(voxels, occupancy, terrain)
    floor = _floor(occupancy, road_z_m, ROAD_TOLERANCE_M if road.found else 0.0)
    sunken = height_m < -DROP_M
    _mark_road(floor.ravel(), columns[is_road & ~sunken], columns[is_road & sunken])
    ceiling_m = _ceiling_m(floor, columns[~is_road], height_m[~is_road], grid.voxel_size_m)
    classes = None
    if occupancy.semantics is not None:
        ids = np.asarray(occupancy.semantics, np.uint8)
        paving = _paving(ids, terrain) * (floor == Floor.FREE_ROAD.value)
        classes = Classes(ids * (voxels >= OBSTACLE), paving, tuple(class_names))
    return Scene(grid, voxels, floor, road, road_z_m, ceiling_m, classes)


def _mark_interior(voxels: U8, occupancy: Occupancy, terrain: Terrain) -> None:
    """The earth is drawn as road, and the inside of anything higher as an obstacle."""
    if occupancy.interior is None:
        return
    inside = np.ravel(occupancy.interior & (occupancy.state == State.OCCUPIED.value))
    for start in range(0, len(inside), _BATCH):
        cells = start + np.flatnonzero(inside[start : start + _BATCH])
        height_m = surface_z_m(occupancy, cells) - terrain.road_z_m.take(cells // voxels.shape[2])
        is_earth = terrain.road.found & (height_m < ROAD_TOLERANCE_M)
        voxels.ravel()[cells] = np.where(is_earth, ROAD, height_code(height_m))


def _paving(ids: U8, terrain: Terrain) -> U8:
    """Return the (X, Y) class of each column's highest road voxel."""
    cells, columns = (values[terrain.is_road()] for values in (terrain.cells, terrain.columns))
    highest = np.diff(columns, append=-1) != 0
    paving = np.zeros(ids.shape[:2], np.uint8)
    paving.flat[columns[highest]] = ids.take(cells[highest])
    return paving


def _floor(occupancy: Occupancy, road_z_m: F64, clearance_m: float) -> U8:
    """A column is free only if no voxel of the band over its road is unobserved.

    What lies above the grid is.
    """
    grid = occupancy.grid
    road = (road_z_m.ravel() - grid.lower_m[2]) / grid.voxel_size_m
    first = np.ceil(road + clearance_m / grid.voxel_size_m - 1e-3).astype(np.intp)
    last = np.ceil(road + BAND_TOP_M / grid.voxel_size_m - 1e-3).astype(np.intp) - 1
    all_seen = road + (BAND_TOP_M - _SLACK_M) / grid.voxel_size_m <= grid.shape[2]
    first, last = (np.clip(k, 0, grid.shape[2] - 1) for k in (first, np.maximum(first, last)))
    state, starts = occupancy.state.ravel(), np.arange(len(road)) * grid.shape[2]
    any_free = np.zeros(len(road), np.bool_)
    for step in range((last - first).max() + 1):
        layer = state.take(starts + np.minimum(first + step, last))
        any_free |= layer == State.FREE.value
        all_seen &= layer != State.UNOBSERVED.value
    floor = any_free * np.where(all_seen, Floor.FREE.value, Floor.PARTLY_SEEN.value)
    return floor.astype(np.uint8).reshape(grid.shape[:2])


def _mark_road(floor: U8, paved: I64, sunken: I64) -> None:
    """Mark the flat columns with a road. Where the ground drops away, the floor would hide
    whatever stands down there, so it does not claim to be free."""
    with_road = _WITH_ROAD[floor[paved]]
    floor[sunken] = np.minimum(floor[sunken], Floor.PARTLY_SEEN.value)
    floor[paved] = with_road


def _ceiling_m(floor: U8, columns: I64, height_m: F64, voxel_size_m: float) -> float | None:
    """Return a height just under the ceiling, if obstacles hang over much of the open space."""
    is_open = floor.ravel() >= Floor.PARTLY_SEEN.value
    lowest = np.diff(columns, prepend=-1) > 0
    overhead_m = height_m[lowest & (height_m > BAND_TOP_M) & is_open[columns]]
    if len(overhead_m) <= _CEILING_SHARE * is_open.sum():
        return None
    under_m = np.quantile(overhead_m, 0.1, method="lower") - max(0.2, voxel_size_m / 2)
    return max(BAND_TOP_M, math.floor(under_m / HEIGHT_STEP_M) * HEIGHT_STEP_M)
