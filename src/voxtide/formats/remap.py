"""Put an occupancy on a benchmark's grid and classes, without resampling."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from voxtide.core.arrays import Array
from voxtide.core.benchmarks import Benchmark
from voxtide.core.classes import SYNONYMS
from voxtide.core.errors import VoxtideError
from voxtide.core.forecast import Forecast
from voxtide.core.grid import GridSpec
from voxtide.core.kinship import first_of, lineage, plain
from voxtide.core.occupancy import LAYERS, Occupancy, State

_CATCH_ALL = {"openocc": ("manmade",)}  # it has no `others`, and no ignored voxels either
_STAND_INS = {  # ignoring these would drop every obstacle of labels that have no classes
    "static": ("others", "general_object", "manmade", "building"),
    "mover": ("others", "general_object", "other_vehicle", "car", "vehicle"),
    "ground": ("driveable_surface", "road"),
}
_IGNORED, _UNNAMED = 254, 255
_TURNED = ("surroundocc", "openoccupancy")  # nuScenes' LiDAR has x to the right


def to_benchmark(
    occupancy: Occupancy, class_names: Sequence[str], benchmark: Benchmark
) -> Occupancy:
    """Return `occupancy`, whose ids index `class_names`, as `benchmark` would hold it.

    A class that the benchmark lacks becomes its catch-all, or else is ignored. Its grid must share
    the cells of the occupancy's, and is unobserved where that does not reach.
    """
    if benchmark.grid not in (None, occupancy.grid):
        occupancy = _on_grid(occupancy, benchmark)
    if occupancy.semantics is None:
        return occupancy
    if not benchmark.class_names:
        return replace(occupancy, semantics=None) if class_names else occupancy
    if tuple(class_names) == benchmark.class_names and occupancy.semantics.max() < len(class_names):
        return occupancy
    occupied = occupancy.state == State.OCCUPIED.value
    ids = _table(class_names, benchmark).take(occupancy.semantics, mode="clip") * occupied
    if ids.max() == _UNNAMED:
        raise VoxtideError(
            f"it uses class {occupancy.semantics[ids == _UNNAMED][0]}, but only "
            f"{len(class_names)} classes have names. List them all in meta.json's class_names."
        )
    lost = ids == _IGNORED
    if not lost.any():
        return replace(occupancy, semantics=ids)
    ignored = lost if occupancy.ignored is None else lost | occupancy.ignored
    return replace(occupancy, state=occupancy.state * ~lost, semantics=ids * ~lost, ignored=ignored)


def strangers(class_names: Sequence[str], benchmark: Benchmark) -> list[str]:
    """Return the classes that none of the benchmark's is known to hold."""
    return [name for name in class_names if _kin(name, benchmark) == _IGNORED]


def stand_ins(class_names: Sequence[str], benchmark: Benchmark) -> dict[str, str]:
    """Return what `to_benchmark` makes of each class that the benchmark lacks: "" if ignored."""
    names, changes = dict(enumerate(benchmark.class_names)), {}
    for name, index in zip(class_names, _table(class_names, benchmark).tolist(), strict=False):
        pair = {name.lower(), names.get(index, "").lower()}
        if len(pair) > 1 and pair not in map(set, SYNONYMS):
            changes[name] = names.get(index, "")
    return changes


def _kin(name: str, benchmark: Benchmark) -> int:
    names = lineage(name)
    role = next((role for role in ("mover", "ground") if role in names), plain(name))
    return _first((*names, *_STAND_INS.get(role, ())), benchmark)


def _table(class_names: Sequence[str], benchmark: Benchmark) -> Array:
    rest = _first(("others", "general_object", *_CATCH_ALL.get(benchmark.name, ())), benchmark)
    found = [_kin(name, benchmark) for name in class_names]
    if found and set(found) == {_IGNORED}:
        raise VoxtideError(
            f"none of its classes ({', '.join(class_names[:3])}, ...) is one of "
            f"{benchmark.title}'s. Name them as it does: {', '.join(benchmark.class_names)}."
        )
    return np.array([*(rest if index == _IGNORED else index for index in found), _UNNAMED], "u1")


def _first(names: Sequence[str], benchmark: Benchmark) -> int:
    index = first_of(names, benchmark.class_names)
    return _IGNORED if index is None else index


def _on_grid(occupancy: Occupancy, benchmark: Benchmark) -> Occupancy:
    own, grid = occupancy.grid, benchmark.grid
    assert grid is not None
    offset = np.subtract(own.lower_m, grid.lower_m) / grid.voxel_size_m
    shift = np.round(offset).astype(int)
    low, high = np.maximum(shift, 0), np.minimum(shift + own.shape, grid.shape)
    is_aligned = np.allclose([*offset, own.voxel_size_m / grid.voxel_size_m], [*shift, 1], 0, 1e-4)
    is_turned = benchmark.name in _TURNED and (shift.any() or own.shape != grid.shape)
    if not is_aligned or is_turned or (low >= high).any():
        frame = "LiDAR's" if benchmark.frame == "lidar" else "ego's"
        raise VoxtideError(
            f"it has {_describe(own)}, but {benchmark.title} has {_describe(grid)} in the {frame} "
            "frame. Make it on that grid: resampling would change what is occupied."
        )
    source, target = (tuple(map(slice, low - start, high - start)) for start in (shift, 0))

    def moved(layer: Array) -> Array:
        fill = np.nan if layer.dtype.kind == "f" else 0
        result = np.full(grid.shape + layer.shape[3:], fill, layer.dtype)
        result[target] = layer[source]
        return result

    layers = {name: getattr(occupancy, name) for name in ("state", *LAYERS)}
    changes: dict[str, Any] = {
        name: layer if layer is None else moved(layer) for name, layer in layers.items()
    }
    if occupancy.forecast is not None:
        changes["forecast"] = _shifted(occupancy.forecast, grid, source, target)
    return replace(occupancy, grid=grid, **changes)


def _shifted(
    forecast: Forecast, grid: GridSpec, source: tuple[slice, ...], target: tuple[slice, ...]
) -> Forecast:
    """Return the forecast for the `source` cells, as the `target` cells of another grid."""

    def moved(columns: Array) -> Array:
        result = np.zeros(columns.shape[:-2] + grid.shape[:2], columns.dtype)
        result[..., target[0], target[1]] = columns[..., source[0], source[1]]
        return result

    layers = np.moveaxis(forecast.span, -1, 0).astype(np.int64) + target[2].start - source[2].start
    span = np.moveaxis(moved(layers.clip(0, min(grid.shape[2], 255))), 0, -1)
    return replace(
        forecast, marginal=moved(forecast.marginal), modes=moved(forecast.modes), span=span
    )


def _describe(grid: GridSpec) -> str:
    corner = ", ".join(f"{m:g}" for m in grid.lower_m)
    return f"{' x '.join(map(str, grid.shape))} voxels of {grid.voxel_size_m:g} m from ({corner})"
