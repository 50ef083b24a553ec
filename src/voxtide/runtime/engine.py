"""A network as a stream's frames meet it, whatever runs it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from voxtide.core.arrays import F32, I64, Array
from voxtide.core.forecast import Forecast
from voxtide.core.frame import Frame
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy, State
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.voxels import MOVING, UNKNOWN

SHIPPED = Path(__file__).with_name("shipped") / "lidar.onnx"
MEMORY, NEXT_MEMORY = "memory", "next_memory"


class Engine(Protocol):
    """Runs a network and keeps its memory, which a negative `dt_s` drops."""

    config: ModelConfig

    def digest(self) -> str:
        """Return what tells this model from any other."""

    def __call__(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """Take what a `Feeder` made, and return the layers of `layer_shapes`."""


def to_occupancy(
    layers: Mapping[str, Array],
    grid: GridSpec,
    frame: Frame,
    is_blind: bool,
    horizons_s: Sequence[float] = (),
) -> Occupancy:
    """Return a step's outputs. What a network makes of no data at all is not believed.

    It has a forecast if the model's `horizons_s` are given.
    """
    state = np.zeros_like(layers["state"]) if is_blind else layers["state"]
    occupied = state == State.OCCUPIED.value
    cells = np.flatnonzero(occupied)
    top_m = np.full(grid.shape, np.nan, np.float32)
    in_cells = cells % grid.shape[2] + layers["top"].ravel()[cells].astype(np.float64)
    top_m.ravel()[cells] = grid.lower_m[2] + in_cells * grid.voxel_size_m
    return Occupancy(
        grid,
        state,
        frame.world_from_ego,
        frame.timestamp_ns,
        semantics=layers["semantics"] * occupied,
        probability=np.where(state.astype(np.bool_), layers["probability"], np.float32(np.nan)),
        top_m=top_m,
        flow_mps=_flow_mps(layers, grid, cells) if "moves" in layers else None,
        forecast=_forecast(layers, horizons_s, is_blind) if len(horizons_s) else None,
    )


def _forecast(layers: Mapping[str, Array], horizons_s: Sequence[float], is_blind: bool) -> Forecast:
    chances = np.zeros_like(layers["future"]) if is_blind else layers["future"]
    shares = layers.get("mode_probability", np.zeros(0, np.float32))
    return Forecast(
        np.array(horizons_s, "f4"), chances[0], layers["future_span"], chances[1:], shares
    )


def _flow_mps(layers: Mapping[str, Array], grid: GridSpec, cells: I64) -> F32:
    """Return the occupied cells' velocities, from those of the trunk's columns."""
    stride = grid.shape[0] // len(layers["moves"])
    x, y, z = (index // stride for index in np.unravel_index(cells, grid.shape))
    moves = layers["moves"][x, y, z][:, None]
    velocities = np.where(moves == UNKNOWN, np.nan, layers["velocity"][x, y] * (moves == MOVING))
    flow_mps = np.full((*grid.shape, 2), np.nan, np.float32)
    flow_mps.reshape(-1, 2)[cells] = velocities
    return flow_mps


def to_plain(layers: Mapping[str, Array], grid: GridSpec) -> Occupancy:
    """Return the plain argmax, as challenges want it: what is not occupied is free."""
    occupied = layers["argmax"] > 0
    return Occupancy(grid, occupied + np.uint8(1), semantics=layers["argmax"] - occupied)
