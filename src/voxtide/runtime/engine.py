"""A network as a stream's frames meet it, whatever runs it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

import numpy as np

from voxtide.core.arrays import Array
from voxtide.core.frame import Frame
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy, State
from voxtide.runtime.config import ModelConfig

SHIPPED = Path(__file__).with_name("shipped") / "lidar.onnx"
LAYERS = ("state", "semantics", "probability", "top", "argmax")
"""A step's (X, Y, Z) outputs, as `OccupancyNetwork.decode` gives them."""
MEMORY, NEXT_MEMORY = "memory", "next_memory"


class Engine(Protocol):
    """Runs a network and keeps its memory, which a negative `dt_s` drops."""

    config: ModelConfig

    def digest(self) -> str:
        """Return what tells this model from any other."""

    def __call__(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """Take what a `Feeder` made, and return the `LAYERS`."""


def to_occupancy(
    layers: Mapping[str, Array], grid: GridSpec, frame: Frame, is_blind: bool
) -> Occupancy:
    """Return a step's outputs. What a network makes of no data at all is not believed."""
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
    )


def to_plain(layers: Mapping[str, Array], grid: GridSpec) -> Occupancy:
    """Return the plain argmax, as challenges want it: what is not occupied is free."""
    occupied = layers["argmax"] > 0
    return Occupancy(grid, occupied + np.uint8(1), semantics=layers["argmax"] - occupied)
