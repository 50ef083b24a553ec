"""Where a grid's road lies, which is the zero of every height in views and flat maps."""

from dataclasses import dataclass, replace

import numpy as np

from voxtide.core.arrays import F64, I64, as_packed
from voxtide.core.occupancy import Occupancy
from voxtide.kernels.ground.bends import fit_bends, grow_plane
from voxtide.kernels.ground.surfaces import count_observed

_NODE_SPACING_M = 2.5
_MAX_NODES = 41
_MAX_SAMPLES = 4000
_MIN_SHARE = 0.03  # of the observed columns; anything smaller is an object, not a road
_MIN_COLUMNS = 25
_FLOATING_WEIGHT = 0.1  # a surface with free space under it is seldom a road


@dataclass(frozen=True, eq=False)
class Road:
    """A smooth surface over the whole grid, which passes under whatever stands on it."""

    nodes_m: F64
    """(A, B) z at evenly spaced nodes, from one corner of the grid to the other."""
    slope: F64
    """(2,) the overall rise along x and y."""
    found: bool

    def under_columns(self, shape: tuple[int, ...]) -> F64:
        """Return the (X, Y) z at the centre of each column."""
        return _stretched(_stretched(self.nodes_m.T, shape[1]).T, shape[0])


def without_interior(occupancy: Occupancy) -> Occupancy:
    """Return the occupancy with the inside of solids and of the earth unobserved, as a sensor
    leaves it. Only then is the road the lowest occupied voxel of its column."""
    if occupancy.interior is None:
        return occupancy
    return replace(occupancy, state=occupancy.state * ~occupancy.interior, interior=None)


def find_road(occupancy: Occupancy, columns: I64, z_m: F64, floating: int) -> Road:
    """Fit the road to the lowest surfaces that face up, of which some have free space under them.

    With no road in sight, heights count from the bottom of the lowest observed layer.
    """
    grid, state = occupancy.grid, occupancy.state
    support = len(columns) - (1 - _FLOATING_WEIGHT) * floating
    if support < max(_MIN_COLUMNS, _MIN_SHARE * count_observed(as_packed(state, np.uint8))):
        lowest = int(state.any(axis=(0, 1)).argmax())
        level_m = grid.lower_m[2] + lowest * grid.voxel_size_m
        return Road(np.full((2, 2), level_m), np.zeros(2), found=False)
    chosen = np.s_[:: 1 + len(columns) // _MAX_SAMPLES]
    extent_m = np.multiply(grid.shape[:2], grid.voxel_size_m)
    xy_m = (np.stack(np.divmod(columns[chosen], grid.shape[1]), 1) + 0.5) * grid.voxel_size_m
    tolerance_m = 0.15 if occupancy.top_m is not None else max(0.15, 0.7 * grid.voxel_size_m)
    z_m = z_m[chosen]
    level_m, slope = _fit_plane(xy_m, z_m, np.negative(grid.lower_m[:2]), tolerance_m)
    counts = np.clip(np.round(extent_m / _NODE_SPACING_M).astype(int) + 1, 2, _MAX_NODES)
    x_m, y_m = map(np.linspace, (0, 0), extent_m, counts)
    plane_m = level_m + np.add.outer(x_m * slope[0], y_m * slope[1])
    rise_m = z_m - level_m - xy_m @ slope
    along_x, along_y = plane_m.shape
    bends_m = fit_bends(xy_m / extent_m * (counts - 1), rise_m, along_x, along_y, tolerance_m)
    return Road(plane_m + bends_m, slope, found=True)


def _fit_plane(xy_m: F64, z_m: F64, ego_m: F64, tolerance_m: float) -> tuple[float, F64]:
    """Grow a plane outward from the ego, and return its z at xy = 0 and its slope."""
    order = np.argsort(np.hypot(*(xy_m - ego_m).T).astype(np.float16).view(np.int16), kind="stable")
    xy_m, z_m = xy_m.take(order, axis=0), z_m[order]
    first = max(8, len(z_m) // 16)
    centre_m = xy_m[:first].mean(axis=0)
    level_m = np.sort(z_m[:first])[int(0.4 * (first - 1))]
    plane = grow_plane(xy_m - centre_m, z_m, first, level_m, tolerance_m)
    return float(plane[0] - centre_m @ plane[1:]), plane[1:]


def _stretched(nodes: F64, cells: int) -> F64:
    """Return rows interpolated at the centres of `cells`. A matrix product would wake BLAS's
    threads, which then spin."""
    position = (np.arange(cells) + 0.5) / cells * (len(nodes) - 1)
    before = position.astype(int)
    steps = np.diff(nodes, axis=0).take(before, axis=0) * (position - before)[:, None]
    return np.asarray(nodes.take(before, axis=0) + steps)
