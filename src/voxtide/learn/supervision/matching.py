"""Each picture against those that saw the same place: other cameras, and itself at other times."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from voxtide.core.grid import GridSpec
from voxtide.learn.data.dataset import Batch
from voxtide.learn.lifting import pixel_rays
from voxtide.learn.render.photometric import photometric_loss
from voxtide.learn.supervision.window import Neighbour, product
from voxtide.runtime.cameras import STRIDE

FARTHEST_M = 80.0
_NEAREST_M, _OVERLAP_AT_M = 0.5, 15.0
_SHRINK = 2
_PATCH = STRIDE // _SHRINK
_TRIALS, _FINEST, _REACH = 8, 0.06, 1.4  # to each side; the first's and the last's log ratio
_NOISE = 1.5 / 255
_NO_MATCH = 0.6  # of a patch's contrast
_SHARPNESS = 14.0
_BURIED_M, _DOWNHILL = 0.4, 0.02
_BLANK = 0.6 / 255  # between pixels of a row


class Pairs(NamedTuple):
    """Small grey pictures of M cameras, each with S sources. The first `times` are its own."""

    pictures: Tensor
    """(M, 1, h, w)"""
    sources: Tensor
    """(M, S, 1, h, w)"""
    image_from_cell: Tensor
    source_from_cell: Tensor
    """(M, S, 3, 4), zero where there is none."""
    times: int

    @property
    def size(self) -> tuple[int, int]:
        return self.pictures.shape[2] * _SHRINK, self.pictures.shape[3] * _SHRINK


def pairs_of(window: Batch, others: Sequence[Neighbour], grid: GridSpec) -> Pairs:
    """Pair each picture with the frames before and after, and two cameras that overlap it."""
    images, rig = window["images"], window["image_from_cell"].float()
    grey = functional.avg_pool2d(images.sum(4, dtype=torch.float32), _SHRINK) / (3 * 255)
    sources, matrices = [], []
    for other in (*others[:1], *others[1:][-1:]):
        theirs = rig.roll(other.shift, 0) * other.is_same_clip[:, None, None, None]
        matrices.append(product(theirs, _in_cells(other.other_from_own, grid)[:, None]))
        sources.append(grey.roll(other.shift, 0))
    times, rows = len(sources), torch.arange(len(rig), device=rig.device)[:, None]
    for camera in _overlapping(rig, (images.shape[2], images.shape[3])).unbind(2):
        matrices.append(rig[rows, camera])
        sources.append(grey[rows, camera])
    return Pairs(
        grey.flatten(0, 1)[:, None],
        torch.stack(sources, 2).flatten(0, 1)[:, :, None],
        rig.flatten(0, 1),
        torch.stack(matrices, 2).flatten(0, 1),
        times,
    )


def warping_loss(pairs: Pairs, log_depth: Tensor) -> Tensor:
    """Return the auto-masked L1 and SSIM error of the (M, H / 8, W / 8) logs of depths."""
    sources = torch.arange(pairs.sources.shape[1], device=log_depth.device)
    same_camera = (sources < pairs.times).expand(len(log_depth), -1)
    return photometric_loss(
        *pairs[:2], _at_pixels(log_depth), *pairs[2:4], pairs.size, same_camera=same_camera
    )


@torch.no_grad()
def likely_depths(pairs: Pairs, log_depth: Tensor, grid: GridSpec) -> tuple[Tensor, Tensor]:
    """Try each block nearer and farther. Return the (M, K, H / 8, W / 8) logs and their chances.

    The gradient of a warp sees a pixel or so, and this sees the whole ray. Where the pictures say
    nothing, the chances are even on both sides.
    """
    shifts = _shifts(log_depth)
    factors = functional.interpolate(shifts.exp(), scale_factor=_PATCH)
    warped, is_seen = _warped(pairs, _at_pixels(log_depth)[:, None] * factors)
    pictures = pairs.pictures[:, None]
    contrast = _mismatch(pictures, 0.0) + _NOISE
    costs = torch.where(is_seen, _mismatch(warped - pictures) / contrast, _NO_MATCH)
    costs = costs.clamp(max=_NO_MATCH)
    trials = (log_depth[:, None] + shifts).clamp(math.log(_NEAREST_M), math.log(FARTHEST_M))
    (least, best), limit = costs.min(2, keepdim=True), deepest(pairs, grid)[:, None]
    # Traffic that keeps pace matches best unwarped, and slower traffic far off. Where the road is
    # in the way, neither can be a thing that stands.
    is_still = _mismatch(pairs.sources - pictures) / contrast <= least
    is_buried = (trials[:, None] > limit).expand_as(costs).gather(2, best)
    moves = is_buried | (is_still & (limit < math.log(FARTHEST_M)))
    is_own = torch.arange(costs.shape[1], device=costs.device)[:, None, None, None] < pairs.times
    costs = costs * ~(is_own & moves)
    return trials, (costs.sum(1) * -_SHARPNESS).softmax(1)


def deepest(pairs: Pairs, grid: GridSpec) -> Tensor:
    """Return the (M, 1, H / 8, W / 8) log of the depth at which a ray is well under the road."""
    origins, rays = pixel_rays(pairs.image_from_cell, pairs.size, STRIDE)
    above_m = (origins[:, 2:] * grid.voxel_size_m + grid.lower_m[2]).clamp(min=0) + _BURIED_M
    fall = -rays[:, 2:] * grid.voxel_size_m - _DOWNHILL
    return (above_m / fall.clamp(min=1e-3)).log()


def is_blank(pairs: Pairs) -> Tensor:
    """Return the (M, H / 8, W / 8) blocks that do not change along their rows, as a clear sky."""
    rows = torch.unflatten(pairs.pictures[:, 0], 2, (-1, _PATCH))
    steps = (rows[..., 1:] - rows[..., :-1]).abs().mean(3)
    return torch.unflatten(steps, 1, (-1, _PATCH)).mean(2) < _BLANK


def _shifts(log_depth: Tensor) -> Tensor:
    """Return (M, K, h, w) steps that grow to each side. They always reach the farthest depth, or
    a guess that is much too near would never be put right."""
    places = torch.linspace(0, 1, _TRIALS, device=log_depth.device)[:, None, None]
    room = (math.log(FARTHEST_M) - log_depth[:, None]).clamp(min=_REACH)
    farther = _FINEST * (room / _FINEST) ** places
    nearer = (-_FINEST * (_REACH / _FINEST) ** places.flip(0)).expand_as(farther)
    return torch.cat([nearer, torch.zeros_like(room), farther], 1)


def _at_pixels(log_depth: Tensor) -> Tensor:
    larger = functional.interpolate(log_depth[:, None], scale_factor=_PATCH, mode="bilinear")
    depth_m: Tensor = larger[:, 0].clamp(math.log(_NEAREST_M), math.log(2 * FARTHEST_M)).exp()
    return depth_m


def _in_cells(pose: Tensor, grid: GridSpec) -> Tensor:
    """Return (B, 4, 4) poses in metres as ones in cells."""
    lower_m = torch.stack([torch.full_like(pose[:, 0, 0], m) for m in grid.lower_m], 1)[..., None]
    shift = (product(pose[:, :3, :3], lower_m) + pose[:, :3, 3:] - lower_m) / grid.voxel_size_m
    return torch.cat([torch.cat([pose[:, :3, :3], shift], 2), pose[:, 3:]], 1)


def _overlapping(rig: Tensor, size: tuple[int, int]) -> Tensor:
    """Return the (B, N, up to 2) other cameras that see the most of each one's view."""
    origins, rays = pixel_rays(rig.flatten(0, 1), size, STRIDE)
    places = (origins + rays * _OVERLAP_AT_M).reshape(*rig.shape[:2], 1, 3, -1)
    u, v, depth = (product(rig[:, None, :, :, :3], places) + rig[:, None, :, :, 3:]).unbind(3)
    seen = (u > 0) & (u < size[1] * depth) & (v > 0) & (v < size[0] * depth)
    shares = seen.float().mean(3) - 2 * torch.eye(rig.shape[1], device=rig.device)
    return shares.argsort(2, descending=True)[..., : min(2, rig.shape[1] - 1)]


def _warped(pairs: Pairs, depths_m: Tensor) -> tuple[Tensor, Tensor]:
    """Return the (M, S, K, h, w) sources at (M, K, h, w) depths, and which blocks they show."""
    (height, width), matrices = pairs.size, pairs.source_from_cell
    origins, rays = pixel_rays(pairs.image_from_cell, pairs.size, _SHRINK)
    u, v, z = matrices.unbind(2)
    matrices = torch.stack([(2 * u + z) / width - z, (2 * v + z) / height - z, z], 2)
    turn, shape = matrices[..., :3], (*matrices.shape[:3], 1)
    base = (product(turn, origins.flatten(2)[:, None]) + matrices[..., 3:])[..., None, None]
    slope = product(turn, rays.flatten(2)[:, None]).view(*shape, *rays.shape[2:])
    u, v, z = (base[:, :, axis].addcmul(slope[:, :, axis], depths_m[:, None]) for axis in range(3))
    middle = slice(_PATCH // 2, None, _PATCH)
    across, down, ahead = (axis[..., middle, middle] for axis in (u, v, z))
    is_seen = torch.maximum(across.abs(), down.abs()).clamp(min=_NEAREST_M) < ahead
    places = torch.stack([u, v], 5) / z.clamp(min=_NEAREST_M)[..., None]
    found = functional.grid_sample(
        pairs.sources.flatten(0, 1),
        places.flatten(2, 3).flatten(0, 1),
        padding_mode="border",
        align_corners=False,
    )
    return found.view(u.shape), is_seen


def _mismatch(differences: Tensor, offset_share: float = 0.25) -> Tensor:
    """Return each block's mean deviation, and a share of its mean: cameras' exposures differ."""
    blocks = torch.unflatten(torch.unflatten(differences, -1, (-1, _PATCH)), -3, (-1, _PATCH))
    mean = blocks.mean((-3, -1), keepdim=True)
    return (blocks - mean).abs().mean((-3, -1)) + offset_share * mean[..., 0, :, 0].abs()
