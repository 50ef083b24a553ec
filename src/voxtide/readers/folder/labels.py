"""Class ids of points and pixels."""

from pathlib import Path

import numpy as np

from voxtide.core.arrays import U8, Array
from voxtide.core.errors import VoxtideError
from voxtide.readers.files import read_array, reading

LABEL_SUFFIXES = (".label", ".bin", ".npy")


def read_labels(path: Path, points: int) -> Array:
    """Return an id for each point of a scan."""
    if path.suffix.lower() == ".npy":
        ids = read_array(path).ravel()
        if len(ids) == points:
            return ids
    else:
        with reading(path):
            size = path.stat().st_size
            if size in (points, 2 * points, 4 * points):
                ids = np.fromfile(path, f"<u{size // points if points else 1}")
                return ids.astype(np.uint16)  # SemanticKITTI keeps the instance in the high half
    raise VoxtideError(
        f"{path} does not have one label for each of its scan's {points:,} points. Save one "
        "uint8, uint16 or uint32 for every row of the scan."
    )


def as_classes(ids: Array, class_count: int, path: Path) -> U8:
    """Return ids as indices into the rig's `class_names`."""
    with np.errstate(invalid="ignore"):
        classes = ids.astype(np.uint8)
    unknown = (classes != ids) | (classes > class_count - 1)
    if unknown.any():
        raise VoxtideError(
            f"{path} has the class id {ids[unknown][0]}, but class_names in rig.toml names only 0 "
            f"to {class_count - 1}. Give a name for every id, counting from 0."
        )
    return classes
