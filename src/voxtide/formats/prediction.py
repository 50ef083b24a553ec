"""What a network's test script saves: an array of a benchmark's ids, dense or as a table."""

from pathlib import Path

import numpy as np

from voxtide.core.arrays import F32, Array
from voxtide.core.errors import VoxtideError
from voxtide.core.occupancy import Occupancy
from voxtide.formats import openoccupancy, sparse, surroundocc, waymo
from voxtide.formats.entry import UNNAMED, Entry
from voxtide.formats.ids import Ids

KEYS = ("pred", "semantics", UNNAMED, "voxel_label")
_TABLE_AXES = {module.IDS: module.AXES for module in (surroundocc, openoccupancy)}


def read(ids: Ids, entry: Entry) -> Occupancy:
    """Read one frame's classes, and its `flow` and `probability` if it has them."""
    path, arrays = entry.path, entry.arrays((*KEYS, "flow", "probability"))
    array = classes_of(arrays, path)
    if ids in _TABLE_AXES and sparse.is_table(array):
        return sparse.decode(array, ids, _TABLE_AXES[ids], entry)
    if ids == waymo.IDS and not (array == ids.free).any():
        ids = waymo.LOADED_IDS
    classes, layers = ids.checked(array, path, ignore=False), {"flow_mps": ids.flow(arrays, path)}
    if "probability" in arrays:
        layers["probability"] = _probability(arrays["probability"], ids, path)
    return ids.decode(classes, None, **layers)


def classes_of(arrays: dict[str, Array], path: Path) -> Array:
    """Return the array that holds a file's classes."""
    for key in KEYS:
        if key in arrays:
            return arrays[key]
    raise VoxtideError(
        f"{path} has no array named pred, semantics or {UNNAMED}. Save the class ids with "
        "numpy.savez_compressed(path, pred=ids)."
    )


def _probability(array: Array, ids: Ids, path: Path) -> F32:
    array = ids.shaped(array, "probability", path)
    if (array < 0).any() or (array > 1).any():
        raise VoxtideError(
            f"{path}: probability leaves 0 to 1. Save the probability of being occupied, "
            "not a logit or a percentage."
        )
    return array.astype(np.float32, copy=False)
