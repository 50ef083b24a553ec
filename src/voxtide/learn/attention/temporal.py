"""BEVFormer's temporal self-attention: each cell chooses where in the past to read."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from voxtide.learn.attention.deformable import DeformableAttention, References, ring
from voxtide.learn.fusion import TemporalOccupancyFusion, sample_bev

_HEADS, _QUERY = 4, 16
_STAYING = 3.0  # the first logit of the cell's own place


class TemporalAttention(TemporalOccupancyFusion):
    """A `TemporalOccupancyFusion` whose memory can follow what moves, and mend a wrong pose.

    Each head starts with one point where the cell was, and one beside it. What it reads is a
    weighted mean of the old memory, and ages are read alike, so the gate's bounds all hold.
    """

    def __init__(
        self,
        c: int,
        bev_extent: Sequence[float],
        half_life_s: float | None = None,
        max_age_s: float | None = None,
    ) -> None:
        super().__init__(c, bev_extent, half_life_s, max_age_s)
        heads = math.gcd(c, _HEADS)
        self.query = nn.Sequential(
            nn.Conv2d(2 * c, _QUERY, 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(_QUERY, _QUERY, 3, padding=1),
            nn.Tanh(),
        )
        staying = torch.tensor([0, 0, _STAYING]).expand(heads, 1, 3)
        self.attention = DeformableAttention(_QUERY, 1, torch.cat([staying, ring(heads, 1, 1)], 1))

    def _recall(
        self, curr: Tensor, prev: Tensor, layers: Tensor, sources: Tensor
    ) -> tuple[Tensor, Tensor]:
        heads, (_, c, nx, ny) = self.attention.heads, prev.shape
        aligned = sample_bev(prev, sources)
        queries = self.query(torch.cat([aligned.to(curr.dtype), curr], 1)).flatten(2).mT
        layers = layers[:, None].expand(-1, heads, -1, -1, -1)
        maps = torch.cat([torch.unflatten(prev, 1, (heads, -1)), layers], 2)[:, None]
        u, v = sources.flatten(1, 2)[:, None].unbind(-1)
        found = self.attention(queries, maps, References(u, v, 2 / ny, 2 / nx))
        recalled, layers = found.unflatten(3, (nx, ny)).split([c // heads, layers.shape[2]], 2)
        return recalled.flatten(1, 2), layers
