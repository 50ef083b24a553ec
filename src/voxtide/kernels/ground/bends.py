"""Fit planes to the road: one to all of it, and one at each node of a coarse net."""

import numpy as np

from voxtide.core.arrays import F64
from voxtide.kernels.bits import at
from voxtide.kernels.jit import inline, kernel

_MAX_PASSES = 24
_SETTLED = 0.001  # the change in the samples that agree, at which the fit stops
_SUMS = 9  # 1, x, y, z, xx, xy, yy, xz, yz
_SIGMA, _WIDE_SIGMA, _WIDE_WEIGHT = 0.6, 3.0, 0.0005  # the wide blur bridges what is hidden


@kernel
def _blur(source: F64, target: F64, sigma: float, weight: float) -> None:
    """Add to each row of `target` a Gaussian's share of the rows of `source`."""
    flat, out = source.reshape(-1), target.reshape(-1)
    for apart in range(min(int(6 * sigma) + 2, len(source))):
        share = weight * np.exp(-0.5 * (apart / sigma) ** 2)
        shift = apart * source.shape[1]
        for i in range(len(flat) - shift):
            out[at(i)] += share * flat[at(i + shift)]
        for i in range(len(flat) - shift if apart else 0):
            out[at(i + shift)] += share * flat[at(i)]


@inline
def _plane(sums: F64, i: int, j: int) -> tuple[float, float, float]:
    """Return the height and slopes at node (i, j), from its weighted sums of products."""
    scale = 1 / (sums[0] + 1e-9)
    x, y, z = sums[1] * scale, sums[2] * scale, sums[3] * scale
    ridge = 0.01 + 0.2 * scale  # few samples, or one ring, say little about a slope
    xx, yy = sums[4] * scale - x * x + ridge, sums[6] * scale - y * y + ridge
    xy, xz, yz = sums[5] * scale - x * y, sums[7] * scale - x * z, sums[8] * scale - y * z
    area = xx * yy - xy * xy
    along_x, along_y = (yy * xz - xy * yz) / area, (xx * yz - xy * xz) / area
    # Farther from its samples, it stays level.
    z += along_x * min(max(i - x, -1.5), 1.5) + along_y * min(max(j - y, -1.5), 1.5)
    return z, along_x, along_y


@kernel
def fit_bends(places: F64, rises: F64, rows: int, columns: int, tolerance: float) -> F64:
    """Return the road's rise at each node, from samples at (N, 2) `places`, counted in nodes.

    Each node fits a plane to the samples around it that agree with the last pass. A plane
    foresees the samples beyond those, so pass by pass the road climbs a ramp, but not a step.
    """
    planes, agreed = np.zeros((3, rows, columns)), 0
    sums = np.empty((rows, columns, _SUMS))
    half, whole = np.empty_like(sums), np.empty_like(sums)
    for _ in range(_MAX_PASSES):
        sums[:], whole[:], count = 0, 0, 0
        for n in range(len(rises)):
            x, y, z = places[n, 0], places[n, 1], rises[n]
            i, j = int(np.rint(x)), int(np.rint(y))
            misfit = z - planes[0, i, j] - planes[1, i, j] * (x - i) - planes[2, i, j] * (y - j)
            if -3 * tolerance < misfit < tolerance:
                count += 1
                for k, product in enumerate((1.0, x, y, z, x * x, x * y, y * y, x * z, y * z)):
                    sums[i, j, k] += product
        if agreed and abs(count - agreed) <= _SETTLED * agreed:
            break
        agreed = count
        for sigma, weight in ((_SIGMA, 1.0), (_WIDE_SIGMA, _WIDE_WEIGHT)):
            half[:] = 0
            _blur(sums.reshape(rows, -1), half.reshape(rows, -1), sigma, weight)
            for i in range(rows):
                _blur(half[i], whole[i], sigma, 1.0)
        for i in range(rows):
            for j in range(columns):
                planes[0, i, j], planes[1, i, j], planes[2, i, j] = _plane(whole[i, j], i, j)
    return np.asarray(planes[0])


@kernel
def grow_plane(offsets: F64, heights: F64, first: int, level: float, tolerance: float) -> F64:
    """Return a plane's height and slopes, fitted to more and more of the (N, 2) samples.

    It starts level, with the `first` of them.
    """
    z, along_x, along_y = level, 0.0, 0.0
    for times in (1, 1, 2, 4, 8, 16):
        n, sx, sy, xx, xy, yy, sm, xm, ym = 1.0, 0.0, 0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 0.0
        for i in range(min(first * times, len(heights))):
            x, y = offsets[i, 0], offsets[i, 1]
            misfit = heights[i] - z - along_x * x - along_y * y
            if abs(misfit) < 2 * tolerance:
                n, sx, sy, xx, xy, yy = n + 1, sx + x, sy + y, xx + x * x, xy + x * y, yy + y * y
                sm, xm, ym = sm + misfit, xm + x * misfit, ym + y * misfit
        xx, xy, yy = xx - sx * sx / n, xy - sx * sy / n, yy - sy * sy / n
        xm, ym, area = xm - sx * sm / n, ym - sy * sm / n, xx * yy - xy * xy
        more_x, more_y = (yy * xm - xy * ym) / area, (xx * ym - xy * xm) / area
        z, along_x, along_y = (
            z + (sm - more_x * sx - more_y * sy) / n,
            along_x + more_x,
            along_y + more_y,
        )
    return np.array([z, along_x, along_y])
