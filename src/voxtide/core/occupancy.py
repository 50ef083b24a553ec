"""What every estimator gives and every consumer takes."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from numpy.typing import DTypeLike, NDArray

from voxtide.core.arrays import F32, F64, U8, Array, Bool
from voxtide.core.errors import VoxtideError
from voxtide.core.forecast import Forecast
from voxtide.core.grid import GridSpec
from voxtide.core.poses import as_pose


class State(IntEnum):
    """Unobserved is 0, so that a fresh or padded array claims nothing."""

    UNOBSERVED = 0
    FREE = 1
    OCCUPIED = 2


_DTYPES: dict[str, DTypeLike] = {
    "semantics": np.uint8,
    **dict.fromkeys(("flow_mps", "probability", "top_m"), np.float32),
    "instance": np.int32,
    "recent": np.uint8,
    **dict.fromkeys(("interior", "mask_lidar", "mask_camera", "ignored"), np.bool_),
}
LAYERS = tuple(_DTYPES)
"""The optional per-voxel arrays of an `Occupancy`."""


@dataclass(frozen=True, eq=False)
class Occupancy:
    """One instant on one grid. Every array is indexed (X, Y, Z).

    Arrays of another type or memory order are converted, and the rest are not copied.
    """

    grid: GridSpec
    state: U8
    world_from_grid: F64 = field(default_factory=lambda: np.eye(4))
    timestamp_ns: int = 0
    semantics: U8 | None = None
    """Class ids, which mean something only where the state is occupied."""
    flow_mps: F32 | None = None
    """(X, Y, Z, 2 or 3) velocity over the ground along the grid's axes; NaN where unknown."""
    probability: F32 | None = None
    """Of being occupied; NaN where unobserved."""
    top_m: F32 | None = None
    """The z, in the grid's frame, of the highest surface in each voxel; NaN where there is none."""
    interior: Bool | None = None
    """Occupied, but with no outer surface for a sensor to find: inside a solid or the earth."""
    instance: NDArray[np.int32] | None = None
    """The object in each voxel, from 1; 0 for none."""
    mask_lidar: Bool | None = None
    """Where a label set's LiDAR returned or passed through. Occupied voxels may lie outside."""
    mask_camera: Bool | None = None
    """Where a label set's cameras see."""
    ignored: Bool | None = None
    """Marked as noise or invalid by a label set: unobserved, and never scored."""
    recent: U8 | None = None
    """Beside labels, the `State` that the live mapper had at this instant."""
    forecast: Forecast | None = None
    """Where its movers will be, for `future_occupancy`."""

    def __post_init__(self) -> None:
        state = np.asarray(self.state)
        if state.shape != self.grid.shape:
            raise VoxtideError(
                f"state has shape {state.shape} but the grid is {self.grid.shape}. "
                "Index arrays as (X, Y, Z)."
            )
        if state.dtype.kind not in "iu" or state.min() < 0 or state.max() > State.OCCUPIED:
            raise VoxtideError("state must hold integers: 0 unobserved, 1 free or 2 occupied.")
        object.__setattr__(self, "state", np.ascontiguousarray(state, np.uint8))
        object.__setattr__(
            self, "world_from_grid", as_pose(self.world_from_grid, "world_from_grid")
        )
        object.__setattr__(self, "timestamp_ns", int(self.timestamp_ns))
        if self.forecast is not None:
            self.forecast.require_on(self.grid)
        for name in LAYERS:
            if (layer := getattr(self, name)) is not None:
                object.__setattr__(self, name, _as_layer(name, np.asarray(layer), self.state))


def _as_layer(name: str, given: Array, state: U8) -> Array:
    shapes = [state.shape + tail for tail in ([(2,), (3,)] if name == "flow_mps" else [()])]
    if given.shape not in shapes:
        raise VoxtideError(f"{name} has shape {given.shape}. Give {' or '.join(map(str, shapes))}.")
    if given.dtype.kind not in "biuf":
        raise VoxtideError(f"{name} is {given.dtype}. Give numbers.")
    with np.errstate(invalid="ignore", over="ignore"):
        layer = np.ascontiguousarray(given, _DTYPES[name])
    if layer.dtype != given.dtype and layer.dtype.kind in "iu":
        changed = given[(layer != given) & (state == State.OCCUPIED.value)]
        if len(changed):
            raise VoxtideError(
                f"{name} holds {changed[0]} in an occupied voxel. "
                f"Give whole numbers from 0 to {np.iinfo(layer.dtype).max:,}."
            )
    return layer
