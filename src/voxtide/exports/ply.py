"""A binary PLY with a coloured point at the centre of each voxel."""

import json
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from voxtide.core.arrays import F64, I64, U8, Array
from voxtide.core.colours import FREE_COLOUR, ROAD_COLOUR, class_colours, height_colour
from voxtide.core.occupancy import Occupancy, State
from voxtide.core.poses import transform
from voxtide.exports.files import MARK, Coordinates, in_world
from voxtide.ground.terrain import survey
from voxtide.store.files import write_whole

_NO_CLASS = 255
_FLOAT32_REACH_M = 2048  # to here, float32 is good to about 0.1 mm
_TYPES = {"uint8": "uchar", "float32": "float", "float64": "double"}


def write_ply(
    occupancy: Occupancy,
    path: str | PathLike[str],
    *,
    coordinates: Coordinates = "world",
    free: bool = False,
    class_names: Sequence[str] = (),
) -> int:
    """Write the occupied voxels, and the free ones too if asked. Return the number of points."""
    file_from_grid = occupancy.world_from_grid if in_world(coordinates) else np.eye(4)
    cells = np.flatnonzero(occupancy.state >= (State.FREE if free else State.OCCUPIED).value)
    columns = _columns(occupancy, cells, file_from_grid, class_names)
    if not free:
        del columns["state"]
    layout = [(name, column.dtype.newbyteorder("<")) for name, column in columns.items()]
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"comment {MARK}. Centres of {occupancy.grid.voxel_size_m} m voxels in the "
        f"{coordinates}'s frame.",
        *(f"comment class {index} {_inert(name)}" for index, name in enumerate(class_names)),
        f"element vertex {len(cells)}",
        *(f"property {_TYPES[dtype.name]} {name}" for name, dtype in layout),
        "end_header\n",
    ]
    rows = np.empty(len(cells), layout)
    for name, column in columns.items():
        rows[name] = column
    write_whole(Path(path), "\n".join(header).encode() + rows.tobytes())
    return len(cells)


def _columns(
    occupancy: Occupancy, cells: I64, file_from_grid: F64, class_names: Sequence[str]
) -> dict[str, Array]:
    state = occupancy.state.ravel()[cells]
    occupied = state == State.OCCUPIED.value
    centres_m = occupancy.grid.centres_m(
        np.transpose(np.unravel_index(cells, occupancy.grid.shape))
    )
    points_m = transform(file_from_grid, centres_m)
    real = np.float64 if np.abs(points_m).max(initial=0) > _FLOAT32_REACH_M else np.float32
    colours = np.full((len(cells), 3), FREE_COLOUR, np.uint8)
    colours[occupied] = _colours(occupancy, cells[occupied], class_names)
    columns: dict[str, Array] = dict(zip("xyz", points_m.T.astype(real), strict=True))
    columns |= dict(zip(("red", "green", "blue"), colours.T, strict=True), state=state)
    if occupancy.semantics is not None:
        classes = np.ravel(occupancy.semantics)[cells].astype(np.uint8)
        columns["class"] = np.where(occupied, classes, _NO_CLASS)
    if occupancy.top_m is not None:
        centres_m[:, 2] = np.ravel(occupancy.top_m)[cells]
        columns["top"] = transform(file_from_grid, centres_m)[:, 2].astype(real)
    if occupancy.flow_mps is not None:
        flow_mps = occupancy.flow_mps.reshape(occupancy.state.size, -1).take(cells, axis=0)
        turned_mps = flow_mps @ file_from_grid[:3, : flow_mps.shape[1]].T
        columns |= dict(zip(("vx", "vy", "vz"), turned_mps.T.astype(np.float32), strict=True))
    return columns


def _colours(occupancy: Occupancy, occupied: I64, class_names: Sequence[str]) -> U8:
    if occupancy.semantics is not None:
        return class_colours(class_names)[np.ravel(occupancy.semantics)[occupied].astype(np.uint8)]
    terrain = survey(occupancy)
    colours = height_colour(terrain.height_m)
    colours[terrain.is_road()] = ROAD_COLOUR
    return colours


def _inert(name: str) -> str:
    """Return a name as JSON on one line. Some readers stop at `end_header` even in a comment."""
    return json.dumps(name).replace("end_header", "end\\u005fheader")
