"""A grid's states and tops in one byte a voxel, as networks take them."""

import numpy as np

from voxtide.core.arrays import U8
from voxtide.core.occupancy import Occupancy, State

LOWEST, TOP_STEPS = State.OCCUPIED.value, 254
"""0 is unobserved and 1 free. From 2 on it is occupied, and counts the top within the voxel."""
UNKNOWN, STANDING, MOVING = range(3)
"""Whether a voxel moves."""


def coded(occupancy: Occupancy) -> U8:
    """Return the (X, Y, Z) bytes. A surface whose height is not known is in mid-voxel."""
    grid, codes = occupancy.grid, occupancy.state.copy()
    cells = np.flatnonzero(codes == State.OCCUPIED.value)
    share = np.full(len(cells), 0.5)
    if occupancy.top_m is not None:
        over_floor = (np.ravel(occupancy.top_m)[cells] - grid.lower_m[2]) / grid.voxel_size_m
        share = np.nan_to_num(over_floor - cells % grid.shape[2], nan=0.5)
    codes.ravel()[cells] = LOWEST + np.clip(share * TOP_STEPS, 0, TOP_STEPS - 1)
    return codes
