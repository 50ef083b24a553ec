"""Fill what no return gave: the ground between rings, and the classes of unlabelled cells."""

import numpy as np

from voxtide.core.arrays import F32, I64, U8, Array, Bool
from voxtide.kernels.bits import at
from voxtide.kernels.jit import kernel, routine
from voxtide.kernels.labels.points import NO_CLASS

_DIRECTIONS = ((1, 0), (0, 1), (1, 1), (1, -1))


@routine
def _count_steps(ground: F32, di: int, dj: int, steps: Array) -> None:
    """Set each column's steps to the next with ground, where they are fewer than it holds."""
    nx, first, last = len(ground), max(-dj, 0), ground.shape[1] - max(dj, 0)
    for row in range(abs(di), nx):
        i = nx - 1 - row if di > 0 else row
        for n in range(last - first):
            j = last - 1 - n if di == 0 and dj > 0 else first + n
            there = at(i + di), at(j + dj)
            count = steps[there] + 1 if np.isnan(ground[there]) else 1
            steps[at(i), at(j)] = min(steps[at(i), at(j)], count)


@kernel
def bridge_ground(ground: F32, state: U8, widest: int, slope: float, step: float) -> F32:
    """Return (X, Y) heights for the columns in gaps of `ground`, NaN elsewhere. All is in cells.

    The narrowest gap through a column counts. A column in which anything was seen at that height
    or under it stays open, since that may be a pit.
    """
    bridged = np.full(ground.shape, np.nan, np.float32)
    steps = np.full((len(_DIRECTIONS), 2, *ground.shape), widest + 2, np.int16)
    for way, (di, dj) in enumerate(_DIRECTIONS):
        _count_steps(ground, di, dj, steps[way, 0])
        _count_steps(ground, -di, -dj, steps[way, 1])
    for i in range(ground.shape[0]):
        for j in range(ground.shape[1]):
            if not np.isnan(ground[i, j]):
                continue
            best, height = widest + 1.5, np.nan
            for way in range(len(_DIRECTIONS)):
                di, dj = _DIRECTIONS[way]
                ahead, behind = np.int64(steps[way, 0, i, j]), np.int64(steps[way, 1, i, j])
                unit = 2**0.5 if di and dj else 1.0
                if (ahead + behind) * unit > best:
                    continue
                a, b = (
                    ground[i + ahead * di, j + ahead * dj],
                    ground[i - behind * di, j - behind * dj],
                )
                if abs(a - b) <= step + slope * (ahead + behind) * unit:
                    best = (ahead + behind) * unit - 1e-3
                    height = (a * behind + b * ahead) / (ahead + behind)
            if height >= 0:
                seen = False
                for k in range(int(height) + 1):
                    seen |= state[i, j, k] != 0
                bridged[i, j] = np.nan if seen else height
    return bridged


@kernel
def spread_classes(classes: U8, cells: I64, on_ground: Bool, is_ground: Bool, rounds: int) -> None:
    """Give each of (N, 3) cells the commonest class around it, of the ground if it is on that.

    `classes` is (X, Y, Z) and `NO_CLASS` where unknown. Each round reaches one cell farther.
    """
    nx, ny, nz = classes.shape
    found, votes = np.full(len(cells), NO_CLASS, np.uint8), np.zeros(NO_CLASS, np.int32)
    for _ in range(rounds):
        for n in range(len(cells)):
            if found[n] != NO_CLASS:
                continue
            i, j, k = cells[n, 0], cells[n, 1], cells[n, 2]
            most = 0
            for u in range(max(i - 1, 0), min(i + 2, nx)):
                for v in range(max(j - 1, 0), min(j + 2, ny)):
                    for w in range(max(k - 1, 0), min(k + 2, nz)):
                        other = classes[u, v, w]
                        if other != NO_CLASS and is_ground[other] == on_ground[n]:
                            votes[other] += 1
                            if votes[other] > most:
                                most, found[n] = votes[other], other
            if most:
                votes[:] = 0
        for n in range(len(cells)):
            classes[cells[n, 0], cells[n, 1], cells[n, 2]] = found[n]
