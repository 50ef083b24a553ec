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
    """Coded grids to (B, C, X, Y) features, with `stride` voxels along each of their cells."""

    def __init__(self, grids: int, num_z: int, c_out: int, stride: int = 1) -> None:
        super().__init__()
        self.mix = nn.Conv2d(grids * _PER_VOXEL * num_z, c_out, stride, stride, bias=False)

    def forward(self, grids: Sequence[Tensor]) -> Tensor:
        features: Tensor = self.mix(torch.cat([part for g in grids for part in planes(g)], 1))
        return features
