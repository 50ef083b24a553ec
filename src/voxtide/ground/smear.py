"""A road that pose errors have smeared over several layers of fine voxels.

Fitted to its lowest layer, it would have its own upper layers for obstacles. Large voxels hold the
smear whole, so such a road is found on those.
"""

import numpy as np

from voxtide.core.arrays import F64, I64
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy, State

_PATCH_M = 0.4
_SMEAR_M = (0.08, 0.6)  # thinner is noise, and thicker stands on the road
_SMEARED_SHARE = 0.1


def patch_columns(voxel_size_m: float) -> int:
    """Return how many voxels span 0.4 m, and at least one. That near, voxels are neighbours."""
    return max(int(_PATCH_M / voxel_size_m + 1e-6), 1)


def _smeared_share(columns: I64, z_m: F64) -> float:
    """Return the share of flat columns whose (N,) surfaces, in order, lie at several heights."""
    firsts = np.flatnonzero(np.diff(columns, prepend=-1))
    depths_m = z_m[np.append(firsts, len(z_m))[1:] - 1] - z_m[firsts]
    flat = depths_m < _SMEAR_M[1]
    return float(np.count_nonzero(flat & (depths_m > _SMEAR_M[0])) / max(flat.sum(), 1))


def is_smeared(grid: GridSpec, columns: I64, z_m: F64) -> bool:
    """Return whether the road is better found on `merged` voxels."""
    return patch_columns(grid.voxel_size_m) > 1 and _smeared_share(columns, z_m) > _SMEARED_SHARE


def merged(occupancy: Occupancy, cells: I64, z_m: F64) -> Occupancy:
    """Return the occupied `cells`, whose surfaces are at `z_m`, in large voxels.

    Free space is only sampled, which is enough to tell a road from a ceiling.
    """
    grid, side = occupancy.grid, patch_columns(occupancy.grid.voxel_size_m)
    state = occupancy.state[::side, ::side, ::side].copy()
    top_m = np.full(state.shape, np.nan, np.float32)
    places = [index // side for index in np.unravel_index(cells, grid.shape)]
    large = np.ravel_multi_index(places, state.shape)
    state.put(large, State.OCCUPIED.value)
    np.fmax.at(top_m.ravel(), large, z_m.astype(np.float32))
    return Occupancy(
        GridSpec(grid.lower_m, grid.voxel_size_m * side, state.shape), state, top_m=top_m
    )
