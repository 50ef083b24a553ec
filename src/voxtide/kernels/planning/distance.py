"""The exact Euclidean distance transform of a flat grid."""

import numpy as np

from voxtide.core.arrays import F32, Bool
from voxtide.kernels.bits import at
from voxtide.kernels.jit import f32, kernel

_FAR = 1 << 15


@kernel
def distances(marked: Bool, size: float) -> F32:
    """Return each cell's distance from the nearest marked one, by centres; infinite if none is.

    Distances along x come first, whole rows at a time. Each row then takes the lower envelope of
    their parabolas (Felzenszwalb and Huttenlocher).
    """
    nx, ny = marked.shape
    along = np.empty((nx, ny), np.int32)
    for i in range(nx):
        for j in range(ny):
            along[i, j] = 0 if marked[i, j] else (along[at(i - 1), j] + 1 if i else _FAR)
    for i in range(nx - 2, -1, -1):
        for j in range(ny):
            along[at(i), j] = min(along[at(i), j], along[at(i + 1), j] + 1)
    out = np.full((nx, ny), np.inf, np.float32)
    places, lifts = np.empty(ny, np.int64), np.empty(ny, np.int64)
    for i in range(nx):
        count = 0
        for j in range(ny):
            if along[i, j] >= _FAR:
                continue
            lift = int(along[i, j]) ** 2 + j * j
            while count > 1:
                a, b = at(count - 2), at(count - 1)
                if (lift - lifts[b]) * (places[b] - places[a]) > (lifts[b] - lifts[a]) * (
                    j - places[b]
                ):
                    break
                count -= 1
            places[at(count)], lifts[at(count)] = j, lift
            count += 1
        k = 0
        for j in range(ny if count else 0):
            while k + 1 < count and lifts[at(k + 1)] - lifts[at(k)] <= 2 * j * (
                places[at(k + 1)] - places[at(k)]
            ):
                k += 1
            out[i, j] = lifts[at(k)] - 2 * j * places[at(k)] + j * j
        for j in range(ny):
            out[i, j] = np.sqrt(out[i, j]) * f32(size)
    return out
