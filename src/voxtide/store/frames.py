"""One `Occupancy` in one `.npz`."""

from collections.abc import Collection
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from voxtide.core.arrays import Array
from voxtide.core.errors import VoxtideError
from voxtide.core.forecast import Forecast
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import LAYERS, Occupancy, State
from voxtide.store.files import write_whole
from voxtide.store.npz import encode_npz, read_npz

_ALWAYS = ("state", "world_from_grid", "timestamp_ns")
_FIELDS = (*_ALWAYS, *LAYERS)
FORECAST = {field.name: f"forecast_{field.name}" for field in fields(Forecast)}
"""The array that holds each of a forecast's fields."""
OPTIONAL = (*LAYERS, "forecast")
"""What a reader may leave out."""
_GRID = ("lower_m", "voxel_size_m")  # repeated in each frame, so that it opens away from its folder
_LATEST_S, _MOST_FUTURES = 60.0, 64


def encode_occupancy(occupancy: Occupancy) -> bytes:
    """Return the bytes of a frame's file. Equal occupancies give equal bytes."""
    values = {name: getattr(occupancy, name) for name in _FIELDS}
    values |= {name: getattr(occupancy.grid, name) for name in _GRID}
    if occupancy.forecast is not None:
        values |= {key: getattr(occupancy.forecast, name) for name, key in FORECAST.items()}
    return encode_npz({name: value for name, value in values.items() if value is not None})


def save_occupancy(occupancy: Occupancy, path: str | PathLike[str]) -> None:
    """Write one frame to an `.npz`, whole or not at all."""
    write_whole(Path(path), encode_occupancy(occupancy))


def load_occupancy(
    path: str | PathLike[str], grid: GridSpec | None = None, *, layers: Collection[str] = OPTIONAL
) -> Occupancy:
    """Read one frame, with those of the optional `layers` that it holds.

    `grid` is needed only for a file that does not hold its own.
    """
    if unknown := sorted(set(layers) - set(OPTIONAL)):
        raise VoxtideError(f"There is no layer {unknown[0]!r}. Choose from: {', '.join(OPTIONAL)}.")
    forecast = FORECAST.values() if "forecast" in layers else ()
    arrays = read_npz(Path(path), (*_ALWAYS, *layers, *forecast, *_GRID))
    timestamp_ns = _timestamp_of(arrays, Path(path))
    try:
        if "state" not in arrays:
            raise VoxtideError("it has no array named state. Give a frame of an output folder.")
        if np.isinf(arrays.get("flow_mps", 0)).any():
            raise VoxtideError("flow_mps holds infinity. Store NaN where the flow is unknown.")
        if np.max(arrays.get("recent", 0), initial=0) > State.OCCUPIED:
            raise VoxtideError("recent must hold 0 unobserved, 1 free or 2 occupied.")
        held: dict[str, Any] = {name: arrays[name] for name in _FIELDS if name in arrays}
        held |= {"timestamp_ns": timestamp_ns, "forecast": _forecast_of(arrays)}
        return Occupancy(_grid_of(arrays, grid), **held)
    except VoxtideError as error:
        raise VoxtideError(f"{path}: {error}") from error


def load_timestamp_ns(path: Path) -> int:
    """Read a frame's time without its voxels."""
    return _timestamp_of(read_npz(path, ["timestamp_ns"]), path)


def _timestamp_of(arrays: dict[str, Array], path: Path) -> int:
    timestamp_ns = arrays.get("timestamp_ns", np.array(0))
    if timestamp_ns.size != 1 or not abs(timestamp_ns.item()) < 2**63:
        raise VoxtideError(f"{path}: timestamp_ns is not one number. Store it as an int64.")
    return int(timestamp_ns.item())


def _forecast_of(arrays: dict[str, Array]) -> Forecast | None:
    missing = [key for key in FORECAST.values() if key not in arrays]
    if len(missing) == len(FORECAST):
        return None
    if missing:
        raise VoxtideError(
            f"its forecast lacks {', '.join(missing)}. Store all five forecast arrays, or none."
        )
    if max(arrays[FORECAST[n]].size for n in ("horizons_s", "mode_probabilities")) > _MOST_FUTURES:
        raise VoxtideError(f"its forecast has over {_MOST_FUTURES} horizons or modes. Store fewer.")
    if not np.abs(arrays[FORECAST["horizons_s"]]).max(initial=0) <= _LATEST_S:
        raise VoxtideError(f"forecast_horizons_s is not within {_LATEST_S:g} s. Give seconds.")
    return Forecast(**{name: arrays[key] for name, key in FORECAST.items()})


def _grid_of(arrays: dict[str, Array], expected: GridSpec | None) -> GridSpec:
    if not all(name in arrays for name in _GRID):
        if expected is None:
            raise VoxtideError(
                "it does not say where its grid lies. Keep it in the frames folder beside its "
                "meta.json, or add the arrays lower_m and voxel_size_m."
            )
        return expected
    if arrays["lower_m"].shape != (3,) or arrays["voxel_size_m"].size != 1:
        raise VoxtideError("its grid is malformed. lower_m is three numbers and voxel_size_m one.")
    own = GridSpec(arrays["lower_m"].tolist(), arrays["voxel_size_m"].item(), arrays["state"].shape)
    if expected not in (None, own):
        raise VoxtideError(
            f"it lies on {own}, but its folder's grid is {expected}. Move it out of the folder."
        )
    return own
