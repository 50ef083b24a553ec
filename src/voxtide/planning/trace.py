"""Where did my obstacle go? What each stage held at one place."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Frame
from voxtide.core.occupancy import Occupancy, State
from voxtide.core.poses import invert, transform
from voxtide.core.vehicle import Vehicle
from voxtide.planning.costmap import Cell, Costmap, costmap

Stage = Literal["grid", "returns", "voxels", "ground", "costmap"]
_VEHICLE = Vehicle()
_ROUGH_M = 0.05  # a road's own returns scatter this much
_MOST_M = 10.0


@dataclass(frozen=True)
class Returns:
    """One frame's returns at the place. Each that was dropped counts for its first cause."""

    count: int
    on_body: int
    beyond_range: int
    outside_grid: int
    heights_m: tuple[float, float] | None
    """The lowest and the highest over the ground."""
    in_the_way: int
    """Those kept, over the step limit and under the vehicle's height."""
    in_occupied: int
    """Those of them whose voxel is occupied."""
    dropped_in_the_way: int


@dataclass(frozen=True)
class Voxel:
    """An occupied voxel."""

    index: tuple[int, ...]
    top_m: float | None
    height_m: float
    """Over the ground."""
    class_name: str | None


@dataclass(frozen=True)
class Trace:
    place_m: tuple[float, float]
    """In the grid's frame."""
    radius_m: float
    returns: Returns | None
    states: dict[str, int]
    """How many voxels of the columns at the place are in each state."""
    occupied: list[Voxel]
    """Highest first."""
    ground_z_m: float | None
    step_m: float
    smallest_step_m: float
    cells: dict[str, int]
    """How many of the columns are each kind of costmap cell."""
    lost_at: Stage | None
    verdict: str


def trace(
    occupancy: Occupancy,
    place_m: ArrayLike,
    frame: Frame | None = None,
    *,
    radius_m: float = 0.5,
    vehicle: Vehicle = _VEHICLE,
    max_range_m: float = math.inf,
    class_names: Sequence[str] = (),
) -> Trace:
    """Follow what is near x, y in the grid's frame from `frame`'s returns to the costmap."""
    place, grid = np.asarray(place_m, np.float64), occupancy.grid
    if place.shape != (2,) or not np.isfinite(place).all() or not 0 < radius_m <= _MOST_M:
        raise VoxtideError(
            f"The place is {place} and the radius {radius_m}. Give a finite x and y, and a radius "
            f"above 0 and up to {_MOST_M:g}, in metres."
        )
    costs, size_m = costmap(occupancy, vehicle, class_names=class_names), grid.voxel_size_m
    centres_m = (grid.lower_m[k] + (np.arange(grid.shape[k]) + 0.5) * size_m for k in (0, 1))
    x_m, y_m = (np.abs(c - at) - size_m / 2 for c, at in zip(centres_m, place, strict=True))
    near = np.hypot(x_m.clip(0)[:, None], y_m.clip(0)) < radius_m
    inside = max(x_m.min(), y_m.min()) <= 1e-9
    ground_z_m = float(costs.ground_z_m[x_m.argmin(), y_m.argmin()])
    returns = None if frame is None else _returns(costs, frame, place, radius_m, max_range_m)
    occupied = _occupied(costs, np.flatnonzero(near.take(costs.terrain.columns)), class_names)
    cells = {kind.name.lower(): int((costs.cells[near] == kind.value).sum()) for kind in Cell}
    states = {kind.name.lower(): int((occupancy.state[near] == kind.value).sum()) for kind in State}
    lost_at, verdict = _verdict(costs, inside, cells, returns, occupied)
    return Trace(
        (float(place[0]), float(place[1])),
        radius_m,
        returns,
        states,
        occupied,
        ground_z_m if inside and costs.terrain.road.found else None,
        vehicle.step_m,
        costs.smallest_step_m,
        cells,
        lost_at,
        verdict,
    )


def _returns(
    costs: Costmap, frame: Frame, place_m: ArrayLike, radius_m: float, range_m: float
) -> Returns:
    grid, grid_from_world = costs.grid, invert(costs.occupancy.world_from_grid)
    found = [np.empty((0, 5))]
    for sweep in frame.sweeps:
        points_m = transform(grid_from_world @ sweep.world_from_sensor, sweep.points)
        here = np.hypot(*(points_m[:, :2] - np.asarray(place_m)).T) <= radius_m
        on_body = np.zeros(here.sum()) if sweep.on_body is None else sweep.on_body[here]
        ranges_m = np.linalg.norm(sweep.points[here], axis=1)
        found.append(np.column_stack([points_m[here], on_body, ranges_m])[ranges_m > 0])
    rows = np.vstack(found)
    body, beyond = rows[:, 3] > 0, (rows[:, 3] == 0) & (rows[:, 4] > range_m)
    outside = ~(grid.locate(rows[:, :3])[1] | body | beyond)
    cells = (rows[:, :3] - grid.lower_m) / grid.voxel_size_m
    i, j, k = cells.clip(0, np.subtract(grid.shape, 1)).astype(int).T
    heights_m, kept = rows[:, 2] - costs.ground_z_m[i, j], ~(body | beyond | outside)
    in_band = (heights_m > costs.vehicle.step_m) & (heights_m < costs.vehicle.height_m)
    held = costs.occupancy.state[i, j, k] == State.OCCUPIED.value
    return Returns(
        count=len(rows),
        on_body=int(body.sum()),
        beyond_range=int(beyond.sum()),
        outside_grid=int(outside.sum()),
        heights_m=(float(heights_m.min()), float(heights_m.max())) if len(rows) else None,
        in_the_way=int((in_band & kept).sum()),
        in_occupied=int((in_band & kept & held).sum()),
        dropped_in_the_way=int((in_band & ~kept).sum()),
    )


def _occupied(costs: Costmap, chosen: ArrayLike, names: Sequence[str]) -> list[Voxel]:
    occupancy, terrain, voxels = costs.occupancy, costs.terrain, []
    for number in np.asarray(chosen):
        index = tuple(map(int, np.unravel_index(terrain.cells[number], costs.grid.shape)))
        top_m = math.nan if occupancy.top_m is None else float(occupancy.top_m[index])
        name = None
        if occupancy.semantics is not None:
            kind = int(occupancy.semantics[index])
            name = names[kind] if kind < len(names) else str(kind)
        height_m = float(terrain.height_m[number])
        voxels.append(Voxel(index, top_m if math.isfinite(top_m) else None, height_m, name))
    return sorted(voxels, key=lambda voxel: -voxel.height_m)


def _verdict(
    costs: Costmap, inside: bool, cells: dict[str, int], returns: Returns | None, held: list[Voxel]
) -> tuple[Stage | None, str]:
    if cells["obstacle"] or cells["drop"]:
        kind = "an obstacle" if cells["obstacle"] else "a drop"
        return None, f"Nothing was lost: the costmap has {kind} here."
    if not inside:
        return "grid", "The place is outside the grid: map again with a larger --half-width."
    if returns and (returns.in_the_way or returns.dropped_in_the_way):
        return _lost_returns(costs, returns)
    step_m, roof_m = costs.vehicle.step_m, costs.vehicle.height_m
    heights_m = [voxel.height_m for voxel in held if voxel.height_m >= costs.terrain.blur_m]
    heights_m += returns.heights_m if returns and returns.heights_m else ()
    if (low_m := max((h for h in heights_m if h <= step_m), default=0.0)) > _ROUGH_M:
        return "ground", (
            f"It counts as ground, since {low_m:.2f} m is within the step limit of {step_m:g} m: "
            "give a lower --step if the vehicle must not drive over it."
        )
    if over_m := [h for h in heights_m if h >= roof_m]:
        return "costmap", (
            f"The costmap leaves it out, since {min(over_m):.2f} m is above the vehicle's "
            f"{roof_m:g} m: give a larger --height if the vehicle does not fit under it."
        )
    if returns is None:
        return None, (
            f"The voxels hold nothing over {costs.smallest_step_m:g} m here, and only the log's "
            "returns could tell whether the sensor met something."
        )
    return "returns", (
        f"No return {'above the ground ' * bool(returns.count)}came from here in this frame: "
        "try a frame that is nearer or has a clear view, or a larger --radius."
    )


def _lost_returns(costs: Costmap, returns: Returns) -> tuple[Stage, str]:
    if returns.in_occupied and costs.occupancy.top_m is None:
        return "ground", (
            "It shares the road's voxel, and with no top_m nothing under "
            f"{costs.smallest_step_m:g} m stands out: store top_m, or use smaller voxels."
        )
    if returns.in_occupied:
        return "ground", (
            "Its voxels are occupied, but their top_m is within the step limit of the ground: "
            "give a lower --step, or check the poses with `voxtide check`."
        )
    if returns.in_the_way:
        return "voxels", (
            "Its returns lie in voxels that are not occupied, as when it was taken for dust or a "
            "mover, or a network missed it: compare with `voxtide map` of the same log."
        )
    if returns.on_body >= max(returns.beyond_range, returns.outside_grid):
        return "returns", "Its returns were dropped as the ego's body: check the rig's body box."
    if returns.beyond_range >= returns.outside_grid:
        return "returns", "Its returns are out of range: map again with a larger --max-range."
    return "grid", "Its returns are above or below the grid: map again with a larger --height."
