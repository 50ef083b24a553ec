"""A scan's rows, and how to find them among fields of any name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from voxtide.core.arrays import F32, F64, U8, Array
from voxtide.core.errors import VoxtideError
from voxtide.readers.clouds.sizes import require_one_sweep

# In order of preference, in lower case and without underscores.
_INTENSITY = ("intensity", "intensities", "i", "reflectivity", "reflectance", "remission", "signal")
_CLASSES = ("class", "classes", "classid", "classification", "semantic", "label", "labels")
_RING = ("ring", "channel", "lasernumber", "laserid", "beam", "line")
_TIMES = (
    *("t", "time", "timestamp", "offsettime", "timeoffset", "gpstime", "times", "timestamps"),
    *("offsetns", "timens", "timestampns", "timeus", "timestampus", "timems", "reltime"),
    *("relativetime", "pointtime", "pointtimeoffset", "stamp", "stamps", "ts"),
)
_FAR_M = 8192.0  # float32 steps by a millimetre from here


@dataclass(frozen=True, eq=False)
class Cloud:
    """Every row of a scan in its own order, valid or not."""

    points: F32 | F64
    """(N, 3), contiguous. float64 only where the source has it and is far from the origin."""
    intensity: F32 | None = None
    classes: U8 | None = None
    """(N,) the source's own ids, if they are whole numbers from 0 to 255."""
    ring: Array | None = None
    times: Array | None = None
    """(N,) in the source's own type, unit and clock. `readers.motion` tells which."""
    time_unit_ns: int | None = None
    """The unit of `times`, where their name states it."""


def cloud_from_fields(fields: Array | Mapping[str, Array], name: str) -> Cloud:
    """Return the cloud in a structured array or in named columns. `name` is for messages."""
    names = list(fields if isinstance(fields, Mapping) else fields.dtype.names or ())
    columns = {_plain(key): np.asarray(fields[key]) for key in reversed(names)}
    x, y, z = (columns.get(axis, np.array("")) for axis in "xyz")
    if not all(axis.dtype.kind in "iuf" and axis.shape == x.shape for axis in (x, y, z)):
        raise VoxtideError(
            f"{name} has the fields {', '.join(names[:20]) or '(none)'}, without one number each "
            "for x, y and z. Save the points with those three."
        )
    require_one_sweep(name, x.size)
    columns = {k: c for k, c in columns.items() if c.size == x.size and c.dtype.kind in "iuf"}
    intensity = _offered(columns, _INTENSITY)
    with np.errstate(over="ignore", invalid="ignore"):  # huge and NaN values are legal
        return Cloud(
            _stacked(x.reshape(-1), y.reshape(-1), z.reshape(-1)),
            intensity[0].astype(np.float32) if intensity else None,
            next(filter(lambda c: c is not None, map(_ids, _offered(columns, _CLASSES))), None),
            next(map(_native, _offered(columns, _RING)), None),
            *_times(columns),
        )


def _times(columns: Mapping[str, Array]) -> tuple[Array | None, int | None]:
    """Return the first time field that is filled in, and its unit if that is known."""
    names = [name for name in _TIMES if name in columns]
    if not names:
        return None, None
    name = next((name for name in names[:-1] if _varies(columns[name].reshape(-1))), names[-1])
    times = _native(columns[name].reshape(-1))
    is_seconds = name == "gpstime" and times.dtype.kind == "f"
    return times, 10**9 if is_seconds else {"ns": 1, "us": 10**3, "ms": 10**6}.get(name[-2:])


def _plain(name: str) -> str:
    """Return a field's name without its spelling, or CloudCompare's prefix."""
    return name.lower().removeprefix("scalar_").replace("_", "")


def _offered(columns: Mapping[str, Array], names: Sequence[str]) -> list[Array]:
    return [columns[name].reshape(-1) for name in names if name in columns]


def _stacked(*axes: Array) -> F32 | F64:
    is_wide = any(axis.dtype.itemsize > 4 for axis in axes)
    points = np.empty((len(axes[0]), 3), float if is_wide and any(map(_is_far, axes)) else "f4")
    for index, axis in enumerate(axes):
        points[:, index] = axis if axis.flags.aligned else axis.copy()  # quicker in two steps
    if points.dtype == np.float64:
        points[np.abs(points) > np.finfo(np.float32).max] = np.inf  # as they end up in a sweep
    return points


def _is_far(axis: Array) -> bool:
    """Return whether most valid values are far, so that one wild point decides nothing."""
    sample = np.abs(axis[:: 1 + len(axis) // 1000])
    return bool(2 * np.count_nonzero(sample > _FAR_M) > np.count_nonzero(sample > 0))


def _ids(column: Array) -> U8 | None:
    ids = column.astype(np.uint8)
    return ids if np.array_equal(ids, column) else None


def _native(column: Array) -> Array:
    """Return a packed copy, which does not keep the whole file in memory."""
    return column.astype(column.dtype.newbyteorder("="))


def _varies(column: Array) -> bool:
    return bool((column != column[:1]).any())
