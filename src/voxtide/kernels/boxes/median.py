"""A median for a few dozen values, which compiles far faster than NumPy's."""

from voxtide.core.arrays import F64
from voxtide.kernels.jit import routine


@routine
def median(values: F64, count: int) -> float:
    """Return the lower median of the first `count` values, which it sorts."""
    for last in range(1, count):
        value, place = values[last], last
        while place and values[place - 1] > value:
            values[place] = values[place - 1]
            place -= 1
        values[place] = value
    return float(values[(count - 1) // 2])
