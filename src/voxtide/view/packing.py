"""A scene as the few bytes that the page decodes, coarsened as far as its size demands."""

import base64
import math
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from voxtide.core.arrays import F32, U8, Array
from voxtide.core.flow import flow_at, is_moving
from voxtide.core.forecast import Forecast
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy, State
from voxtide.ground.road import without_interior
from voxtide.view import motion
from voxtide.view.scene import OBSTACLE, Scene, make_scene


def fit(
    occupancy: Occupancy, max_voxels: int, max_bytes: int, class_names: Sequence[str] = ()
) -> tuple[Scene, dict[str, Any]]:
    """Return the finest scene that keeps within both limits, and its record for the page."""
    factor = 1
    while math.prod(math.ceil(n / factor) for n in occupancy.grid.shape) > max_voxels:
        factor += 1
    while True:
        scene = make_scene(coarse := coarsen(occupancy, factor), class_names)
        record, moves = _record(scene), _motion_record(scene, coarse, occupancy.forecast, factor)
        if len(record["data"]) + len(moves.get("data", "")) <= max_bytes:
            return scene, record | {"coarsened": factor > 1, "motion": moves or None}
        factor += 1 + factor // 4


def coarsen(occupancy: Occupancy, factor: int) -> Occupancy:
    """Merge cubes of `factor` voxels: occupied if any is, and free only if all are."""
    if factor == 1:
        return occupancy
    occupied = _pool(occupancy.state, factor, np.maximum, 0) == State.OCCUPIED.value
    state = _pool(occupancy.state, factor, np.minimum, State.UNOBSERVED.value)
    state[occupied] = State.OCCUPIED
    top_m = None if occupancy.top_m is None else _pool(occupancy.top_m, factor, np.fmax, np.nan)
    grid = GridSpec(occupancy.grid.lower_m, occupancy.grid.voxel_size_m * factor, state.shape)
    interior = None
    if occupancy.interior is not None:
        outer = (occupancy.state == State.OCCUPIED.value) & ~occupancy.interior
        interior = occupied & ~_pool(outer, factor, np.maximum, 0)
    semantics = _highest_classes(occupancy, factor)
    merged = Occupancy(grid, state, semantics=semantics, top_m=top_m, interior=interior)
    return replace(merged, flow_mps=_merged_flow(occupancy, factor, grid))


def _merged_flow(occupancy: Occupancy, factor: int, grid: GridSpec) -> F32 | None:
    """Return the flow of one moving voxel in each cube, or else of any whose flow is known."""
    if occupancy.flow_mps is None:
        return None
    outer = without_interior(occupancy).state == State.OCCUPIED.value
    cells = np.flatnonzero(outer)
    flow_mps, merged_mps = flow_at(occupancy, cells), np.full((*grid.shape, 3), np.nan, np.float32)
    for chosen in (np.isfinite(flow_mps[:, 0]), is_moving(flow_mps)):
        cubes = tuple(k // factor for k in np.unravel_index(cells[chosen], outer.shape))
        merged_mps[cubes] = flow_mps[chosen]
    return merged_mps


def _highest_classes(occupancy: Occupancy, factor: int) -> U8 | None:
    """Return the class of each cube's highest occupied voxel."""
    if occupancy.semantics is None:
        return None
    layers = (np.arange(occupancy.grid.shape[2]) % factor).astype(np.uint16)
    keys = (layers << 8 | np.asarray(occupancy.semantics, np.uint8)) * (
        occupancy.state == State.OCCUPIED.value
    )
    return _pool(keys, factor, np.maximum, 0).astype(np.uint8)


def _pool(
    array: Array, factor: int, pool: np.ufunc, outside: float, axes: Iterable[int] = (0, 1, 2)
) -> Array:
    for axis in axes:
        source = np.moveaxis(array, axis, 0)
        merged = source[::factor].copy(order="K")
        for k in range(1, factor):
            rows = merged[: len(source[k::factor])]
            pool(rows, source[k::factor], out=rows)
        if len(source) % factor:
            pool(merged[-1], array.dtype.type(outside), out=merged[-1])
        array = np.moveaxis(merged, 0, axis)
    return array


def _record(scene: Scene) -> dict[str, Any]:
    """`data` holds the road's float32 nodes, the floor (X, Y) and the voxels (Z, X, Y), and then
    the classes of both, if there are any.

    Layer by layer the runs are long, and run-length deflate is several times faster than the rest.
    """
    arrays = [scene.road.nodes_m.astype("<f4"), scene.floor, scene.voxels.transpose(2, 0, 1)]
    if scene.classes:
        arrays += [scene.classes.floor, scene.classes.voxels.transpose(2, 0, 1)]
    return {
        **asdict(scene.grid),
        "nodes": scene.road.nodes_m.shape,
        "has_classes": scene.classes is not None,
        "ego_road_z_m": scene.ego_road_z_m,
        "data": _packed(arrays),
    }


def _motion_record(
    scene: Scene, shown: Occupancy, forecast: Forecast | None, factor: int
) -> dict[str, Any]:
    """`data` holds the movers' (M, 3) int16 cm/s and every obstacle's motion id, both in the order
    of the voxels, and then a forecast's (1 + K, H, X, Y) levels and (H, X, Y, 2) spans."""
    if shown.flow_mps is None and forecast is None:
        return {}
    cells = np.flatnonzero(scene.voxels >= OBSTACLE)
    flow_mps = flow_at(shown, cells[np.argsort(cells % scene.grid.shape[2], kind="stable")])
    ids = motion.flow_ids(flow_mps)
    velocities = (flow_mps[ids >= motion.MOVING] * 100).clip(-32767, 32767).astype("<i2")
    return {
        "movers": len(velocities),
        "obstacles": len(ids),
        "horizons_s": [round(h, 4) for h in forecast.horizons_s.tolist()] if forecast else [],
        "modes": forecast.mode_probabilities.tolist() if forecast else [],
        "data": _packed([velocities, ids, *(_levels(forecast, scene, factor) if forecast else ())]),
    }


def _levels(forecast: Forecast, scene: Scene, factor: int) -> tuple[U8, U8]:
    """Return how many of `motion.CHANCES` each column reaches, and the spans where any does."""
    chances = np.concatenate([forecast.marginal[None], forecast.modes])
    levels = np.add.reduce([chances >= np.float32(low) for low in motion.CHANCES], dtype=np.uint8)
    first, after = np.moveaxis(forecast.span, -1, 0).astype(np.int16)
    is_empty, is_used = after <= first, levels.any(axis=0)  # an empty span stands for all
    first = np.where(is_used, first * ~is_empty // factor, 255)
    after = np.where(is_empty, 255, -(-after // factor)).clip(max=scene.grid.shape[2]) * is_used
    ends = (
        _pool(first, factor, np.minimum, 255, (1, 2)),
        _pool(after, factor, np.maximum, 0, (1, 2)),
    )
    spans = np.stack(ends, axis=-1) * (ends[1] > 0)[..., None]
    return _pool(levels, factor, np.maximum, 0, (2, 3)), spans.astype(np.uint8)


def _packed(arrays: Iterable[Array]) -> str:
    packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
    parts = [packer.compress(np.ravel(array).data) for array in arrays]
    return base64.b64encode(b"".join(parts) + packer.flush()).decode()
