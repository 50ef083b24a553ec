"""Ray-cast voxels as bird's-eye features, with height as channels."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from voxtide.runtime.voxels import LOWEST, TOP_STEPS

_PER_VOXEL = 3  # occupied, free, and the top
_TOP_OFFSET = (0.5 - LOWEST) / TOP_STEPS - 0.5  # from mid-voxel


def planes(codes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return three (B, Z, X, Y) floats from coded (B, X, Y, Z) voxels. Unobserved is all zero."""
    values = codes.permute(0, 3, 1, 2).float()
    occupied, free = (values >= LOWEST).float(), (values == 1).float()
    return occupied, free, occupied * (values * (1 / TOP_STEPS) + _TOP_OFFSET)


class LidarEncoder(nn.Module):
    """Takes the `planes` of one or more grids."""

    def __init__(self, grids: int, num_z: int, c_out: int) -> None:
        super().__init__()
        self.mix = nn.Conv2d(grids * _PER_VOXEL * num_z, c_out, 1, bias=False)
        self.trust = nn.Parameter(torch.tensor([[-4.0, 2.0], [-2.0, 4.0]]).repeat(grids, 1, 1))
        """(grids, 2, 2): what a voxel's own occupied and free add to two of its logits."""

    def forward(self, grids: Sequence[Sequence[Tensor]]) -> Tensor:
        """Return (B, C, X, Y) features."""
        features: Tensor = self.mix(torch.cat([plane for grid in grids for plane in grid], 1))
        return features

    def shortcut(self, grids: Sequence[Sequence[Tensor]], logit: int) -> Tensor:
        """Return what to add to the (B, Z, X, Y) logit of free (0) or of evidence (1).

        A trunk of a few channels then need not carry each measured voxel through.
        """
        terms = [
            grid[plane] * self.trust[index, logit, plane]
            for index, grid in enumerate(grids)
            for plane in range(2)
        ]
        return sum(terms[1:], terms[0])
