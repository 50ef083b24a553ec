"""Reading an occupancy's flow, and what counts as moving."""

import numpy as np

from voxtide.core.arrays import F64, I64, Array, Bool
from voxtide.core.occupancy import Occupancy

STANDING_MPS = 0.3
"""Anything slower is taken to stand."""
_FASTEST_MPS = 1e3  # anything faster is no measurement


def flow_at(occupancy: Occupancy, cells: I64) -> F64:
    """Return the (N, 3) velocities at flat indices, NaN where unknown. An unknown climb is none."""
    flow_mps = np.full((len(cells), 3), np.nan)
    if (layer := occupancy.flow_mps) is not None:
        flow_mps[:, : layer.shape[3]] = layer.reshape(-1, layer.shape[3]).take(cells, axis=0)
    flow_mps[np.isnan(flow_mps[:, 2]), 2] = 0
    return flow_mps


def speed_of(flow_mps: Array) -> Array:
    """Return the lengths of (..., 2 or 3) velocities."""
    return np.asarray(np.sqrt(np.einsum("...i,...i", flow_mps, flow_mps)))


def is_known(flow_mps: Array) -> Bool:
    """Return which of (N, 2 or 3) velocities are measurements."""
    return speed_of(flow_mps) < _FASTEST_MPS


def is_moving(flow_mps: Array) -> Bool:
    """Return which of (N, 2 or 3) velocities are known, and more than noise."""
    speeds_mps = speed_of(flow_mps)
    return (speeds_mps > np.float32(STANDING_MPS)) & (speeds_mps < _FASTEST_MPS)
