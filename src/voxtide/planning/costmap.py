"""An occupancy as one vehicle meets it, seen from above."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from voxtide.core.arrays import F32, F64, U8, Bool
from voxtide.core.grid import GridSpec
from voxtide.core.kinship import is_ground
from voxtide.core.occupancy import Occupancy
from voxtide.core.vehicle import Caution, Vehicle
from voxtide.ground.columns import column_flags
from voxtide.ground.road import without_interior
from voxtide.ground.smear import patch_columns
from voxtide.ground.terrain import Terrain, survey
from voxtide.kernels.ground import columns as c
from voxtide.kernels.planning.distance import distances
from voxtide.kernels.planning.pockets import opened, small_parts

_VEHICLE, _CAUTION = Vehicle(), Caution()
_SEEN_M = 1.5  # a LiDAR on the roof sees little above itself
_ROAD_OVER_FLOOR_M = 1.0
_FIT_M = 0.07  # a kerb lifts the fitted ground over the gutter beside it
_WHEEL_SHARE = 0.25  # of a vehicle's width: its wheels span a smaller hole


class Cell(IntEnum):
    """What a column is to the vehicle. The first three are `State`'s values."""

    UNOBSERVED = 0
    FREE = 1
    OBSTACLE = 2
    DROP = 3


_CELLS = np.array(
    [
        Cell.OBSTACLE if f & c.BLOCKED else Cell.DROP if f & c.DROP else bool(f & c.CLEAR)
        for f in range(64)
    ],
    np.uint8,
)


@dataclass(frozen=True, eq=False)
class Costmap:
    """Every array is (X, Y) on the occupancy's own grid."""

    occupancy: Occupancy
    vehicle: Vehicle
    caution: Caution
    class_names: tuple[str, ...]
    terrain: Terrain
    cells: U8
    """Each column's `Cell`. It is free only if all of it was seen, up to 1.5 m."""
    paved: Bool
    """Where the ground was seen."""
    crossed: Bool
    """Where beams passed lower than a person's height, so that nobody stands there unseen."""
    crossed_high: Bool
    """Where they passed at most half as high again."""
    height_m: F32
    """Of what stands on the ground, less anything far overhead; 0 under the step limit."""
    obstacle_distance_m: F32
    """From centre to centre of the nearest obstacle or drop; infinite if there is none."""
    unobserved_distance_m: F32
    """The same for unobserved columns, and for what lies outside the grid."""
    smallest_step_m: float
    """Anything lower may pass for the road: the step limit, or without `top_m` a whole voxel."""

    @property
    def grid(self) -> GridSpec:
        return self.occupancy.grid

    @property
    def ground_z_m(self) -> F64:
        """The ground's z in the grid's frame."""
        return self.terrain.road_z_m

    @property
    def blocked(self) -> Bool:
        """The obstacles and the drops."""
        return np.asarray(self.cells >= Cell.OBSTACLE.value)

    def assuming(self, vehicle: Vehicle | None, caution: Caution | None) -> "Costmap":
        """Return this map for another vehicle or caution, made again if need be."""
        vehicle, caution = vehicle or self.vehicle, caution or self.caution
        if (vehicle, caution.person_height_m) == (self.vehicle, self.caution.person_height_m):
            return self if caution == self.caution else replace(self, caution=caution)
        return costmap(self.occupancy, vehicle, caution, class_names=self.class_names)


def costmap(
    occupancy: Occupancy,
    vehicle: Vehicle = _VEHICLE,
    caution: Caution = _CAUTION,
    *,
    class_names: Sequence[str] = (),
) -> Costmap:
    """Return what a vehicle would meet in each column, relative to the local ground.

    Where there is no `top_m`, `class_names` let a class tell a low obstacle from the road.
    """
    occupancy = without_interior(occupancy)
    grid, size_m, terrain = occupancy.grid, occupancy.grid.voxel_size_m, survey(occupancy)
    lift_m = 0.0
    if not terrain.road.found:  # then it may be anywhere from the lowest layer seen to the usual
        lift_m = max(grid.lower_m[2] + _ROAD_OVER_FLOOR_M - terrain.road_z_m[0, 0], 0.0)
    elif occupancy.top_m is None and occupancy.semantics is not None:
        low_m = max(vehicle.step_m, terrain.blur_m)
        terrain = _with_classes(terrain, occupancy.semantics, class_names, low_m)
    flags, height_m = column_flags(
        occupancy,
        terrain,
        step_m=vehicle.step_m + lift_m,
        seen_m=_SEEN_M + lift_m,
        top_m=vehicle.height_m + lift_m,
        drop_m=vehicle.step_m + _FIT_M,
        beam_m=caution.person_height_m + lift_m,
    )
    cells, paved = _CELLS.take(flags), flags & c.PAVED != 0
    if (side := min(patch_columns(size_m), int(_WHEEL_SHARE * vehicle.width_m / size_m))) > 1:
        drops = cells == Cell.DROP.value
        cells[_false_drops(drops, paved, side, terrain.smeared)] = Cell.UNOBSERVED
    unobserved = np.ones(np.add(cells.shape, 2), np.bool_)
    np.equal(cells, Cell.UNOBSERVED.value, out=unobserved[1:-1, 1:-1])
    return Costmap(
        occupancy,
        vehicle,
        caution,
        tuple(class_names),
        terrain,
        cells,
        paved=paved,
        crossed=flags & c.CROSSED != 0,
        crossed_high=flags & c.CROSSED_HIGH != 0,
        height_m=np.where(height_m > lift_m, height_m - np.float32(lift_m), height_m),
        obstacle_distance_m=distances(cells >= Cell.OBSTACLE.value, size_m),
        unobserved_distance_m=distances(unobserved, size_m)[1:-1, 1:-1],
        smallest_step_m=max(vehicle.step_m, size_m if occupancy.top_m is None else 0.0),
    )


def _false_drops(drops: Bool, paved: Bool, side: int, smeared: bool) -> Bool:
    """Return the drops that leave no square of `side` without road, and are no slot in it either.

    Specks come from mirrored beams. In a smeared road, long ones are rings of its lower layers.
    """
    narrow = drops & ~opened(~paved, side)
    if smeared:
        return narrow
    return narrow & (small_parts(drops, np.ones(drops.shape, np.float32), side) > 0)


def _with_classes(terrain: Terrain, semantics: U8, names: Sequence[str], low_m: float) -> Terrain:
    """Return the terrain with what is in the road's layer, but of no ground class, raised."""
    is_thing = np.zeros(256, np.bool_)
    is_thing[: len(names)] = [not is_ground(name) for name in names[:256]]
    raised = is_thing[np.ravel(semantics)[terrain.cells]] & (terrain.height_m > -low_m)
    height_m = np.where(raised, np.maximum(terrain.height_m, low_m * 1.001), terrain.height_m)
    return replace(terrain, height_m=height_m)
