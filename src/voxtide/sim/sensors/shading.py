"""Colours of what rays meet. A point has the same one from wherever it is seen."""

import numpy as np

from voxtide.core.arrays import F32, F64
from voxtide.sim.sensors.caster import Hits
from voxtide.sim.sensors.noise import Stream, random
from voxtide.sim.sensors.texture import texture

_BLOCK = 3000  # pixels; a block stays in the cache, and is too small to wake BLAS's threads
_HORIZON, _ZENITH = np.array([[[208], [219], [230]], [[104], [150], [216]]], np.float32)


def sun_direction(seed: int) -> F64:
    """Return a unit vector in the world frame."""
    turn, rise = random(seed, Stream.LIGHT).uniform((0, 0.5), (2 * np.pi, 1.1))
    return np.array([np.cos(rise) * np.cos(turn), np.cos(rise) * np.sin(turn), np.sin(rise)])


def flat_colours(hits: Hits, directions: F32, sun: F64) -> F32:
    """Return the (3, N) lit colours before texture, and the sky's. Both sides of a face are lit."""
    world_from_sensor = hits.owner_from_sensor[0, :3, :3]
    suns = (hits.owner_from_sensor[:, :3, :3] @ (sun @ world_from_sensor)).T.astype(np.float32)
    direct = abs(np.einsum("in,in->n", hits.normals, suns.take(hits.owners, axis=1)))
    light = 0.6 + 0.1 * abs(hits.normals[2]) + 0.45 * direct
    rise = np.einsum("i,in->n", world_from_sensor[2].astype(np.float32), directions)
    sky = _HORIZON + (_ZENITH - _HORIZON) * np.clip(1.8 * rise, 0, 1)
    lit = np.ascontiguousarray(hits.colours.T) * light
    return np.asarray(np.where(hits.owners < 0, sky, lit), np.float32)


def textures(hits: Hits, directions: F32, focal_px: float) -> F32:
    """Return the (N,) factors on a pinhole camera's flat colours."""
    factors = np.ones(len(hits.owners), np.float32)
    poses = hits.owner_from_sensor[:, :3].transpose(2, 1, 0).astype(np.float32, order="C")
    met = np.flatnonzero(hits.owners >= 0)
    for start in range(0, len(met), _BLOCK):
        rows = met[start : start + _BLOCK]
        axes, normals = poses.take(hits.owners[rows], axis=2), hits.normals.take(rows, axis=1)
        local, range_m = directions.take(rows, axis=1), hits.range_m[rows]
        along = np.einsum("jin,jn->in", axes[:3], local)
        slant = np.einsum("in,in->n", normals, along)
        slant = np.copysign(np.maximum(abs(slant), 1e-3), slant)
        # One pixel on, the ray has moved along the picture's axis and slid along the surface.
        slides = np.einsum("jin,in->jn", axes[1:3], normals) / slant
        strides_m = (axes[1:3] - along * slides[:, None]) * (range_m * local[0] / focal_px)
        materials = hits.materials[rows].astype(np.intp)
        factors[rows] = texture(axes[3] + along * range_m, normals, strides_m, materials)
    return factors
