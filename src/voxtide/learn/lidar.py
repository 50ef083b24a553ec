"""Ray-cast voxels as bird's-eye features, with height as channels."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from voxtide.runtime.voxels import LOWEST, TOP_STEPS

PER_VOXEL = 3  # occupied, free, and the top
_TOP_OFFSET = (0.5 - LOWEST) / TOP_STEPS - 0.5  # from mid-voxel
_FINEST_STRIDE = 2


def states(codes: Tensor) -> tuple[Tensor, Tensor]:
    """Return occupied and free as (B, Z, X, Y) floats, from coded (B, X, Y, Z) voxels."""
    values = codes.permute(0, 3, 1, 2).float()
    return (values >= LOWEST).float(), (values == 1).float()


def planes(codes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the `states` and the top. Unobserved is all zero."""
    values = codes.permute(0, 3, 1, 2).float()
    occupied, free = states(values.permute(0, 2, 3, 1))
    return occupied, free, occupied * (values * (1 / TOP_STEPS) + _TOP_OFFSET)


def halved(codes: Tensor) -> Tensor:
    """Return coded (B, X, Y, Z) voxels at twice the size, with no float at their own size.

    A cell is occupied if any of it is, with the highest top, and free only if all of it is.
    """
    _, nx, ny, nz = codes.shape
    columns = codes.reshape(-1, nx // 2, 2, ny // 2, 2, nz)
    most, least = columns.amax(2).amax(3), columns.amin(2).amin(3)
    below, above = (most[..., z::2].float() for z in range(2))
    top = torch.maximum(below - LOWEST, (above >= LOWEST).float() * (above + TOP_STEPS) - LOWEST)
    is_seen = torch.minimum(least[..., ::2].float(), least[..., 1::2].float()).clamp(max=1)
    return torch.maximum((top >= 0).float() * (top / 2 + LOWEST), is_seen).byte()


class LidarEncoder(nn.Module):
    """Coded grids to (B, C, X, Y) features, with `stride` voxels along each of their cells.

    Beyond a stride of 2 the bytes are pooled first, and only the head sees the finest voxels.
    """

    def __init__(self, grids: int, num_z: int, c_out: int, stride: int = 1) -> None:
        super().__init__()
        step = min(stride, _FINEST_STRIDE)
        self._halvings = (stride // step).bit_length() - 1
        c_in = grids * PER_VOXEL * (num_z >> self._halvings)
        self.mix = nn.Conv2d(c_in, c_out, step, step, bias=False)

    def forward(self, grids: Sequence[Tensor]) -> Tensor:
        for _ in range(self._halvings):
            grids = [halved(codes) for codes in grids]
        features: Tensor = self.mix(torch.cat([part for g in grids for part in planes(g)], 1))
        return features
