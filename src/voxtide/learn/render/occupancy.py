"""Gaussians as an `Occupancy`, in which only what was seen through is free."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from voxtide.core.arrays import F32, F64, Bool
from voxtide.core.errors import VoxtideError
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy, State
from voxtide.kernels.traversal import first_hit
from voxtide.learn.render.footprints import NEAREST_M
from voxtide.learn.render.gaussians import REACH, Gaussians, rotations
from voxtide.learn.render.tiles import runs
from voxtide.learn.render.volume import render_volume

_THINNEST = 0.45  # in voxels: an opaque sheet then leaves no gap between centres, however it lies
_PAIRS = 1 << 19  # of a Gaussian and a voxel, at once
_HALF = math.log(2)  # the optical depth that stops half of the light


@torch.no_grad()
def gaussians_to_occupancy(
    gaussians: Gaussians,
    grid: GridSpec,
    *,
    origins_m: ArrayLike = (),
    image_from_grid: ArrayLike = (),
    image_size: tuple[int, int] | None = None,
    with_classes: bool = False,
) -> Occupancy:
    """Return the occupancy of a batch of one scene.

    A voxel is occupied where the Gaussians together are at least half opaque. Another is free only
    if a sensor sees its centre, past no occupied voxel and through less than half opacity. Sensors
    are (K, 3) `origins_m` that see all round, and (N, 3, 4) cameras of `image_size`. With
    `with_classes`, the values are class scores, and the highest gives `semantics`.
    """
    scene = _checked(gaussians, with_classes)
    cameras = [
        each for each in _array(image_from_grid).reshape(-1, 3, 4) if np.linalg.det(each[:, :3])
    ]
    if cameras and image_size is None:
        raise VoxtideError("There are cameras but no image_size. Give their (height, width).")
    eyes_m = [_array(-np.linalg.solve(camera[:, :3], camera[:, 3])) for camera in cameras]
    eyes_m += list(_array(origins_m).reshape(-1, 3))
    wide, inner = _including(grid, eyes_m)
    thickness, scores = _voxelised(scene, wide)
    occupied, free = thickness >= _HALF, np.zeros(wide.shape, np.bool_)
    for index, eye_m in enumerate(eyes_m):
        cells = np.argwhere(~(occupied | free)[inner]) + [each.start for each in inner]
        if image_size is not None and index < len(cameras):
            cells = cells[_in_picture(wide.centres_m(cells), cameras[index], image_size)]
        free[tuple(cells.T)] = _is_clear(thickness, wide, eye_m, wide.centres_m(cells))
    state = (occupied * State.OCCUPIED.value + free * State.FREE.value)[inner]
    probability = np.where(state > 0, -np.expm1(-thickness[inner]), np.float32(np.nan))
    semantics = scores[inner].argmax(-1).astype(np.uint8) if with_classes else None
    return Occupancy(grid, state, probability=probability, semantics=semantics)


def _array(given: ArrayLike) -> F64:
    return np.asarray(given.numpy(force=True) if isinstance(given, Tensor) else given, np.float64)


def _checked(gaussians: Gaussians, with_classes: bool) -> list[Tensor]:
    """Return the one scene's fields on the CPU, with no values unless they are classes."""
    if gaussians.means_m.ndim != 3 or len(gaussians.means_m) != 1:
        raise VoxtideError(
            f"means_m has shape {tuple(gaussians.means_m.shape)}. Give one scene: (1, G, 3)."
        )
    values = gaussians.values if with_classes else gaussians.means_m[..., :0]
    if values is None:
        raise VoxtideError(
            "The Gaussians have no values. Give class scores, or ask for no classes."
        )
    scene = [each[0].float().cpu() for each in (*gaussians[:4], values)]
    if not all(each.isfinite().all() for each in scene):
        raise VoxtideError("Some Gaussians hold NaN or infinity. Remove or repair them.")
    return scene


def _including(grid: GridSpec, eyes_m: list[F64]) -> tuple[GridSpec, tuple[slice, ...]]:
    """Return a grid grown to hold the sensors, and so all that can hide the given one from them,
    and where that one lies in it."""
    if not np.isfinite(eyes_m).all():
        raise VoxtideError("A sensor's position is not finite. Check the origins and cameras.")
    cells = np.floor((np.reshape(eyes_m, (-1, 3)) - grid.lower_m) / grid.voxel_size_m)
    low, high = cells.min(0, initial=0), np.maximum(cells.max(0, initial=0) + 1, grid.shape)
    wide = GridSpec(
        tuple(grid.lower_m + low * grid.voxel_size_m), grid.voxel_size_m, tuple(high - low)
    )
    wide.require_memory(copies=16)
    return wide, tuple(slice(int(-a), int(n - a)) for a, n in zip(low, grid.shape, strict=True))


def _voxelised(scene: list[Tensor], grid: GridSpec) -> tuple[F32, F32]:
    """Return each voxel's (X, Y, Z) optical depth and (X, Y, Z, C) sum of values."""
    means_m, scales_m, quaternions, opacities, values = scene
    means = (means_m - torch.tensor(grid.lower_m)) / grid.voxel_size_m
    widths = (scales_m.abs() / grid.voxel_size_m).clamp(min=_THINNEST)[:, None]
    axes = rotations(quaternions.T).permute(2, 0, 1)
    sums = torch.zeros(math.prod(grid.shape), 1 + values.shape[1])
    weighed, whitening = torch.cat([torch.ones(len(values), 1), values], 1), axes / widths
    for owner, cells in _pairs(means, REACH * (axes * widths).norm(dim=2), grid):
        offsets = cells + 0.5 - means[owner]
        squared = (offsets[..., None] * whitening[owner]).sum(1).square().sum(1)
        squared *= offsets.abs().amax(1) > 0.5  # its own voxel has all its opacity
        near = (squared < REACH**2).nonzero()[:, 0]
        owner, (x, y, z) = owner[near], cells[near].T
        alpha = (opacities[owner] * torch.exp(squared[near] / -2)).clamp(0, 1 - 1e-6)
        flat = (x * grid.shape[1] + y) * grid.shape[2] + z
        sums.index_add_(0, flat, -torch.log1p(-alpha)[:, None] * weighed[owner])
    voxels = sums.view(*grid.shape, -1).numpy()
    return voxels[..., 0], voxels[..., 1:]


def _pairs(means: Tensor, reach: Tensor, grid: GridSpec) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield some Gaussians, and for each a (3,) cell whose centre is within its reach."""
    low, high = (
        (means + side * reach + 0.5).floor().clamp(torch.zeros(3), torch.tensor(grid.shape)).long()
        for side in (-1, 1)
    )
    spans = high - low
    counts = spans.prod(1)
    _, lengths = torch.unique_consecutive(counts.cumsum(0) // _PAIRS, return_counts=True)
    for some in torch.split(torch.arange(len(means)), lengths.tolist()):
        run, place = runs(counts[some])
        owner = some[run]
        _, ny, nz = spans[owner].T
        yield owner, low[owner] + torch.stack([place // (ny * nz), place // nz % ny, place % nz], 1)


def _in_picture(points_m: F64, image_from_grid: F64, size: tuple[int, int]) -> Bool:
    projected = points_m @ image_from_grid[:, :3].T + image_from_grid[:, 3]
    depth_m = projected[:, 2:]
    pixels = projected[:, :2] / np.maximum(depth_m, NEAREST_M) + 0.5
    return np.asarray(((depth_m > NEAREST_M) & (pixels >= 0) & (pixels < size[::-1])).all(1))


def _is_clear(thickness: F32, grid: GridSpec, eye_m: F64, points_m: F64) -> Bool:
    """Return which points are seen. The exact walk finds corners that samples would step over."""
    eyes = np.tile((eye_m - grid.lower_m) / grid.voxel_size_m, (len(points_m), 1))
    moves = np.ascontiguousarray(points_m - eye_m) / grid.voxel_size_m
    clear = first_hit(np.ascontiguousarray(thickness >= _HALF), eyes, moves)[1] > 1
    haze = torch.from_numpy(thickness * (thickness < _HALF) / grid.voxel_size_m).permute(2, 0, 1)
    rays = (
        torch.from_numpy(eye_m.copy())[None, None],
        torch.from_numpy(points_m[clear] - eye_m)[None],
    )
    seen = render_volume(haze[None], grid, *rays, far=1.0, stop_below=0.4)
    clear[clear] = seen.optical_depth[0].numpy() < _HALF
    return clear
