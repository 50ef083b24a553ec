"""Mirrored and tinted pictures, so that an encoder learns depth and not its few streets."""

from collections.abc import Sequence

import torch
from torch import Tensor

from voxtide.learn.data.dataset import Batch

_BY_PIXEL = ("images", "depth_m", "pixel_classes")
_BRIGHTNESS, _TINT = 0.25, 0.12


def varied(frames: Sequence[Batch]) -> list[Batch]:
    """Return a step's batches, with each stream changed alike in all of them."""
    images = frames[0]["images"]
    draws = torch.rand(len(images), 5, device=images.device) * 2 - 1
    gains = (_BRIGHTNESS * draws[:, :1] + _TINT * draws[:, 1:4]).exp()[:, None, None, None]
    return [_changed(batch, draws[:, 4] > 0, gains) for batch in frames]


def _changed(batch: Batch, mirrors: Tensor, gains: Tensor) -> Batch:
    u, v, depth = batch["image_from_cell"].unbind(2)
    last_column = batch["images"].shape[3] - 1
    mirrored = {name: batch[name].flip(3) for name in _BY_PIXEL if name in batch}
    mirrored["image_from_cell"] = torch.stack([last_column * depth - u, v, depth], 2)
    new = batch | {
        name: torch.where(mirrors.view(-1, *[1] * (array.ndim - 1)), array, batch[name])
        for name, array in mirrored.items()
    }
    return new | {"images": (new["images"] * gains).clamp(max=255).byte()}
