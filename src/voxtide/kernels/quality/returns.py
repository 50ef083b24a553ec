"""Where a sweep's returns fall in the labels, and how thick the surfaces are there."""

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8, Bool
from voxtide.core.occupancy import State
from voxtide.kernels.bits import at
from voxtide.kernels.jit import inline, kernel

FREE, OCCUPIED, UNOBSERVED = State.FREE.value, State.OCCUPIED.value, State.UNOBSERVED.value
_THICKEST = 8


@inline
def to_cells(cell_from_scan: F64, x: float, y: float, z: float) -> tuple[float, float, float]:
    """Return a position in cells from the grid's corner."""
    m = cell_from_scan
    return (
        m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3],
        m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3],
        m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3],
    )


@kernel
def land(points: F32, real: Bool, cell_from_scan: F64, state: U8) -> tuple[Bool, I64]:
    """Drop those of the (3, N) points that are `real` into the (X, Y, Z) states.

    Returns which voxels hold one, and their flat indices.
    """
    nx, ny, nz = state.shape
    struck = np.zeros(state.size, np.bool_)
    cells, found = np.empty(len(real) + 1, np.int64), 0
    for i in range(len(real)):
        x, y, z = to_cells(cell_from_scan, points[0, i], points[1, i], points[2, i])
        if real[i] and 0 <= x < nx and 0 <= y < ny and 0 <= z < nz:
            cell = (int(x) * ny + int(y)) * nz + int(z)
            cells[at(found)] = cell
            found += not struck[at(cell)]
            struck[at(cell)] = True
    return struck.reshape(state.shape), cells[:found]


@kernel
def thicknesses(state: U8, cells: I64) -> I64:
    """Return the shortest occupied run, along x, y or z, through each of these occupied voxels.

    That is the run across the surface, at whatever angle the sensor sees it.
    """
    nx, ny, nz = state.shape
    flat_state, shortest = state.ravel(), np.full(len(cells), _THICKEST)
    for i, cell in enumerate(cells):
        for stride, size in ((ny * nz, nx), (nz, ny), (1, nz)):
            here, run = cell // stride % size, 1
            for step in (-1, 1):
                k = step
                while (
                    run < shortest[i]
                    and 0 <= here + k < size
                    and flat_state[cell + k * stride] == OCCUPIED
                ):
                    k, run = k + step, run + 1
            shortest[i] = run
    return shortest
