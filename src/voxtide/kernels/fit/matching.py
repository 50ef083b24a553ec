"""Plane-sweep stereo with semi-global smoothing (Hirschmueller).

A pixel (u, v) at inverse depth r lies at `warp @ (u, v, 1, r)` in another picture. Plane d of a
sweep has r = d * step, so plane 0 is infinitely far.
"""

import numpy as np

from voxtide.core.arrays import F32, U8, Array
from voxtide.kernels.jit import f32, i32, inline, kernel, routine

WORST = 128
"""The cost of pictures that are each other's opposite is cut to this."""
_UNSEEN = 64  # of a plane that no source sees: worse than a match, better than a mismatch
_NOISE = 2.0  # squared grey levels. SSIM's own floor of 58 would hide the grain of a road
_SSIM_GAIN, _L1_GAIN, _L1_MOST = 2 * 0.85 * WORST, 0.15 * WORST / 24, 24.0
_SMALL_STEP, _JUMP, _EDGE_GREY = 36, 420, 12.0
_BEYOND = 8000
_RIVAL = 3  # planes from the best, at which a cost belongs to another match


@kernel
def sweep_costs(grey: F32, sources: F32, warps: F32, step: float, planes: int) -> U8:
    """Return the (H, W, planes) mean error against the (S, h, w) sources that see each place.

    It is SSIM's term for contrast and structure over 3 x 3 pixels, plus L1. NaN is no picture.
    """
    height, width = grey.shape
    costs = np.full((height, width, planes), _UNSEEN, np.uint8)
    rows = np.empty((len(sources), planes, 3, width), np.float32)  # each plane's last three
    sums, line = np.empty((4, width), np.float32), np.empty((planes, width), np.uint8)
    total, count = np.empty(width, np.float32), np.empty(width, np.float32)
    for v in range(height):
        for d in range(planes):
            total[:], count[:] = 0, 0
            for s in range(len(sources)):
                _warp_row(sources[s], warps[s], v, f32(d * step), rows[s, d, v % 3], sums)
                if v >= 2:
                    _add_errors(grey, v - 1, rows[s, d], sums, total, count)
            for u in range(width):
                line[d, u] = i32(total[u] / count[u]) if count[u] > 0 else _UNSEEN
        if v >= 2:
            for u in range(width):
                for d in range(planes):
                    costs[v - 1, u, d] = line[d, u]
    return costs


@routine
def _warp_row(source: F32, warp: F32, v: int, inverse: float, out: F32, places: F32) -> None:
    x0 = warp[0, 1] * f32(v) + warp[0, 2] + warp[0, 3] * inverse
    y0 = warp[1, 1] * f32(v) + warp[1, 2] + warp[1, 3] * inverse
    z0 = warp[2, 1] * f32(v) + warp[2, 2] + warp[2, 3] * inverse
    dx, dy, dz = warp[0, 0], warp[1, 0], warp[2, 0]
    right, bottom = f32(source.shape[1] - 1), f32(source.shape[0] - 1)
    for u in range(len(out)):
        column = f32(i32(u))
        scale = f32(1) / (z0 + dz * column)
        x, y = (x0 + dx * column) * scale, (y0 + dy * column) * scale
        inside = (scale > 0) & (x >= 0) & (x < right) & (y >= 0) & (y < bottom)
        places[0, u], places[1, u] = x if inside else f32(-1), y
    one = np.uint32(1)  # unsigned indices need no test for wrapping round
    for u in range(len(out)):
        x, y = places[0, u], places[1, u]
        if x < 0:
            out[u] = np.nan
            continue
        j, i = np.uint32(i32(x)), np.uint32(i32(y))
        x, y = x - f32(i32(x)), y - f32(i32(y))
        above = source[i, j] + x * (source[i, j + one] - source[i, j])
        below = source[i + one, j] + x * (source[i + one, j + one] - source[i + one, j])
        out[u] = above + y * (below - above)


@routine
def _add_errors(grey: F32, v: int, rows: F32, sums: F32, total: F32, count: F32) -> None:
    """Add row v's errors. With a + b and a - b, SSIM's term is a ratio of two variances."""
    own0, own1, own2 = grey[v - 1], grey[v], grey[v + 1]
    far0, far1, far2 = rows[(v - 1) % 3], rows[v % 3], rows[(v + 1) % 3]
    both, both2, apart, apart2 = sums[0], sums[1], sums[2], sums[3]
    for u in range(len(total)):
        a, b, c = own0[u] + far0[u], own1[u] + far1[u], own2[u] + far2[u]
        both[u], both2[u] = a + b + c, a * a + b * b + c * c
    for u in range(len(total)):
        a, b, c = own0[u] - far0[u], own1[u] - far1[u], own2[u] - far2[u]
        apart[u], apart2[u] = a + b + c, a * a + b * b + c * c
    for u in range(len(total) - 2):
        unlike = _variance(apart, apart2, u)
        ratio = unlike / (unlike + _variance(both, both2, u) + f32(2 * _NOISE))
        level = min(abs(own1[u + 1] - far1[u + 1]), f32(_L1_MOST))
        error = f32(_SSIM_GAIN) * ratio + f32(_L1_GAIN) * level
        seen = ratio > -1  # not NaN
        total[u + 1] += min(max(error, f32(0)), f32(WORST)) if seen else f32(0)
        count[u + 1] += f32(1) if seen else f32(0)


@inline
def _variance(sums: F32, squares: F32, u: int) -> float:
    mean = (sums[u] + sums[u + 1] + sums[u + 2]) * f32(1 / 9)
    return (squares[u] + squares[u + 1] + squares[u + 2]) * f32(1 / 9) - mean * mean  # type: ignore[no-any-return]


@kernel
def smoothed(costs: U8, grey: F32) -> Array:
    """Return the int16 sum, over eight directions, of the cheapest path that ends at each cost.

    A path pays a little to change by one plane, and more to jump, though less at an edge.
    """
    height, width, planes = costs.shape
    total = np.zeros(costs.shape, np.int16)
    paths = np.full((4, 2, width + 2, planes + 2), _BEYOND, np.int16)
    least = np.zeros((4, 2, width + 2), np.int16)
    for way in (1, -1):
        paths[..., 1:-1], least[:] = 0, 0
        for row in range(height):
            v = row if way > 0 else height - 1 - row
            for column in range(width):
                u = column if way > 0 else width - 1 - column
                for k in range(4):
                    dv, du = (0, way) if k == 3 else (way, k - 1)
                    before = grey[min(max(v - dv, 0), height - 1), min(max(u - du, 0), width - 1)]
                    edge = abs(grey[v, u] - before) / _EDGE_GREY
                    jump = _SMALL_STEP + (int(_JUMP / (1 + edge)) if edge >= 0 else 0)
                    old, new = (k, (v - dv) & 1, u + 1 - du), (k, v & 1, u + 1)
                    least[new] = _extend(
                        paths[old], least[old], jump, costs[v, u], paths[new], total[v, u]
                    )
    return total


@inline
def _extend(old: Array, least: int, jump: int, costs: U8, new: Array, total: Array) -> int:
    i16 = np.int16
    best, most = i16(_BEYOND), i16(least + jump)
    for d in range(len(costs)):
        beside = i16(min(old[d], old[d + 2]) + _SMALL_STEP)
        cost = i16(min(min(old[d + 1], beside), most) - least + costs[d])
        new[d + 1] = cost
        total[d] += cost
        best = min(best, cost)
    return int(best)


@kernel
def best_planes(total: Array, costs: U8) -> tuple[F32, F32, F32]:
    """Return each pixel's fractional plane, its lead over any rival, and its own evidence.

    The lead is a share of the rival's smoothed cost. The evidence is how much the unsmoothed
    cost around the pixel rises at nearby planes: none where only the smoothing chose.
    """
    height, width, planes = total.shape
    plane, lead = np.zeros((height, width), np.float32), np.zeros((height, width), np.float32)
    evidence = np.zeros((height, width), np.float32)
    for v in range(height):
        for u in range(width):
            sums, key = total[v, u], i32(1 << 30)
            for d in range(planes):
                key = min(key, i32(sums[d] << 10 | d))
            best, rival = key & 1023, i32(1 << 15)
            for d in range(planes):
                rival = min(rival, i32(sums[d] if abs(i32(d - best)) >= _RIVAL else 1 << 15))
            plane[v, u], lead[v, u] = best, 1 - sums[best] / max(rival, 1)
            if 0 < best < planes - 1:
                rise = max(sums[best - 1], sums[best + 1]) - sums[best]
                plane[v, u] += (sums[best - 1] - sums[best + 1]) / max(2 * rise, 1)
            nearer, farther = min(best + _RIVAL, planes - 1), abs(best - _RIVAL)
            around = (f32(costs[v, u, nearer]) + f32(costs[v, u, farther])) / 2
            evidence[v, u] = around - f32(costs[v, u, best])
    return plane, lead, evidence
