"""Tables with a row for each occupied voxel: three indices first and the class last."""

import io

import numpy as np

from voxtide.core.arrays import Array
from voxtide.core.errors import VoxtideError
from voxtide.core.occupancy import Occupancy
from voxtide.formats.entry import Entry
from voxtide.formats.ids import IGNORE, Ids, whole


def is_table(array: Array) -> bool:
    """Whether an array has the columns of a table, with or without velocities."""
    return array.ndim == 2 and array.shape[1] in (4, 7)


def fits(table: Array, ids: Ids, axes: str) -> bool:
    """Whether the table's cells lie in the grid, if its columns are in the order `axes`."""
    cells = table[:, [axes.index(axis) for axis in "xyz"]]
    return bool(((cells >= 0) & (cells < ids.grid.shape)).all())


def decode(table: Array, ids: Ids, axes: str, entry: Entry) -> Occupancy:
    """Return a table's occupancy. Class 0 is noise; a repeated voxel takes the majority."""
    if not is_table(table) or not fits(table, ids, axes):
        raise VoxtideError(
            f"{entry.path} is not a table of {ids.benchmark.title} voxels. Give it a row of "
            f"{', '.join(axes)} and class for each, with indices inside {ids.grid.shape} (x, y, z)."
        )
    *cells, classes = whole(table[:, [*map(axes.index, "xyz"), -1]], entry.path).astype(np.int64).T
    if ((classes < 0) | (classes > ids.last)).any():
        raise VoxtideError(
            f"{entry.path} has classes from {classes.min()} to {classes.max()}. "
            f"Write {ids.benchmark.title}'s 1 to {ids.last}, and no row for free voxels."
        )
    flat = np.ravel_multi_index(cells, ids.grid.shape)
    pairs, votes = np.unique(flat * 256 + classes, return_counts=True)
    pairs = pairs[np.lexsort((-votes, pairs >> 8))]  # stable, so the lowest id wins a tie
    winners = pairs[np.diff(pairs >> 8, prepend=-1) != 0]
    dense = np.zeros(ids.grid.shape, np.uint8)
    dense.ravel()[winners >> 8] = np.where(winners & 255, winners & 255, IGNORE)
    return ids.decode(dense)


def encode(occupancy: Occupancy, ids: Ids, axes: str) -> bytes:
    """Return the bytes of a table's `.npy`."""
    dense = ids.encode(occupancy)
    cells = np.nonzero(dense)
    classes = np.where(dense[cells] == IGNORE, 0, dense[cells])
    buffer = io.BytesIO()
    np.save(buffer, np.column_stack([*(cells["xyz".index(axis)] for axis in axes), classes]))
    return buffer.getvalue()
