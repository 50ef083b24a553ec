"""The rasteriser in plain PyTorch, for any device.

It works in rounds. In each, every tile that has light and footprints left takes the same number of
its nearest ones, so that hidden footprints cost nothing. That number doubles from round to round.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from voxtide.learn.render.compositing import Rendered
from voxtide.learn.render.footprints import DARK, MOST_ALPHA, Footprints
from voxtide.learn.render.gaussians import REACH

_FIRST_ROUND = 32  # footprints
_SMALL_PX = 192  # footprints in a narrower picture are mostly smaller than a tile of 8 x 8
_CHUNK = {"cpu": 1 << 18, "cuda": 1 << 26}  # pairs of a pixel and a footprint at once
_OPAQUE = -math.log(DARK)


def rasterise(footprints: Footprints, pictures: int, size: tuple[int, int]) -> Rendered:
    """Return (pictures, H, W) images."""
    side, device = 4 if max(size) < _SMALL_PX else 8, footprints.boxes.device
    down, across = (-(-pixels // side) for pixels in size)
    starts, members = _binned(footprints.boxes, side, pictures, down, across)
    table = torch.cat(footprints[:2], 1)
    drawn = table.new_zeros(len(starts) - 1, side * side, table.shape[1] - 5)
    live, done = starts.diff().nonzero()[:, 0], 0
    while done == 0 or len(live):  # an empty round still gives gradients of zero
        count = max(done, _FIRST_ROUND)
        slots = starts[live, None] + torch.arange(done, done + count, device=device)
        # Spare slots hold other tiles' footprints: one blank row's gradient would be a bottleneck.
        taken, is_own = members[slots.clamp(max=len(members) - 1)], slots < starts[live + 1, None]
        corners = torch.stack([live % across, live // across % down], 1) * side
        pixels = corners[..., None] + torch.arange(side, device=device)
        chunk = max(_CHUNK.get(device.type, _CHUNK["cuda"] // 8) // (count * side * side), 1)
        given = taken, is_own, pixels, drawn[..., 0].index_select(0, live)
        parts = [
            checkpoint(_composite, table, *part, use_reentrant=False, preserve_rng_state=False)
            for part in zip(*(torch.split(each, chunk) for each in given), strict=True)
        ]
        drawn, done = drawn.index_add_(0, live, torch.cat(parts)), done + count
        is_lit = drawn.detach()[live, :, 0].amin(1) <= _OPAQUE
        live = live[is_lit & (starts[live] + done < starts[live + 1])]
    image = drawn.view(pictures, down, across, side, side, -1).transpose(2, 3)
    image = image.flatten(3, 4).flatten(1, 2)[:, : size[0], : size[1]]
    return Rendered(image[..., 1], image[..., 0].clamp(max=_OPAQUE), image[..., 2:])


def runs(lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Return for each item of consecutive runs its run, and its place in that run."""
    run = torch.repeat_interleave(lengths)
    return run, torch.arange(len(run), device=run.device) - (lengths.cumsum(0) - lengths)[run]


def _binned(
    boxes: Tensor, side: int, pictures: int, down: int, across: int
) -> tuple[Tensor, Tensor]:
    """Return where each tile's footprints start, and those footprints."""
    low = boxes[:, 1:3] // side
    spans = ((boxes[:, 3:] - 1) // side + 1 - low) * (boxes[:, 3:] > boxes[:, 1:3])
    owner, place = runs(spans[:, 0] * spans[:, 1])
    corner, wide = (boxes[:, 0] * down + low[:, 1]) * across + low[:, 0], spans[owner, 0]
    tiles, order = (corner[owner] + place // wide * across + place % wide).int().sort(stable=True)
    every = torch.arange(pictures * down * across + 1, device=boxes.device, dtype=torch.int32)
    return torch.searchsorted(tiles, every), owner[order]


def _composite(
    table: Tensor, taken: Tensor, is_own: Tensor, pixels: Tensor, before: Tensor
) -> Tensor:
    """Return the (tiles, pixels, 2 + C) that the `taken` rows add to tiles whose columns and rows
    are (tiles, 2, side) `pixels`, and whose optical depth so far is `before`."""
    rows = torch.unflatten(table.index_select(0, taken.flatten()), 0, taken.shape)
    u, v, a, b, c, opacity = rows[..., :6, None].unbind(2)
    du, dv = pixels[:, :1] - u, pixels[:, 1:] - v
    power = (a * du * du / -2)[:, :, None] + (c * dv * dv / -2)[..., None]
    power = power.addcmul((-b * du)[:, :, None], dv[..., None]).flatten(2)
    bell = power.clamp(min=-(REACH**2)).exp() * (power > REACH**2 / -2)
    alpha = (opacity * is_own[..., None] * bell).clamp(max=MOST_ALPHA)
    clear = torch.log1p(-alpha)
    through = clear.cumsum(1)
    light = (through - clear - before[:, None]).clamp(min=-2 * _OPAQUE).exp()
    with torch.autocast(table.device.type, enabled=False):
        sums = (alpha * functional.threshold(light, DARK, 0)).mT @ rows[..., 6:]
    return torch.cat([-through[:, -1, :, None], sums], 2)
