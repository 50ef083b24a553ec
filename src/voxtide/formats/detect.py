"""Which format a set of files is in, and so what reads them."""

from collections.abc import Callable
from functools import partial

import numpy as np

from voxtide.core.arrays import Array
from voxtide.core.benchmarks import Benchmark
from voxtide.core.errors import VoxtideError
from voxtide.core.occupancy import Occupancy
from voxtide.formats import openocc, openoccupancy, prediction, semantickitti, sparse, surroundocc
from voxtide.formats.entry import Entry
from voxtide.formats.registry import FORMATS, PREDICTION

Reader = Callable[[Entry], Occupancy]
_TELLING = (*prediction.KEYS, "mask_camera", "infov", "flow", "instances")
_MARKS = {"occ3d": "mask_camera", "occ3d-waymo": "infov"}
"""The array that only a label file of the format has."""


def detect(
    kind: str, first: Entry, given: str | None, like: Benchmark | None
) -> tuple[str, Reader]:
    """Return the name of the format of `first`, a file of this `kind`, and its reader."""
    if first.path.suffix.lower() in (".label", ".bin"):
        if given and not given.startswith("semantickitti"):
            raise VoxtideError(f"{first.path} is SemanticKITTI's, not {given}. Name no format.")
        if kind == "input":
            return "semantickitti-input", semantickitti.read_input
        is_label = kind == "semantickitti" and like is None
        name = "semantickitti" if is_label else "semantickitti-prediction"
        return name, FORMATS[name].read
    arrays = first.arrays(_TELLING)
    classes = prediction.classes_of(arrays, first.path)
    name = (given or "").removesuffix(PREDICTION) or _stated(kind, arrays, classes, first)
    if not name:
        name = like.name if like and like.name in FORMATS else _guessed(classes, first)
    is_label = {
        "openocc": "semantics" in arrays,
        "surroundocc": sparse.is_table(classes),
        "openoccupancy": sparse.is_table(classes),
    }.get(name, _MARKS.get(name) in arrays)
    if is_label and like is None:
        return name, FORMATS[name].read
    is_masked = _MARKS.get("occ3d" if name == "openocc" else name) in arrays
    if is_masked and not first.arrays(["pred", "probability"]):
        return name, FORMATS[name].read  # labels as a prediction keep what they did not observe
    return name + PREDICTION, partial(prediction.read, FORMATS[name].ids)


def _stated(kind: str, arrays: dict[str, Array], classes: Array, first: Entry) -> str:
    """Return the benchmark that a file's name or keys give away, if they do."""
    if kind in FORMATS:
        return kind
    moves = "flow" in arrays or "instances" in arrays or "openocc_v2" in first.path.parts[-4:]
    if moves and classes.size and classes[classes != 255].max(initial=0) == openocc.IDS.free:
        return "openocc"
    for name, mark in _MARKS.items():
        if mark in arrays:
            return name
    return "occ3d-waymo" if "voxel_label" in arrays else ""


def _guessed(classes: Array, first: Entry) -> str:
    """Return the one benchmark whose grid, and whose id for free, the array has."""
    if sparse.is_table(classes):
        tables = (surroundocc, openoccupancy)
        names = [t.IDS.benchmark.name for t in tables if sparse.fits(classes, t.IDS, t.AXES)]
    else:
        names = [
            name
            for name, known in FORMATS.items()
            if classes.shape[-3:] == known.ids.grid.shape
            and name == known.benchmark.name
            and np.count_nonzero(classes == known.ids.free) > classes.size / 2
        ]
        if names != ["occ3d"] and classes.shape[-3:] == FORMATS["occ3d"].ids.grid.shape:
            names = (
                ["occ3d"] if (classes == 17).any() and not names else []
            )  # others share 0 and 16
    if len(names) != 1:
        raise VoxtideError(
            f"{first.path} holds an array of shape {classes.shape}, and does not say which "
            "benchmark's ids are in it. Name its format with --source-format, or in Python format=."
        )
    return str(names[0])
