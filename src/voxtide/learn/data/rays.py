"""A sample of a frame's LiDAR rays, as targets."""

import numpy as np

from voxtide.core.arrays import F32, I64, U8
from voxtide.core.frame import Frame, Sweep
from voxtide.core.grid import GridSpec
from voxtide.core.poses import invert
from voxtide.learn.data.examples import IGNORE, Example

RAYS = 4096
FLOOR_M = GridSpec.around_ego().lower_m[2]
"""Rays' heights are stored as if the grid's floor were here, as that of `model_grid` is."""
_CANDIDATES = 32_768  # of each sweep
_FARTHEST_M, _BEYOND_M = 1e4, 1000.0
_OUTSIDE_VOXELS = (
    3  # rays that leave the grid count once for each cube of this edge that they cross
)
_SECTORS, _BANDS = 180, 8


def sampled_rays(frame: Frame, grid: GridSpec, table: U8) -> Example:
    """Return `rays_xyz_m`, the (`RAYS`, 2, 3) starts and ends, and their `ray_classes`.

    Each voxel with a return has the same chance, so the near road does not swamp the rest. Ends
    may lie outside the grid. Rays of no length fill a frame that has no return.
    """
    rng = np.random.default_rng(frame.timestamp_ns % 2**32)
    parts = [_rays_of(sweep, frame, table, rng) for sweep in frame.sweeps]
    rays_m, classes = np.zeros((RAYS, 2, 3), np.float32), np.full(RAYS, IGNORE, np.uint8)
    if sum(len(part[1]) for part in parts):
        every_m, of_each = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        chosen = _spread(_bins(every_m[:, 1], grid), rng)
        rays_m, classes = every_m[chosen], of_each[chosen]
        rays_m[..., 2] += FLOOR_M - grid.lower_m[2]
    return {"rays_xyz_m": rays_m.astype(np.float16), "ray_classes": classes}


def _rays_of(sweep: Sweep, frame: Frame, table: U8, rng: np.random.Generator) -> tuple[F32, U8]:
    count = len(sweep.points)
    rows = rng.integers(count, size=_CANDIDATES) if count > _CANDIDATES else np.arange(count)
    x, y, z = np.abs(sweep.points.take(rows, 0).T)
    size_m = np.maximum(np.maximum(x, y), z)
    real = (size_m > 0) & (size_m < _FARTHEST_M)
    rows = rows[real if sweep.on_body is None else real & ~sweep.on_body[rows]]
    pose = (invert(frame.world_from_ego) @ sweep.world_from_sensor).astype(np.float32)
    reaches_m = sweep.points.take(rows, 0) @ pose[:3, :3].T
    reaches_m = np.concatenate([reaches_m, _into_the_sky(reaches_m[::4], rng)])
    classes = np.full(len(reaches_m), IGNORE, np.uint8)
    if sweep.classes is not None:
        classes[: len(rows)] = table.take(sweep.classes[rows])
    rays_m = np.empty((len(classes), 2, 3), np.float32)
    rays_m[:, 0], rays_m[:, 1] = pose[:3, 3], reaches_m + pose[:3, 3]
    return rays_m, classes


def _into_the_sky(reaches_m: F32, rng: np.random.Generator) -> F32:
    """Return rays for the beams that did not come back, which no log records.

    They are the empty patches above the horizon, in a sector and a band that both have returns.
    """
    x, y, z = reaches_m.T
    rises = z / np.maximum(np.hypot(x, y), 1e-3)
    if (highest := rises.max(initial=0.0)) <= 0:
        return np.empty((0, 3), np.float32)
    sectors = (np.arctan2(y, x) * (_SECTORS / 2 / np.pi) + _SECTORS).astype(int) % _SECTORS
    bands = np.clip(rises / highest * _BANDS + 1, 0, _BANDS).astype(int)  # 0 is below the horizon
    seen = np.zeros((_SECTORS, 1 + _BANDS), np.bool_)
    seen[sectors, bands] = True
    near = seen | np.roll(seen, 1, 0) | np.roll(seen, -1, 0)
    patches = np.argwhere((~near & seen.any(0) & seen.any(1, keepdims=True))[:, 1:])
    sector, band = (patches + rng.random(patches.shape)).T
    angles_rad = sector * (2 * np.pi / _SECTORS)
    axes = np.cos(angles_rad), np.sin(angles_rad), band * (highest / _BANDS)
    return np.asarray(np.stack(axes, 1) * _BEYOND_M, np.float32)


def _bins(ends_m: F32, grid: GridSpec) -> I64:
    """Return each end's voxel, or else a coarser cell about where its ray leaves the grid."""
    x, y, z = ends_m.T
    shrink = np.maximum(np.maximum(np.abs(x), np.abs(y)) / np.float32(grid.upper_m[0]), 1)
    edge_m = np.where(shrink > 1, _OUTSIDE_VOXELS, 1).astype(np.float32) * grid.voxel_size_m
    bins = (shrink > 1).astype(np.int64)
    for along_m, lower_m, cells in zip((x, y, z), grid.lower_m, grid.shape, strict=True):
        cell = np.clip((along_m / shrink - np.float32(lower_m)) / edge_m, 0, cells)
        bins = bins * (cells + 1) + cell.astype(np.int64)
    return np.asarray(bins)


def _spread(bins: I64, rng: np.random.Generator) -> I64:
    """Return `RAYS` rows in random order, as evenly over the bins as can be."""
    order = np.argsort(bins)
    firsts = np.flatnonzero(np.diff(bins[order], prepend=-1))
    counts = np.diff(firsts, append=len(bins))
    taken = np.resize(rng.permutation(len(firsts)), RAYS)
    return np.asarray(order[firsts[taken] + rng.integers(counts[taken])])
