"""Textures that are fixed to a surface, and blurred to what a pixel can resolve.

Mottle and joints are sums of plane waves. A wave's mean over a pixel is known in closed
form, so each fades just where it would start to alias, however slanted the surface is.
"""

import numpy as np

from voxtide.core.arrays import F32, I64
from voxtide.sim.sensors.surfaces import GRAIN, JOINT, MOTTLE, TILE_M

_REPEAT_M = 64.0  # waves repeat over this, so that their phases stay small far from the origin
_WAVELENGTHS_M = np.geomspace(7.0, 0.07, 28)
_COARSE = 14  # waves of the mottle; the rest are the grain
_BLUR = 0.6  # pixels: the deviation of the Gaussian footprint
_JOINT_SHARE = 1 / 6  # of a tile
_HARMONICS = np.arange(1, 6, dtype=np.float32)[:, None]
_HARMONIC_WEIGHTS = 1 - _HARMONICS * _JOINT_SHARE  # Fejer's: one ridge a tile, and no ringing


def _waves() -> F32:
    """Return (W, 3) wave vectors in radians a metre. Neighbours in length differ in direction."""
    count = np.arange(len(_WAVELENGTHS_M))
    rise, turn = (count * 0.7549 % 1 - 0.5) * 1.7, count * 0.5698 * np.pi
    level = np.sqrt(1 - rise**2)
    directions = np.stack([level * np.cos(turn), level * np.sin(turn), rise], axis=1)
    cycles = np.round(directions * _REPEAT_M / _WAVELENGTHS_M[:, None])
    return np.asarray(cycles * 2 * np.pi / _REPEAT_M, np.float32)


_WAVES = _waves()


def texture(points_m: F32, normals: F32, strides_m: F32, materials: I64) -> F32:
    """Return factors of about 1 on the colours at (3, N) points.

    `strides_m` is (2, 3, N): how far the point moves for one pixel across and one down.
    """
    wrapped_m = points_m - np.floor(points_m / _REPEAT_M) * _REPEAT_M
    steps = np.square(_WAVES @ (strides_m * (_BLUR / 2**0.5)))
    fades = np.exp(-np.minimum(steps[0] + steps[1], 20))
    waves = np.sin(_WAVES @ wrapped_m) * fades
    mottle, grain = waves[:_COARSE].sum(axis=0), waves[_COARSE:].sum(axis=0)
    factors = np.exp((MOTTLE[materials] * mottle + GRAIN[materials] * grain) * (2 / _COARSE) ** 0.5)
    return np.asarray(factors * _tiles(points_m, normals, strides_m, materials), np.float32)


def _tiles(points_m: F32, normals: F32, strides_m: F32, materials: I64) -> F32:
    """Return the factor of the joints, which run along the two axes that best span a face."""
    x, y, z = abs(normals)
    level = z > 0.7
    on_x = level | (y > 1.01 * x)  # off 45 degrees, where rounding would flip a wall's faces
    clear = np.ones(len(z), np.float32)
    for first, (a, b), sizes_m in zip((on_x, level), ((0, 1), (1, 2)), TILE_M.T, strict=True):
        size_m = sizes_m[materials]
        place = np.where(first, points_m[a], points_m[b]) / size_m
        stride = np.where(first, strides_m[:, a], strides_m[:, b])
        spread = np.square(stride * (np.pi * _BLUR / size_m)).sum(axis=0) * 2
        fades = np.exp(-np.minimum(np.square(_HARMONICS) * spread, 20))
        ripples = np.cos(_HARMONICS * (2 * np.pi * (place - np.floor(place))))
        clear *= 1 - _JOINT_SHARE * (1 + 2 * (_HARMONIC_WEIGHTS * ripples * fades).sum(axis=0))
    return np.asarray(1 + JOINT[materials] * (1 - clear))
