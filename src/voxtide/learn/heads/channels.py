"""The channel-to-height head of the network."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import torch
from torch import Tensor, nn

from voxtide.core.errors import VoxtideError
from voxtide.learn.data.examples import class_table
from voxtide.learn.head import OccupancyHead
from voxtide.learn.heads.base import VoxelHead
from voxtide.learn.outputs import Outputs
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import model_grid, trunk_stride


class ChannelHead(VoxelHead):
    """Every voxel's outputs, from its column's channels."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        width, stride = config.widths[0], trunk_stride(config)
        self.spread = _pixel_shuffle(width, stride) if stride > 1 else nn.Identity()
        self.layers = OccupancyHead(width, self.channels, model_grid(config).shape[2])

    def forward(
        self, bev: Tensor, inputs: Mapping[str, Tensor], pictures: Tensor | None
    ) -> Outputs:
        return self.outputs(self.layers(self.spread(bev)), (inputs[name] for name in self.inputs))


def for_classes(
    weights: Mapping[str, Tensor], config: ModelConfig, class_names: Sequence[str]
) -> dict[str, Tensor]:
    """Return a network's weights for other classes, each of which starts as its nearest in kind.

    Another head, or one with no kin for some class, is left out.
    """
    if config.head == "channels":
        with suppress(VoxtideError):
            kin = class_table(class_names, config.class_names)[: len(class_names)].tolist()
            changed, layers = dict(weights), model_grid(config).shape[2]
            for name in ("head.layers.layers.2.weight", "head.layers.layers.2.bias"):
                rows = torch.unflatten(weights[name], 0, (-1, layers))
                parts = rows[[0, *kin]], rows[1 + len(config.class_names) :]
                changed[name] = torch.cat(parts).flatten(0, 1)
            return changed
    return {name: value for name, value in weights.items() if not name.startswith("head.")}


def _pixel_shuffle(width: int, stride: int) -> nn.Sequential:
    """Return a learned upsampling that starts near a plain one. Logits would be more to shuffle."""
    mix = nn.Conv2d(width, width * stride**2, 1, bias=False)
    copies = torch.eye(width).repeat_interleave(stride**2, 0)[..., None, None]
    mix.load_state_dict({"weight": copies + mix.weight / 2})
    return nn.Sequential(mix, nn.PixelShuffle(stride))
