"""What every estimator gives and every consumer takes."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from voxtide.core.arrays import F32, F64, U8, Bool
from voxtide.core.errors import VoxtideError
from voxtide.core.forecast import Forecast
from voxtide.core.grid import GridSpec
from voxtide.core.poses import as_pose


class State(IntEnum):
    """Unobserved is 0, so that a fresh or padded array claims nothing."""

    UNOBSERVED = 0
    FREE = 1
    OCCUPIED = 2


_MASKS = ("interior", "mask_lidar", "mask_camera", "ignored")
LAYERS = ("semantics", "flow_mps", "probability", "top_m", "instance", "recent", *_MASKS)
"""The optional per-voxel arrays of an `Occupancy`."""


@dataclass(frozen=True, eq=False)
class Occupancy:
    """One instant on one grid. Every array is indexed (X, Y, Z)."""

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
        object.__setattr__(self, "state", state.astype(np.uint8, copy=False))
        object.__setattr__(
            self, "world_from_grid", as_pose(self.world_from_grid, "world_from_grid")
        )
        object.__setattr__(self, "timestamp_ns", int(self.timestamp_ns))
        if self.forecast is not None:
            self.forecast.require_on(self.grid)
        for name in LAYERS:
            layer = getattr(self, name)
            tails = [(2,), (3,)] if name == "flow_mps" else [()]
            shapes = [state.shape + tail for tail in tails]
            if layer is not None and np.shape(layer) not in shapes:
                raise VoxtideError(
                    f"{name} has shape {np.shape(layer)}. Give {' or '.join(map(str, shapes))}."
                )
            if layer is not None and name in _MASKS:  # 0s and 1s would index by position
                object.__setattr__(self, name, np.asarray(layer, np.bool_))
