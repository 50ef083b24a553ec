"""What a vehicle that stands on the road would meet in each column. Heights are in voxels."""

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8
from voxtide.core.occupancy import State
from voxtide.kernels.bits import at
from voxtide.kernels.jit import inline, kernel

BLOCKED, CLEAR, DROP, PAVED, CROSSED, CROSSED_HIGH = 1, 2, 4, 8, 16, 32
"""An obstacle is in the band. All of the band was seen. The ground is too low. It was seen. Beams
passed low over it, or at most half as high again."""
_FREE = int(State.FREE)
_TOUCH = 1e-3  # a thinner overlap is rounding


@inline
def _layers(low: float, high: float, count: int) -> tuple[int, int]:
    """Return the range of layers that overlap two heights."""
    return max(int(np.floor(low + _TOUCH)), 0), min(int(np.ceil(high - _TOUCH)), count)


@kernel
def judge_columns(
    state: U8,
    road: F64,
    cells: I64,
    columns: I64,
    heights: F64,
    band: tuple[float, float, float, float],
    low: float,
    drop: float,
) -> tuple[U8, F32]:
    """Return the flags and highest surfaces of (columns, Z) states, over a (columns,) road.

    The occupied `cells` stand `heights` over the road, and are part of it under `low`. The `band`
    is its bottom, how high it must be seen, its top, and how low beams must pass.
    """
    bottom, seen, top, beam = band
    count, n = state.shape[1], 0
    flags, highest = np.empty(len(road), np.uint8), np.zeros(len(road), np.float32)
    for column in range(len(road)):
        found, sunken, z, lowest, paving = 0, False, road[column], count, -2
        while n < len(cells) and columns[at(n)] == column:
            layer, height = cells[at(n)] - column * count, heights[at(n)]
            if height >= low:
                found |= BLOCKED * (layer < z + top - _TOUCH)
                overhead = layer >= z + top and height - highest[column] > 0.75 * top
                highest[column] = highest[column] if overhead else height
            elif height < -drop:
                sunken = True
            else:
                found, lowest, paving = found | PAVED, min(lowest, layer), layer
            n += 1
        first = count
        for k in range(count):
            first = min(first, k if state[column, k] == _FREE else count)
        if first < count:
            sunken |= first < z - drop
            found |= CROSSED * (first + 0.25 < z + beam)
            found |= CROSSED_HIGH * (first + 0.25 < z + 1.5 * beam)
            # The voxel over a road return is seldom free, as it overlaps the map's own road voxel.
            # Whatever stood there would have given the return in the road's place.
            start, stop = _layers(z + bottom, z + seen, count)
            whole, airy = found & PAVED != 0 or z + bottom > -_TOUCH, False
            for k in range(start, stop):
                whole &= (state[column, at(k)] == _FREE) | (lowest <= k <= paving + 1)
            for k in range(start, min(int(np.ceil(z + seen + 1)), count) if whole else 0):
                airy |= state[column, at(k)] == _FREE
            found |= CLEAR * airy
        flags[column] = found & ~CLEAR | DROP if sunken and not found & PAVED else found
    return flags, highest
