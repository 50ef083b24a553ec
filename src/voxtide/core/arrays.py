"""Names for the array types in signatures. Shapes are given in docstrings."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from voxtide.core.errors import VoxtideError

Array = NDArray[Any]
Bool = NDArray[np.bool_]
F32 = NDArray[np.float32]
F64 = NDArray[np.float64]
I64 = NDArray[np.int64]
U8 = NDArray[np.uint8]


def as_points(points: ArrayLike, name: str) -> F64:
    """Return `points` as a contiguous (N, 3) float64 array, or say why it is not one."""
    array = np.ascontiguousarray(points, dtype=np.float64)
    if array.size == 0:
        return array.reshape(0, 3)
    if array.ndim != 2 or array.shape[1] != 3:
        raise VoxtideError(
            f"{name} has shape {array.shape}. Pass one row of x, y, z for each point: (N, 3)."
        )
    return array


def as_packed(array: ArrayLike, dtype: DTypeLike) -> Array:
    """Return an array in the one layout that kernels are compiled for, copied only if need be."""
    return np.require(array, dtype, ["C", "W", "A"])
