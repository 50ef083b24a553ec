"""A grid's values at the centres of another's cells."""

import numpy as np

from voxtide.core.arrays import F64, U8
from voxtide.kernels.jit import kernel


@kernel
def look_up(values: U8, source_from_target: F64) -> U8:
    """Return (X, Y, Z) `values` on a grid of the same shape, 0 outside. The map is in cells."""
    (nx, ny, nz), m = values.shape, source_from_target
    found = np.zeros((nx, ny, nz), np.uint8)
    for i in range(nx):
        for j in range(ny):
            for k in range(nz):
                a, b, c = i + 0.5, j + 0.5, k + 0.5
                x = m[0, 0] * a + m[0, 1] * b + m[0, 2] * c + m[0, 3]
                y = m[1, 0] * a + m[1, 1] * b + m[1, 2] * c + m[1, 3]
                z = m[2, 0] * a + m[2, 1] * b + m[2, 2] * c + m[2, 3]
                if 0 <= x < nx and 0 <= y < ny and 0 <= z < nz:
                    found[i, j, k] = values[int(x), int(y), int(z)]
    return found
