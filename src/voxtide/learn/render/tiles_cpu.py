"""The rasteriser as a Numba kernel."""

from typing import Any

import torch
from torch import Tensor

from voxtide.kernels.jit import f32
from voxtide.kernels.render import tiles
from voxtide.learn.render.compositing import Rendered
from voxtide.learn.render.footprints import DARK, MOST_ALPHA, Footprints
from voxtide.learn.render.gaussians import REACH
from voxtide.learn.render.marchers.cpu import threads

_RULES = f32(REACH**2), f32(MOST_ALPHA), f32(DARK)


def rasterise(footprints: Footprints, pictures: int, size: tuple[int, int]) -> Rendered:
    """Return (pictures, H, W) images."""
    down, across = (-(-pixels // tiles.TILE) for pixels in size)
    bins = tiles.bin_boxes(footprints.boxes.numpy(), pictures, down, across)
    drawn = _Draw.apply(footprints.ellipses, footprints.values, bins)  # type: ignore[no-untyped-call]
    drawn = drawn.view(pictures, down, across, drawn.shape[1], tiles.TILE, tiles.TILE)
    image = drawn.permute(3, 0, 1, 4, 2, 5).flatten(4).flatten(2, 3)[..., : size[0], : size[1]]
    optical_depth, depth, values = image.split([1, 1, len(image) - 2])
    return Rendered(depth.squeeze(0), optical_depth.squeeze(0), values.movedim(0, -1))


class _Draw(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, ellipses: Tensor, values: Tensor, bins: tiles.Bins) -> Tensor:
        given = ellipses.numpy(force=True), values.numpy(force=True)
        out = torch.from_numpy(tiles.rasterise(*given, bins, _RULES, threads()))
        ctx.bins, ctx.is_lit = bins, out[:, 0] > 0
        out[:, 0].clamp_(min=DARK).log_().neg_()
        ctx.save_for_backward(ellipses, values, out)
        return out

    @staticmethod
    def backward(ctx: Any, slopes: Tensor) -> tuple[Tensor, Tensor, None]:
        ellipses, values, out = (each.numpy(force=True) for each in ctx.saved_tensors)
        slopes = slopes.clone(memory_format=torch.contiguous_format)
        slopes[:, 0] *= ctx.is_lit
        totals = torch.from_numpy(
            tiles.rasterise_back(ellipses, values, ctx.bins, _RULES, out, slopes.numpy(), threads())
        )
        return totals[:, :6], totals[:, 6:], None
