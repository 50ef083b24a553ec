"""An occupancy as its flow says that it will be."""

from dataclasses import replace
from typing import Any

import numpy as np

from voxtide.core.arrays import F64, I64, Array
from voxtide.core.errors import VoxtideError
from voxtide.core.occupancy import Occupancy, State
from voxtide.ground.road import without_interior
from voxtide.ground.terrain import Terrain, surface_z_m, survey
from voxtide.kernels.advection.carrying import carry
from voxtide.planning.bodies import find_bodies

_LATEST_S = 3600.0
_TOUCH_M = 1e-3
_BLANKS = {
    "state": State.UNOBSERVED.value,
    **dict.fromkeys(("semantics", "instance", "interior"), 0),
    **dict.fromkeys(("flow_mps", "probability", "top_m"), np.nan),
}
"""The layers that travel, and what a mover leaves in each."""


def advect(occupancy: Occupancy, horizon_s: float, *, swept: bool = False) -> Occupancy:
    """Return the occupancy `horizon_s` later, on the same grid at the same place in the world.

    Each occupied voxel goes straight on at its flow, and follows the road's rise unless the flow
    has a third axis. What has no flow, or an unknown one, stays. Space that a mover leaves is
    unobserved, but for the road under it. With `swept`, all that it passes on the way is occupied.
    """
    if not abs(horizon_s) <= _LATEST_S:
        raise VoxtideError(f"horizon_s is {horizon_s}. Give seconds, at most {_LATEST_S:g}.")
    layers: dict[str, Any] = {
        name: np.array(layer, np.float32 if np.isnan(blank) else None, order="C")
        for name, blank in _BLANKS.items()
        if (layer := getattr(occupancy, name)) is not None
    }
    time_ns = occupancy.timestamp_ns + round(float(horizon_s) * 1e9)
    later = Occupancy(
        occupancy.grid, world_from_grid=occupancy.world_from_grid, timestamp_ns=time_ns, **layers
    )
    if horizon_s and occupancy.flow_mps is not None:
        _move(later, horizon_s, swept)
    return later


def _move(scene: Occupancy, horizon_s: float, swept: bool) -> None:
    """Lift the movers out of the scene's own arrays, and put them down again."""
    grid, bodies = scene.grid, find_bodies(scene)
    if not len(bodies.cells):
        return
    layers = _rows_of(scene)
    loads = {name: layer[bodies.cells] for name, layer in layers.items()}
    movers = bodies.cells[bodies.flow_mps.any(axis=1)]
    for name, layer in layers.items():
        layer[movers] = _BLANKS[name]
    terrain = survey(without_interior(replace(scene, flow_mps=None)))
    starts = np.column_stack(np.unravel_index(bodies.cells, grid.shape)).astype(np.float64) + 0.5
    ends = starts + bodies.flow_mps * (horizon_s / grid.voxel_size_m)
    if terrain.road.found:
        _pave(scene, movers, terrain)
        if loads["flow_mps"].shape[1] == 2:
            rise_m = _under(terrain, ends) - _under(terrain, starts)
            ends[:, 2] += np.rint(rise_m / grid.voxel_size_m)
    marks = np.zeros(grid.shape, np.int32)
    carry(marks, starts, ends, bodies.joined, bool(swept))
    cells = np.flatnonzero(marks > 0)
    rows = marks.take(cells) - 1
    loads = {name: load[rows] for name, load in loads.items()}
    wins = scene.state.take(cells) != State.OCCUPIED.value
    if "top_m" in loads:
        loads["top_m"] += (cells % grid.shape[2] + 0.5 - starts[rows, 2]) * grid.voxel_size_m
        wins |= loads["top_m"] > surface_z_m(scene, cells)  # as a wheel does over the road
    for name, layer in layers.items():
        layer[cells[wins]] = loads[name][wins]


def _rows_of(scene: Occupancy) -> dict[str, Array]:
    """Return views of the travelling layers, with a row for each voxel."""
    held = {name: layer for name in _BLANKS if (layer := getattr(scene, name)) is not None}
    return {name: layer.reshape(-1, *layer.shape[3:]) for name, layer in held.items()}


def _under(terrain: Terrain, places: F64) -> F64:
    x, y = places[:, :2].clip(0, np.subtract(terrain.road_z_m.shape, 1)).astype(np.intp).T
    return np.asarray(terrain.road_z_m[x, y])


def _pave(scene: Occupancy, movers: I64, terrain: Terrain) -> None:
    """Leave road in the voxels that movers shared with it, in the road's commonest class."""
    size_m, (columns, layers) = scene.grid.voxel_size_m, np.divmod(movers, scene.grid.shape[2])
    floor_m, road_z_m = scene.grid.lower_m[2] + layers * size_m, terrain.road_z_m.take(columns)
    shared = floor_m < road_z_m - _TOUCH_M
    top_m = np.minimum(road_z_m, floor_m + size_m)[shared]
    road: dict[str, Any] = {"state": State.OCCUPIED.value, "top_m": top_m}
    road |= {"flow_mps": 0, "probability": 1}
    if scene.semantics is not None:
        classes = scene.semantics.take(terrain.cells[terrain.is_road()]).astype(np.uint8)
        road["semantics"] = np.bincount(classes, minlength=1).argmax()
    for name, layer in _rows_of(scene).items():
        layer[movers[shared]] = road.get(name, 0)
