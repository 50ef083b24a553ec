"""A scene as the few bytes that the page decodes, coarsened as far as its size demands."""

import base64
import math
import zlib
from collections.abc import Sequence
from dataclasses import asdict
from functools import reduce
from typing import Any

import numpy as np

from voxtide.core.arrays import U8, Array
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy, State
from voxtide.view.scene import Scene, make_scene


def fit(
    occupancy: Occupancy, max_voxels: int, max_bytes: int, class_names: Sequence[str] = ()
) -> tuple[Scene, dict[str, Any]]:
    """Return the finest scene that keeps within both limits, and its record for the page."""
    factor = 1
    while math.prod(math.ceil(n / factor) for n in occupancy.grid.shape) > max_voxels:
        factor += 1
    while True:
        scene = make_scene(coarsen(occupancy, factor), class_names)
        record = _record(scene)
        if len(record["data"]) <= max_bytes:
            return scene, record | {"coarsened": factor > 1}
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
    return Occupancy(grid, state, semantics=semantics, top_m=top_m, interior=interior)


def _highest_classes(occupancy: Occupancy, factor: int) -> U8 | None:
    """Return the class of each cube's highest occupied voxel."""
    if occupancy.semantics is None:
        return None
    layers = (np.arange(occupancy.grid.shape[2]) % factor).astype(np.uint16)
    keys = (layers << 8 | np.asarray(occupancy.semantics, np.uint8)) * (
        occupancy.state == State.OCCUPIED.value
    )
    return _pool(keys, factor, np.maximum, 0).astype(np.uint8)


def _pool(array: Array, factor: int, pool: np.ufunc, outside: float) -> Array:
    for axis in range(3):
        if missing := -array.shape[axis] % factor:
            widths = [(0, missing * (a == axis)) for a in range(3)]
            array = np.pad(array, widths, constant_values=outside)
        array = reduce(
            pool, (array[(*[slice(None)] * axis, np.s_[k::factor])] for k in range(factor))
        )
    return array


def _record(scene: Scene) -> dict[str, Any]:
    """`data` holds the road's float32 nodes, the floor (X, Y) and the voxels (Z, X, Y), and then
    the classes of both, if there are any.

    Layer by layer the runs are long, and run-length deflate is several times faster than the rest.
    """
    arrays = [scene.road.nodes_m.astype("<f4"), scene.floor, scene.voxels.transpose(2, 0, 1)]
    if scene.classes:
        arrays += [scene.classes.floor, scene.classes.voxels.transpose(2, 0, 1)]
    packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
    packed = (
        b"".join(packer.compress(np.ascontiguousarray(a).data) for a in arrays) + packer.flush()
    )
    return {
        **asdict(scene.grid),
        "nodes": scene.road.nodes_m.shape,
        "has_classes": scene.classes is not None,
        "ego_road_z_m": scene.ego_road_z_m,
        "data": base64.b64encode(packed).decode(),
    }
