"""BEVFormer's spatial cross-attention: queries read pictures at their pillars' points."""

import torch
from torch import Tensor, nn

from voxtide.learn.attention.deformable import DeformableAttention, in_pictures, ring
from voxtide.learn.lifting import GEOMETRY, Pillars, surface_at

_HEADS, _POINTS, _VIEWS = 2, 2, 2
_WIDTH = 6  # features for each head
_QUERY = 16
_TYPICAL_M = 15.0


class PillarAttention(nn.Module):
    """Takes `Lifter`'s place. A pillar has a point for every two voxels, and a head starts in each.

    A query is learned from its height and its distance from the grid's centre. One for each cell
    would learn a map of the average street, and would not flip or turn with the world.
    """

    features = _HEADS * _WIDTH
    ranges: Tensor

    def __init__(
        self, shape: tuple[int, int, int], voxel_size_m: float, image_size: tuple[int, int]
    ) -> None:
        super().__init__()
        heights = -(-shape[2] // _HEADS)
        self.half_voxel_m, self.channels = voxel_size_m / 2, _HEADS * (_WIDTH + GEOMETRY) * heights
        self.pillars = Pillars(shape, image_size, heights, _VIEWS)
        cells = torch.hypot(self.pillars.x - shape[0] / 2, self.pillars.y - shape[1] / 2)
        far = (cells.flatten() * voxel_size_m + 1) / _TYPICAL_M
        self.register_buffer("ranges", torch.stack([far, far.log()], 1), persistent=False)
        self.by_range = nn.Linear(2, _QUERY)
        self.by_height = nn.Parameter(torch.randn(heights, 1, _QUERY) / 2)
        self.attention = DeformableAttention(_QUERY, _VIEWS, ring(_HEADS, _POINTS, 0.7))
        self.liking = nn.Parameter(torch.ones(2, _HEADS, 1, 1, 1))
        """How much each head's weights heed the surface, and its own first feature."""

    def forward(self, features: Tensor, depth: Tensor, image_from_cell: Tensor) -> Tensor:
        """Take what `Lifter` takes. Return (B, heads x (F + 3), heights, X, Y)."""
        sight = self.pillars(image_from_cell)
        depth_m = sight.depth_m.flatten(2)[:, None, :, None]

        def review(found: Tensor) -> tuple[Tensor, Tensor]:
            log_depth, spread, first = found[:, :, :3].unbind(2)
            surface, in_front = surface_at(log_depth, spread, depth_m, self.half_voxel_m)
            geometry = torch.stack([surface, in_front, torch.ones_like(surface)], 2)
            values = torch.cat([found[:, :, 2:] * surface[:, :, None], geometry], 2)
            return values, surface * (self.liking[0] + self.liking[1] * first)

        depths = depth[:, :, None].expand(-1, -1, _HEADS, -1, -1, -1)
        maps = torch.cat([depths, torch.unflatten(features.float(), 2, (_HEADS, _WIDTH))], 3)
        queries = torch.tanh(self.by_range(self.ranges) + self.by_height).view(1, -1, _QUERY)
        found: Tensor = self.attention(queries, maps, in_pictures(sight, 1), review)
        return torch.unflatten(found.to(features.dtype).flatten(1, 2), 2, sight.u.shape[2:])
