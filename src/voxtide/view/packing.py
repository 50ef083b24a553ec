"""A scene as the few bytes that the page decodes, coarsened as far as its size demands."""

import base64
import math
import zlib
from dataclasses import asdict
from functools import reduce
from typing import Any

import numpy as np

from voxtide.core.arrays import Array
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy, State
from voxtide.view.scene import Scene, make_scene


def fit(occupancy: Occupancy, max_voxels: int, max_bytes: int) -> tuple[Scene, dict[str, Any]]:
    """Return the finest scene that keeps within both limits, and its record for the page."""
    factor = 1
    while math.prod(math.ceil(n / factor) for n in occupancy.grid.shape) > max_voxels:
        factor += 1
    while True:
        scene = make_scene(coarsen(occupancy, factor))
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
    return Occupancy(grid, state, top_m=top_m)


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
    """`data` holds the road's float32 nodes, the floor (X, Y) and the voxels (Z, X, Y).

    Layer by layer the runs are long, and run-length deflate is several times faster than the rest.
    """
    arrays = scene.road.nodes_m.astype("<f4"), scene.floor, scene.voxels.transpose(2, 0, 1)
    packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
    packed = (
        b"".join(packer.compress(np.ascontiguousarray(a).data) for a in arrays) + packer.flush()
    )
    return {
        **asdict(scene.grid),
        "nodes": scene.road.nodes_m.shape,
        "ego_road_z_m": scene.ego_road_z_m,
        "data": base64.b64encode(packed).decode(),
    }
