"""Volume rendering that keeps nothing for a sample, and walks each ray again for its gradient.

With thickness t_i, light T_i, weight w_i = T_i - T_(i+1), and s_i the loss's slope in that weight,
the slope in t_i is T_(i+1) s_i, less the sum of w_j s_j behind it, plus that in the optical depth.
Threads share a few rays to find those slopes, and then share the grid to spread them, so that each
voxel adds its terms in the order of the rays.
"""

import math
from itertools import product

import numpy as np

from voxtide.core.arrays import F32, I64
from voxtide.kernels.jit import f32
from voxtide.kernels.render.compiled import fused, fused_inline
from voxtide.kernels.threads import in_parallel, part

_DARK = 1e-12  # less light or weight adds nothing to a float32, and subnormals are slow
_HELD = 1 << 18  # samples whose slopes wait to be spread
_SLAB = 3  # a thread takes 2 ** 3 cells of x at a time
_u = np.uint64  # an index that Numba need not check for being negative

Shape = tuple[int, int, int]
Ray = tuple[float, ...]
Place = tuple[int, int, float, float, float]
"""The flat index of the lowest of eight voxels, its x, and the shares of the higher x, y and z."""


def march(density: F32, values: F32, rays: F32, stop_below: float, threads: int) -> F32:
    """Return (B, R, 2 + C) optical depth, depth and values.

    `density` is (B, Z, X, Y), `values` (B, Z, X, Y, C), and `rays` (B, R, 10): the first sample in
    cells from the first centre, the stride, the first depth, its stride, the step and the count.
    """
    out = np.zeros((*rays.shape[:2], 2 + values.shape[-1]), np.float32)

    def task(thread: int) -> None:
        mine = slice(*part(rays.shape[1], thread, threads))
        for b in range(len(density)):
            field = _flat(density, values, b)
            _march(*field, rays[b, mine], stop_below, out[b, mine])

    in_parallel(threads, task)
    return out


def march_back(
    density: F32, values: F32, rays: F32, stop_below: float, slopes: F32, threads: int
) -> tuple[F32, F32]:
    """Return the gradients of `density` and `values`, given the `slopes` in `march`'s result."""
    to_density, to_values = np.zeros(density.shape, np.float32), np.zeros(values.shape, np.float32)
    longest = int(rays[..., 9].max(initial=1))
    chunk = max(_HELD // longest, 1)
    held, counts = np.empty((chunk, longest, 2), np.float32), np.empty(chunk, np.int64)

    def walk(b: int, some: slice) -> None:
        field, sums = _flat(density, values, b), _flat(to_density, to_values, b)
        given = rays[b, some], slopes[b, some], held, counts
        in_parallel(threads, lambda t: _find_slopes(*(field + given), stop_below, threads, t))
        in_parallel(threads, lambda t: _spread(*(sums + given), threads, t))

    for b, start in product(range(len(density)), range(0, rays.shape[1], chunk)):
        walk(b, slice(start, start + chunk))
    return to_density, to_values


def _flat(density: F32, values: F32, b: int) -> tuple[F32, F32, Shape]:
    _, nz, nx, ny = density.shape
    return density[b].ravel(), values[b].ravel(), (nz, nx, ny)


@fused_inline
def _ray(rays: F32, r: int) -> Ray:
    """Return a row as a tuple, which stays in registers while arrays are written."""
    e = rays[r]
    return e[0], e[1], e[2], e[3], e[4], e[5], e[6], e[7], e[8], e[9]


@fused_inline
def _axis(at: float, cells: int) -> tuple[int, float]:
    at = min(max(at, f32(0)), f32(cells - 1))
    low = min(np.floor(at), f32(max(cells - 2, 0)))
    return int(low), at - low


@fused_inline
def _place(ray: Ray, sample: int, shape: Shape) -> Place:
    nz, nx, ny = shape
    x, fx = _axis(ray[0] + f32(sample) * ray[3], nx)
    y, fy = _axis(ray[1] + f32(sample) * ray[4], ny)
    z, fz = _axis(ray[2] + f32(sample) * ray[5], nz)
    return (z * nx + x) * ny + y, x, fx, fy, fz


@fused_inline
def _strides(shape: Shape, channels: int) -> Shape:
    """Return how far the next x, y and z are. An axis of one cell has no next."""
    nz, nx, ny = shape
    return (nx > 1) * ny * channels, (ny > 1) * channels, (nz > 1) * nx * ny * channels


@fused_inline
def _bilinear(field: F32, at: int, strides: Shape, fy: float, fz: float) -> float:
    _, dy, dz = strides
    low, high = field[_u(at)], field[_u(at + dz)]
    low += fy * (field[_u(at + dy)] - low)
    high += fy * (field[_u(at + dz + dy)] - high)
    return f32(low + fz * (high - low))


@fused_inline
def _read(field: F32, at: int, strides: Shape, place: Place) -> float:
    _, _, fx, fy, fz = place
    low = _bilinear(field, at, strides, fy, fz)
    return low + fx * (_bilinear(field, at + strides[0], strides, fy, fz) - low)


@fused_inline
def _add(field: F32, at: int, strides: Shape, place: Place, amount: float) -> None:
    """Spread an amount over the four voxels of one x."""
    (_, dy, dz), (_, _, _, fy, fz) = strides, place
    low, high = amount * (f32(1) - fz), amount * fz
    field[_u(at)] += low * (f32(1) - fy)
    field[_u(at + dy)] += low * fy
    field[_u(at + dz)] += high * (f32(1) - fy)
    field[_u(at + dz + dy)] += high * fy


@fused_inline
def _absorbed(light: float, thickness: float) -> tuple[float, float]:
    """Return a sample's weight, and the light behind it."""
    if abs(thickness) < 0.01:  # most of space, where the series is exact to float32
        weight = light * thickness * (1 - thickness * (1 / 2 - thickness * (1 / 6)))
        return weight, light - weight
    behind = light * math.exp(-thickness)
    return light - behind, 0.0 if behind < _DARK else behind


@fused
def _march(density: F32, values: F32, shape: Shape, rays: F32, stop: float, out: F32) -> None:
    channels = out.shape[1] - 2
    one, wide = _strides(shape, 1), _strides(shape, channels)
    for r in range(len(rays)):
        ray, light, optical, depth = _ray(rays, r), 1.0, 0.0, 0.0
        for sample in range(int(ray[9])):
            if light < stop:
                break
            place = _place(ray, sample, shape)
            thickness = _read(density, place[0], one, place) * ray[8]
            optical += thickness
            if thickness == 0 or light == 0:
                continue
            weight, light = _absorbed(light, thickness)
            depth += weight * (ray[6] + f32(sample) * ray[7])
            for c in range(channels if abs(weight) > _DARK else 0):
                out[r, _u(2 + c)] += f32(weight) * _read(
                    values, place[0] * channels + c, wide, place
                )
        out[r, 0], out[r, 1] = optical, depth


@fused
def _find_slopes(
    density: F32, values: F32, shape: Shape, rays: F32, slopes: F32, held: F32, counts: I64,
    stop: float, threads: int, thread: int,
) -> None:  # fmt: skip
    """Hold each sample's slope in its density, and its weight."""
    channels = slopes.shape[1] - 2
    one, wide = _strides(shape, 1), _strides(shape, channels)
    for r in range(len(rays) * thread // threads, len(rays) * (thread + 1) // threads):
        ray, light, count = _ray(rays, r), 1.0, 0
        while count < int(ray[9]) and not light < stop and (light != 0 or slopes[r, 0] != 0):
            weight = slope = 0.0
            if light != 0:
                place = _place(ray, count, shape)
                weight, light = _absorbed(light, _read(density, place[0], one, place) * ray[8])
                slope = slopes[r, 1] * (ray[6] + f32(count) * ray[7])
                for c in range(channels):
                    slope += slopes[r, _u(2 + c)] * _read(
                        values, place[0] * channels + c, wide, place
                    )
            held[r, count, 0], held[r, count, 1] = slope, weight
            count += 1
        counts[r], behind = count, 0.0
        for sample in range(count - 1, -1, -1):
            slope, weight = held[r, sample, 0], held[r, sample, 1]
            held[r, sample, 0] = (slopes[r, 0] + light * slope - behind) * ray[8]
            light, behind = light + weight, behind + weight * slope


@fused
def _spread(
    to_density: F32, to_values: F32, shape: Shape, rays: F32, slopes: F32, held: F32, counts: I64,
    threads: int, thread: int,
) -> None:  # fmt: skip
    """Add what is held to this thread's slabs of the gradients."""
    channels = slopes.shape[1] - 2
    one, wide = _strides(shape, 1), _strides(shape, channels)
    mine = 0  # a bit for each of 64 slabs, which then repeat
    for slab in range(thread, 64, threads):
        mine |= 1 << slab
    for r in range(len(rays)):
        ray = _ray(rays, r)
        for sample in range(counts[r]):
            place = _place(ray, sample, shape)
            slope, weight = held[r, sample, 0], held[r, sample, 1]
            for side in range(2):
                if not mine >> ((place[1] + side * (shape[1] > 1)) >> _SLAB & 63) & 1:
                    continue
                at, share = place[0] + side * one[0], place[2] if side else f32(1) - place[2]
                _add(to_density, at, one, place, slope * share)
                for c in range(channels if abs(weight) > _DARK else 0):
                    amount = weight * share * slopes[r, _u(2 + c)]
                    _add(to_values, at * channels + c, wide, place, amount)
