"""One-to-one matches."""

import numpy as np

from voxtide.core.arrays import I64, Array


def pair_off(rows: I64, names: I64, costs: Array, count: int) -> I64:
    """Give each of `count` rows a name, or 0, from candidate pairs, the cheapest first."""
    order = np.argsort(costs, kind="stable")
    given, taken = [0] * count, set()
    for row, name in zip(rows[order].tolist(), names[order].tolist(), strict=True):
        if not given[row] and name not in taken:
            given[row] = name
            taken.add(name)
    return np.array(given, np.int64)
