"""The rasteriser in plain PyTorch, for any device.

Each tile's footprints, nearest first, are cut into layers of `_LAYER`. Layers all have one shape
and composite on their own, however crowded a tile is; then each is dimmed by those before it.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from voxtide.learn.render.compositing import Rendered
from voxtide.learn.render.footprints import DARK, MOST_ALPHA, Footprints
from voxtide.learn.render.gaussians import REACH

_TILE, _LAYER = 4, 16
_CHUNK = {"cpu": 1 << 10, "cuda": 1 << 18}  # layers at once


def rasterise(footprints: Footprints, pictures: int, size: tuple[int, int]) -> Rendered:
    """Return (pictures, H, W) images."""
    down, across = (-(-pixels // _TILE) for pixels in size)
    members, tile, first = _layers(footprints.boxes, pictures, down, across)
    table = functional.pad(torch.cat(footprints[:2], 1), (0, 0, 0, 1))  # the last is transparent
    corners = torch.stack([tile % across, tile // across % down], 1) * _TILE
    chunk = _CHUNK.get(table.device.type, _CHUNK["cuda"] // 16)
    parts = [
        checkpoint(_composite, table, *part, use_reentrant=False, preserve_rng_state=False)
        for part in zip(members.split(chunk), corners.split(chunk), strict=True)
    ]
    thickness, sums = (torch.cat(part) for part in zip(*parts, strict=True))
    # One flat sum in float64 is far quicker on a GPU than a sum for each tile.
    flat = thickness.T.contiguous().double()
    before = flat.flatten().cumsum(0).view_as(flat) - flat
    light = (before.index_select(1, first) - before).float().exp().T
    layers = torch.cat([thickness[..., None], sums * light[..., None]], 2)
    tiles = layers.new_zeros(pictures * down * across, *layers.shape[1:]).index_add(0, tile, layers)
    image = tiles.view(pictures, down, across, _TILE, _TILE, -1).transpose(2, 3)
    image = image.flatten(3, 4).flatten(1, 2)[:, : size[0], : size[1]]
    return Rendered(image[..., 1], image[..., 0].clamp(max=-math.log(DARK)), image[..., 2:])


def runs(lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Return for each item of consecutive runs its run, and where that run starts."""
    run = torch.repeat_interleave(lengths)
    return run, (lengths.cumsum(0) - lengths)[run]


def _layers(boxes: Tensor, pictures: int, down: int, across: int) -> tuple[Tensor, Tensor, Tensor]:
    """Return each layer's (`_LAYER`,) footprints, its tile, and that tile's first layer."""
    low = boxes[:, 1:3] // _TILE
    spans = ((boxes[:, 3:] - 1) // _TILE + 1 - low) * (boxes[:, 3:] > boxes[:, 1:3])
    owner, start = runs(spans[:, 0] * spans[:, 1])
    place, wide = torch.arange(len(owner), device=boxes.device) - start, spans[owner, 0]
    corner = (boxes[:, 0] * down + low[:, 1]) * across + low[:, 0]
    tiles, order = (corner[owner] + place // wide * across + place % wide).int().sort(stable=True)
    every = torch.arange(pictures * down * across + 1, device=boxes.device, dtype=torch.int32)
    bounds = torch.searchsorted(tiles, every)
    tile, first = runs((bounds.diff() + _LAYER - 1) // _LAYER)
    start = bounds[tile] + (torch.arange(len(tile), device=boxes.device) - first) * _LAYER
    slots = start[:, None] + torch.arange(_LAYER, device=boxes.device)
    members = owner[order][slots.clamp(max=len(owner) - 1)]
    return torch.where(slots < bounds[tile + 1, None], members, len(boxes)), tile, first


def _composite(table: Tensor, members: Tensor, corners: Tensor) -> tuple[Tensor, Tensor]:
    """Return each layer's (pixels,) optical depth and (pixels, 1 + C) sums."""
    rows = table.index_select(0, members.flatten()).unflatten(0, members.shape)
    u, v, a, b, c, opacity = rows[..., :6, None].unbind(2)
    pixels = corners[:, :, None, None] + torch.arange(_TILE, device=table.device)
    du, dv = pixels[:, 0] - u, pixels[:, 1] - v
    squared = (a * du * du)[:, :, None] + (c * dv * dv)[..., None]
    squared = squared.addcmul((2 * b * du)[:, :, None], dv[..., None]).flatten(2)
    alpha = (opacity * torch.exp(squared * -0.5) * (squared < REACH**2)).clamp(max=MOST_ALPHA)
    clear = torch.log1p(-alpha)
    through = clear.cumsum(1)
    weights = alpha * torch.exp(through - clear)
    with torch.autocast(table.device.type, enabled=False):
        return -through[:, -1], weights.mT @ rows[..., 6:]
