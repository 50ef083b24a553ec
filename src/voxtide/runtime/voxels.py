"""A grid's states and tops in one byte a voxel, and its flow by column, as networks take them."""

import numpy as np

from voxtide.core.arrays import F32, U8
from voxtide.core.flow import STANDING_MPS
from voxtide.core.occupancy import Occupancy, State

LOWEST, TOP_STEPS = State.OCCUPIED.value, 254
"""0 is unobserved and 1 free. From 2 on it is occupied, and counts the top within the voxel."""
UNKNOWN, STANDING, MOVING = range(3)
"""Whether a voxel moves."""
LIVE_FLOW = "live_map_flow_mps"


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


def column_flow(occupancy: Occupancy) -> tuple[U8, F32]:
    """Return which voxels move, and the (X, Y, 2) mean velocity of those in each column."""
    nx, ny, nz = occupancy.grid.shape
    moves, flow_mps = np.zeros((nx, ny, nz), np.uint8), np.zeros((nx, ny, 2), np.float32)
    if occupancy.flow_mps is not None:
        is_surface = occupancy.state == State.OCCUPIED.value
        cells = np.flatnonzero(
            is_surface if occupancy.interior is None else is_surface & ~occupancy.interior
        )
        velocities = occupancy.flow_mps.reshape(moves.size, -1)[cells, :2]
        speeds_mps = np.hypot(*velocities.T)
        moving = speeds_mps > STANDING_MPS
        moves.ravel()[cells] = MOVING * moving + STANDING * (speeds_mps <= STANDING_MPS)
        columns, which, counts = np.unique(cells[moving] // nz, False, True, True)
        sums = [np.bincount(which, along) for along in velocities[moving].T]
        flow_mps.reshape(-1, 2)[columns] = np.stack(sums, 1) / counts[:, None]
    return moves, flow_mps
