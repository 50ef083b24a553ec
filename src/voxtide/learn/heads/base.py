"""What the heads share: their channels' meaning, and a shortcut from the measured voxels."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from voxtide.learn.lidar import states
from voxtide.learn.outputs import Outputs
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import voxel_inputs

_EXTRAS = 3  # evidence, known and top


class VoxelHead(nn.Module):
    """A subclass makes `self.channels` numbers for each voxel, and returns `self.outputs`."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.inputs, self.classes = voxel_inputs(config), len(config.class_names)
        self.channels = 1 + self.classes + _EXTRAS
        trust = torch.tensor([[-4.0, 2.0], [-2.0, 4.0]]).repeat(len(self.inputs), 1, 1)
        self.trust = nn.Parameter(trust)
        """(grids, 2, 2): what a voxel's own occupied and free add to its free and evidence logits.

        A trunk of a few channels then need not carry each measured voxel through."""

    def outputs(self, channels: Tensor, measured: Iterable[Tensor]) -> Outputs:
        """Take (B, `self.channels`, Z, X, Y), and a coded (B, X, Y, Z) grid for each input."""
        free, named, evidence, known, top = torch.split(channels, [1, self.classes, 1, 1, 1], 1)
        for codes, trust in zip(measured, self.trust, strict=True):
            occupied, clear = (plane[:, None] for plane in states(codes))
            free = free + occupied * trust[0, 0] + clear * trust[0, 1]
            evidence = evidence + occupied * trust[1, 0] + clear * trust[1, 1]
        logits = torch.cat([free.to(named.dtype), named], 1)
        # A copy, since a view would keep all the channels in memory.
        return Outputs(logits, evidence[:, 0], known[:, 0].clone(), top[:, 0] + 0.5)
