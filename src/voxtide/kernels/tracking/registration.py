"""Line up two sightings of an object in the plane. Points are (K, 3): x, y and height."""

import numpy as np

from voxtide.core.arrays import F64
from voxtide.kernels.jit import kernel

_SAMPLES, _SLAB_M, _NEAR_M = 96, 0.35, 0.45
BIN_M = 0.15


@kernel
def vote_shifts(source: F64, target: F64, bin_m: float, half: int) -> F64:
    """Return, for each shift of up to `half` bins, the share of `source` that lands on `target`."""
    side, step = 2 * half + 1, 1 + len(source) // (_SAMPLES // 2)
    votes, own = np.zeros((side, side)), np.zeros((side, side))
    for i in range(0, len(source), step):
        for j in range(len(target)):
            if abs(target[j, 2] - source[i, 2]) > _SLAB_M:
                continue
            u = (target[j, 0] - source[i, 0]) / bin_m + half
            v = (target[j, 1] - source[i, 1]) / bin_m + half
            if not (-1 < u < side and -1 < v < side):
                continue
            for a in range(max(int(u) - 1, 0), min(int(u) + 3, side)):
                for b in range(max(int(v) - 1, 0), min(int(v) + 3, side)):
                    own[a, b] = max(own[a, b], 1 - ((a - u) ** 2 + (b - v) ** 2) / 4)
        for a in range(side):
            for b in range(side):
                votes[a, b] += own[a, b]
                own[a, b] = 0
    return votes / len(range(0, len(source), step))


@kernel
def _pull(target: F64, x: float, y: float, z: float) -> tuple[float, float, float, float, float]:
    """Return the way to the target's points near a place, and its 2 x 2 weight.

    The weight is the inverse of their spread, so a point may slide along a flat side for free.
    """
    total = mx = my = mz = xx = xy = yy = xz = yz = zz = 0.0
    for j in range(np.searchsorted(target[2], z - _SLAB_M), target.shape[1]):
        if target[2, j] > z + _SLAB_M:
            break
        dx, dy, dz = target[0, j] - x, target[1, j] - y, target[2, j] - z
        w = max(1 - (dx * dx + dy * dy) * (1 / _NEAR_M**2), 0.0) ** 2
        w *= 1 - dz * dz * (1 / _SLAB_M**2)
        total, mx, my, mz = total + w, mx + w * dx, my + w * dy, mz + w * dz
        xz, yz, zz = xz + w * dx * dz, yz + w * dy * dz, zz + w * dz * dz
        xx, xy, yy = xx + w * dx * dx, xy + w * dx * dy, yy + w * dy * dy
    if total < 1e-3:
        return 0.0, 0.0, 0.0, 0.0, 0.0
    mx, my, mz = mx / total, my / total, mz / total
    xx, xy, yy = xx / total - mx * mx + 0.002, xy / total - mx * my, yy / total - my * my + 0.002
    # On a slope such as a windscreen, the place to meet depends on the height.
    xz, yz, zz = xz / total - mx * mz, yz / total - my * mz, zz / total - mz * mz + 0.004
    mx, my = mx - mz * xz / zz, my - mz * yz / zz
    xx, xy, yy = xx - xz * xz / zz, xy - xz * yz / zz, yy - yz * yz / zz
    misfit = (yy * mx * mx - 2 * xy * mx * my + xx * my * my) / (xx * yy - xy * xy)
    scale = 1 / ((xx * yy - xy * xy) * (1 + misfit / 2))
    return mx, my, yy * scale, -xy * scale, xx * scale


def refine(source: F64, target: F64, shift: F64, stiffness: float) -> tuple[F64, float, float]:
    """Return the shift and the turn about the origin that fit best, and the share that fits.

    `stiffness` holds the turn near zero.
    """
    order = target[:, 2].argsort(kind="stable")  # Numba takes seconds to compile a sort
    return _refine(source, target.T.take(order, axis=1), shift, stiffness)


@kernel
def _refine(source: F64, by_height: F64, shift: F64, stiffness: float) -> tuple[F64, float, float]:
    sample = source[:: 1 + len(source) // _SAMPLES]
    tx, ty, turn, found = shift[0], shift[1], 0.0, 0
    for _ in range(12):
        cos, sin, found = np.cos(turn), np.sin(turn), 0
        a, b, c, d, e, f = 10.0, 0.0, 10.0, 0.0, 0.0, stiffness  # the normal matrix's triangle
        gx, gy, gt = 0.0, 0.0, -stiffness * turn
        for i in range(len(sample)):
            x, y = cos * sample[i, 0] - sin * sample[i, 1], sin * sample[i, 0] + cos * sample[i, 1]
            dx, dy, xx, xy, yy = _pull(by_height, x + tx, y + ty, sample[i, 2])
            u, v = x * xy - y * xx, x * yy - y * xy
            a, b, c, d, e, f = a + xx, b + xy, c + yy, d + u, e + v, f + x * v - y * u
            gx, gy, gt = gx + xx * dx + xy * dy, gy + xy * dx + yy * dy, gt + u * dx + v * dy
            found += xx > 0 and dx * dx + dy * dy < 0.25**2
        a, b, c, gx, gy = (
            a - d * d / f,
            b - d * e / f,
            c - e * e / f,
            gx - d * gt / f,
            gy - e * gt / f,
        )
        dx, dy = (c * gx - b * gy) / (a * c - b * b), (a * gy - b * gx) / (a * c - b * b)
        tx, ty, turn = tx + dx, ty + dy, turn + (gt - d * dx - e * dy) / f
        if dx * dx + dy * dy < 0.004**2:
            break
    return np.array([tx, ty]), turn, found / len(sample)
