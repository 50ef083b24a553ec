"""The channel-to-height head of the network."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from voxtide.learn.head import OccupancyHead
from voxtide.learn.lidar import planes
from voxtide.learn.outputs import Outputs
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import model_grid, voxel_inputs

_EXTRAS = 3  # evidence, known and top


class ChannelHead(nn.Module):
    """Every voxel's outputs, from its column's channels."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self._inputs, self._classes = voxel_inputs(config), len(config.class_names)
        self.layers = OccupancyHead(
            config.widths[0], 1 + self._classes + _EXTRAS, model_grid(config).shape[2]
        )
        trust = torch.tensor([[-4.0, 2.0], [-2.0, 4.0]]).repeat(len(self._inputs), 1, 1)
        self.trust = nn.Parameter(trust)
        """(grids, 2, 2): what a voxel's own occupied and free add to its free and evidence logits.

        A trunk of a few channels then need not carry each measured voxel through."""

    def forward(
        self, bev: Tensor, inputs: Mapping[str, Tensor], pictures: Tensor | None
    ) -> Outputs:
        free, named, evidence, known, top = self.layers(bev).split([1, self._classes, 1, 1, 1], 1)
        for name, trust in zip(self._inputs, self.trust, strict=True):
            occupied, clear, _ = (plane[:, None] for plane in planes(inputs[name]))
            free = free + occupied * trust[0, 0] + clear * trust[0, 1]
            evidence = evidence + occupied * trust[1, 0] + clear * trust[1, 1]
        logits = torch.cat([free.to(named.dtype), named], 1)
        return Outputs(logits, evidence[:, 0], known[:, 0], top[:, 0] + 0.5)
