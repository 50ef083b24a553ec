"""Ray-cast voxels as bird's-eye features, with height as channels."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from voxtide.runtime.voxels import LOWEST, TOP_STEPS

_PER_VOXEL = 3  # occupied, free, and the top


def planes(codes: Tensor) -> Tensor:
    """Return (B, 3, Z, X, Y) floats from coded (B, X, Y, Z) voxels. Unobserved is all zero."""
    values = codes.permute(0, 3, 1, 2).float()
    occupied, free = (values >= LOWEST).float(), (values == 1).float()
    return torch.stack([occupied, free, occupied * ((values - LOWEST + 0.5) / TOP_STEPS - 0.5)], 1)


class LidarEncoder(nn.Module):
    """Takes the `planes` of one or more grids."""

    def __init__(self, grids: int, num_z: int, c_out: int) -> None:
        super().__init__()
        self.mix = nn.Conv2d(grids * _PER_VOXEL * num_z, c_out, 1, bias=False)
        self.trust = nn.Parameter(torch.tensor([[-4.0, 2.0], [-2.0, 4.0]]).repeat(grids, 1, 1))
        """(grids, 2, 2): what a voxel's own occupied and free add to two of its logits."""

    def forward(self, grids: Sequence[Tensor]) -> Tensor:
        """Return (B, C, X, Y) features."""
        features: Tensor = self.mix(torch.cat([grid.flatten(1, 2) for grid in grids], 1))
        return features

    def shortcut(self, grids: Sequence[Tensor], logit: int) -> Tensor:
        """Return what to add to the (B, Z, X, Y) logit of free (0) or of evidence (1).

        A trunk of a few channels then need not carry each measured voxel through.
        """
        terms = [
            grid[:, plane] * self.trust[index, logit, plane]
            for index, grid in enumerate(grids)
            for plane in range(2)
        ]
        return sum(terms[1:], terms[0])
