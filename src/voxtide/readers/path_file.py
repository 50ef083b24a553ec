"""A path to drive, as rows of x and y."""

from pathlib import Path

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.readers.table import read_table

_NAMES = (("x", "y"), ("x_m", "y_m"))
_LONGEST_M = 1e5


def read_path(path: Path) -> F64:
    """Return the (N, 2) points in the world frame, in the order of driving."""
    table = read_table(path)
    named = [[*map(table.header.index, pair)] for pair in _NAMES if {*pair} <= {*table.header}]
    if not named and table.width != 2:
        raise VoxtideError(
            f"{path} has {table.width} numbers a line. Give x and y in metres, with decimal "
            "points, or name those two columns x and y in a header."
        )
    points_m = table.numbers(named[0] if named else [0, 1])
    length_m = np.hypot(*np.diff(points_m, axis=0).T).sum()
    if not 0.1 <= length_m < _LONGEST_M:
        raise VoxtideError(
            f"The path in {path} is {length_m:g} m long. Give two or more points, in metres, "
            f"that span 0.1 m to {_LONGEST_M / 1e3:g} km."
        )
    return points_m
