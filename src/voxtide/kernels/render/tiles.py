"""A rasteriser of Gaussians' footprints, in tiles whose pixels are a few vectors long.

A tile composites its footprints front to back until no light is left. For the gradient it does so
again: with s the loss's slope in a footprint's weight, the slope in its alpha is T s, less (the
sum of w s behind it, less the slope in the optical depth) over 1 - alpha. That sum is the picture's
whole, less what has been passed.
"""

import numpy as np

from voxtide.core.arrays import F32, I64
from voxtide.kernels.jit import f32, i32, inline, kernel, routine
from voxtide.kernels.render.compiled import vectorised
from voxtide.kernels.threads import in_parallel

TILE = 8
_PIXELS = TILE * TILE
_u = np.uint64  # an index that Numba need not check for being negative

Rules = tuple[float, float, float]
"""As float32: the squared reach (9 at most), the most alpha, and the least light that counts."""
Bins = tuple[I64, I64, int, int]
"""Where each tile's members start, those members, and the tiles down and across a picture."""


@kernel
def bin_boxes(boxes: I64, pictures: int, down: int, across: int) -> Bins:
    """Sort (F, 5) boxes of picture, left, top, right and bottom into tiles, keeping their order."""
    starts = np.zeros(pictures * down * across + 2, np.int64)
    members = np.empty(0, np.int64)
    for is_filling in range(2):
        for f in range(len(boxes)):
            left, top, right, bottom = boxes[f, 1], boxes[f, 2], boxes[f, 3], boxes[f, 4]
            if left >= right or top >= bottom:
                continue
            for row in range(top // TILE, (bottom - 1) // TILE + 1):
                for column in range(left // TILE, (right - 1) // TILE + 1):
                    at = (boxes[f, 0] * down + row) * across + column + 2 - is_filling
                    if is_filling:
                        members[starts[at]] = f
                    starts[at] += 1
        if not is_filling:
            for at in range(1, len(starts)):
                starts[at] += starts[at - 1]
            members = np.empty(starts[-1], np.int64)
    return starts[:-1], members, down, across


def rasterise(ellipses: F32, values: F32, bins: Bins, rules: Rules, threads: int) -> F32:
    """Return (tiles, 1 + C, pixels): the light that is left, and the sums of (F, C) values."""
    out = np.zeros((len(bins[0]) - 1, 1 + values.shape[1], _PIXELS), np.float32)

    def task(thread: int) -> None:
        _draw(ellipses, values, bins, rules, out, _scratch(1)[0], threads, thread)

    in_parallel(threads, task)
    return out


def rasterise_back(
    ellipses: F32, values: F32, bins: Bins, rules: Rules, out: F32, slopes: F32, threads: int
) -> F32:
    """Return the (F, 6 + C) gradients of ellipses and values. `slopes` are those in `out`, except
    that the first is in the optical depth."""
    pairs = np.zeros((len(bins[1]), 6 + values.shape[1]), np.float32)

    def task(thread: int) -> None:
        _draw_back(ellipses, values, bins, rules, out, slopes, pairs, _scratch(4), threads, thread)

    in_parallel(threads, task)
    totals = np.zeros((len(values), pairs.shape[1]), np.float32)
    _summed(pairs, bins[1], totals)
    return totals


def _scratch(rows: int) -> F32:
    return np.empty((rows, _PIXELS), np.float32)


@inline
def _bell(squared: float) -> float:
    """Return exp(-squared / 2) from 0 to 9, as the eighth power of a series about the middle."""
    x = f32(4.5 / 16) - min(squared, f32(9)) * f32(1 / 16)
    y = f32(1 / 6) + x * (f32(1 / 24) + x * (f32(1 / 120) + x * f32(1 / 720)))
    y = f32(1) + x * (f32(1) + x * (f32(1 / 2) + x * y))
    y *= y
    y *= y
    return y * y * f32(0.10539922456186433)  # exp(-4.5 / 2)


@inline
def _ellipse(ellipses: F32, f: int, tile: int, bins: Bins) -> tuple[float, ...]:
    """Return a footprint whose centre is measured from the tile's first pixel."""
    left, top = tile % bins[3] * TILE, tile // bins[3] % bins[2] * TILE
    e = ellipses[_u(f)]
    return e[0] - f32(left), e[1] - f32(top), e[2], e[3], e[4], e[5]


@inline
def _at(ellipse: tuple[float, ...], pixel: int, rules: Rules) -> tuple[float, float, float, float]:
    """Return a pixel's offsets from the centre, the bell there, and alpha."""
    u, v, a, b, c, opacity = ellipse
    du, dv = f32(i32(pixel % TILE)) - u, f32(i32(pixel // TILE)) - v
    squared = a * du * du + dv * (f32(2) * b * du + c * dv)
    bell = _bell(squared) if squared < rules[0] else f32(0)
    return du, dv, bell, min(opacity * bell, rules[1])


@inline
def _dimmed(light: float, alpha: float, rules: Rules) -> float:
    light *= f32(1) - alpha
    return light if light >= rules[2] else f32(0)


@vectorised
def _draw(
    ellipses: F32, values: F32, bins: Bins, rules: Rules, out: F32, weights: F32,
    threads: int, thread: int,
) -> None:  # fmt: skip
    for tile in range(thread, len(out), threads):
        light = out[tile, 0]
        for p in range(_PIXELS):
            light[p] = 1
        for f in bins[1][bins[0][tile] : bins[0][tile + 1]]:
            ellipse, lit = _ellipse(ellipses, f, tile, bins), f32(0)
            for p in range(_PIXELS):
                alpha = _at(ellipse, p, rules)[3]
                weights[p], after = light[p] * alpha, _dimmed(light[p], alpha, rules)
                light[p] = after
                lit += after
            for c in range(values.shape[1]):
                value, sums = values[_u(f), c], out[tile, 1 + c]
                for p in range(_PIXELS):
                    sums[p] += weights[p] * value
            if lit == 0:
                break


@vectorised
def _draw_back(
    ellipses: F32, values: F32, bins: Bins, rules: Rules, out: F32, slopes: F32, pairs: F32,
    scratch: F32, threads: int, thread: int,
) -> None:  # fmt: skip
    """Fill a row of `pairs` for each footprint in each tile."""
    light, ahead, weights, in_weight = scratch[0], scratch[1], scratch[2], scratch[3]
    for tile in range(thread, len(out), threads):
        for p in range(_PIXELS):
            light[p], ahead[p] = 1, -slopes[tile, 0, p]
        for c in range(1, out.shape[1]):
            for p in range(_PIXELS):
                ahead[p] += slopes[tile, c, p] * out[tile, c, p]
        for pair in range(bins[0][tile], bins[0][tile + 1]):
            f, row = bins[1][pair], pairs[pair]
            ellipse = _ellipse(ellipses, f, tile, bins)
            for p in range(_PIXELS):
                weights[p], in_weight[p] = light[p] * _at(ellipse, p, rules)[3], 0
            for c in range(values.shape[1]):
                value, given, total = values[_u(f), c], slopes[tile, 1 + c], f32(0)
                for p in range(_PIXELS):
                    total += given[p] * weights[p]
                    in_weight[p] += given[p] * value
                row[6 + c] = total
            lit = m = mu = mv = muu = muv = mvv = f32(0)  # moments of the slope in the opacity
            for p in range(_PIXELS):
                du, dv, bell, alpha = _at(ellipse, p, rules)
                before, behind = light[p], ahead[p] - weights[p] * in_weight[p]
                slope = (before * in_weight[p] - behind / (f32(1) - alpha)) * bell
                slope = slope if (before > 0) & (alpha < rules[1]) else f32(0)
                after = _dimmed(before, alpha, rules)
                light[p], ahead[p], lit = after, behind, lit + after
                m, mu, mv = m + slope, mu + slope * du, mv + slope * dv
                muu, muv, mvv = muu + slope * du * du, muv + slope * du * dv, mvv + slope * dv * dv
            _, _, a, b, d, opacity = ellipse
            row[0], row[1] = opacity * (a * mu + b * mv), opacity * (b * mu + d * mv)
            row[2], row[3], row[4], row[5] = (
                opacity * muu / -2,
                -opacity * muv,
                opacity * mvv / -2,
                m,
            )
            if lit == 0:
                break


@routine
def _summed(pairs: F32, members: I64, totals: F32) -> None:
    for pair in range(len(pairs)):
        for c in range(pairs.shape[1]):
            totals[_u(members[pair]), c] += pairs[pair, c]
