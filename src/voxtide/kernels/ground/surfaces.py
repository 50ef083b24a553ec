"""List a grid's occupied voxels, and the lowest of each column."""

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8, Array
from voxtide.core.occupancy import State
from voxtide.kernels.bits import at
from voxtide.kernels.jit import kernel

_FREE, _OCCUPIED = int(State.FREE), int(State.OCCUPIED)
_ANY_OCCUPIED = 0x0202020202020202


@kernel
def list_occupied(state: U8, top_m: F32, floor_m: float, size_m: float) -> tuple[I64, I64, F64]:
    """Return the flat cells, columns and surface heights of (columns, Z) states.

    Where `top_m`, of the same shape or empty, does not tell a surface, it is the voxel's centre.
    """
    flat, tops, height, count = state.reshape(-1), top_m.reshape(-1), state.shape[1], 0
    for cell in range(len(flat)):
        count += flat[cell] >> 1
    cells, words = np.empty(count + 1, np.int64), flat[: len(flat) & -8].view(np.int64)
    found = 0
    for word in range(len(words) + 1):
        if word == len(words) or words[word] & _ANY_OCCUPIED:
            for cell in range(8 * word, min(8 * word + 8, len(flat))):
                cells[at(found)] = cell
                found += flat[at(cell)] >> 1
    columns, z_m = np.empty(count, np.int64), np.empty(count)
    for n in range(count):
        columns[n] = int((cells[n] + 0.5) / height)
        z_m[n] = floor_m + (cells[n] - columns[n] * height + 0.5) * size_m
    for n in range(count if len(tops) else 0):
        z_m[n] = tops[at(cells[n])] if np.isfinite(tops[at(cells[n])]) else z_m[n]
    return cells[:count], columns, z_m


@kernel
def lowest_surfaces(
    state: U8, top_m: F32, cells: I64, columns: I64, z_m: F64, reach: int, thick: int
) -> tuple[I64, int, F64]:
    """Look at each column's lowest voxel, and at the states `reach` voxels below and above it.

    Returns those that face up, as indices into `cells`; how many of them have free space under
    them; and each column's surface, NaN for none. That may lie in two voxels, and the foot of a
    wall must not pass for ground. With `thick`, the top of a stack of up to that many more voxels,
    or of any that starts at the grid's floor, stands for the lowest.
    """
    upward, surface_m = np.empty(len(cells) + 1, np.int64), np.full(len(state), np.nan)
    highest, count, floating = state.shape[1] - 1, 0, 0
    for n in range(len(cells)):
        column = at(columns[n])
        if n and columns[n] == columns[n - 1]:
            continue
        layer = lowest = cells[n] - columns[n] * state.shape[1]
        most = min(lowest + thick, highest) if lowest or not thick else highest
        while layer < most and state[column, layer + 1] == _OCCUPIED:
            layer += 1
        upper, m = layer, n + layer - lowest
        over = min(layer + 1, highest)
        surface_m[column] = z_m[m + (over > layer and state[column, over] == _OCCUPIED)]
        if len(top_m):  # a surface on a voxel's upper face is in the next voxel too
            upper += top_m[column, over] == top_m[column, layer]
        above = state[column, min(upper + reach, highest)]
        below = state[column, lowest - reach] if lowest >= reach else 0
        faces_up = (above != _OCCUPIED) & (below <= above)  # neither a wall nor a ceiling
        upward[at(count)] = m
        count, floating = count + faces_up, floating + (faces_up & (below == _FREE))
    return upward[:count], floating, surface_m


@kernel
def count_observed(state: Array) -> int:
    """Return about how many columns of (X, Y, Z) states have anything observed."""
    count = 0
    for i in range(0, state.shape[0], 2):
        for j in range(0, state.shape[1], 2):
            seen = 0
            for k in range(state.shape[2]):
                seen |= state[i, j, k]
            count += 4 * (seen != 0)
    return count
