"""Flood from the road onto every surface that small steps lead to."""

import numpy as np

from voxtide.core.arrays import F64
from voxtide.kernels.bits import at
from voxtide.kernels.jit import kernel


@kernel
def flood(road: F64, surface: F64, row: int, on_road: float, step: float, ledge: float) -> None:
    """Move `road` onto the reached `surface`, but for ledges. Both are flat, with a rim of NaN."""
    reached, queue = np.empty(len(road), np.bool_), np.empty(len(road) + 1, np.int32)
    count = 0
    for cell in range(len(road)):
        reached[cell] = abs(surface[cell] - road[cell]) < on_road
        queue[at(count)] = cell
        count += reached[cell]
    seeds, done = count, 0
    while done < count:
        cell, done = queue[at(done)], done + 1
        for other in (cell + 1, cell - 1, cell + row, cell - row):
            if not reached[at(other)] and abs(surface[at(other)] - surface[at(cell)]) <= step:
                reached[at(other)], queue[at(count)] = True, other
                count += 1
    for cell in queue[seeds:count]:
        level = True
        for other in (cell + 1, cell - 1, cell + row, cell - row):
            rise = surface[at(other)] - surface[at(cell)]
            level &= not (rise < -ledge or (rise > ledge and reached[at(other)]))
        if level:
            road[at(cell)] = surface[at(cell)]
