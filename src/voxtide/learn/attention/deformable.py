"""Deformable attention: each query reads a few places that it chooses near its references."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from voxtide.learn.lifting import Sight, look_up, onto_atlas
from voxtide.runtime.cameras import STRIDE

_NEVER = -1e4  # a logit; with an infinite one, a query that sees nothing would give NaN


class References(NamedTuple):
    """R places for each of Q queries. Each is (B, R, Q), or a number.

    `u` runs along a map's last axis and `v` along the one before, from -1 to 1. An offset of 1
    moves them by `u_step` and `v_step`. With a `page`, which says which of the maps a place is in,
    sampling stops at that map's border, and `mask` says which places count. With none there is one
    map, which is zero beyond its border.
    """

    u: Tensor
    v: Tensor
    u_step: Tensor | float
    v_step: Tensor | float
    page: Tensor | None = None
    mask: Tensor | None = None


class DeformableAttention(nn.Module):
    """Each head of each query gives a weighted mean of its own channels at R x K places.

    Parameters
    ----------
    c_query
        The queries' channels.
    references
        R.
    start
        (heads, K, 3): each point's offsets along u and v, and its logit, before any learning.
    """

    start: Tensor

    def __init__(self, c_query: int, references: int, start: Tensor) -> None:
        super().__init__()
        self.heads, self.points, _ = start.shape
        start = start.permute(2, 0, 1)[:, :, None].expand(-1, -1, references, -1)
        self.register_buffer("start", start.flatten(), persistent=False)
        self.aim = nn.Linear(c_query, start.numel())
        self.aim.load_state_dict({"weight": self.aim.weight / 10, "bias": 0 * self.aim.bias})

    def forward(
        self,
        queries: Tensor,
        maps: Tensor,
        references: References,
        review: Callable[[Tensor], tuple[Tensor, Tensor]] | None = None,
    ) -> Tensor:
        """Return (B, heads, D, Q), in full precision, for (B or 1, Q, C) queries and
        (B, N, heads, D, h, w) maps. A query with no unmasked reference gives zeros.

        `review` takes the (B, heads, D, R, K, Q) samples. It returns what to average in their
        place, and (B, heads, R, K, Q) scores that are added to the logits.
        """
        u, v, u_step, v_step, page, mask = (
            part[:, None, :, None] if isinstance(part, Tensor) else part for part in references
        )
        aims = (self.aim(queries).to(references.u.dtype) + self.start).transpose(1, 2)
        along_u, along_v, logits = aims.unflatten(1, (3, self.heads, -1, self.points)).unbind(1)
        u, v = u + along_u * u_step, v + along_v * v_step
        if isinstance(page, Tensor) and isinstance(mask, Tensor):
            u, v = onto_atlas(u, v, page, mask, (maps.shape[1], maps.shape[4], maps.shape[5]))
        found = _sample(maps, torch.stack([u, v], -1))
        if review is not None:
            found, scores = review(found)
            logits = logits + scores
        if isinstance(mask, Tensor):
            logits = torch.where(mask, logits, _NEVER)
        weights = logits.flatten(2, 3).softmax(2).unflatten(2, (-1, self.points))
        if isinstance(mask, Tensor):
            weights = weights * mask
        return torch.sum(found * weights[:, :, None], (3, 4))


def _sample(maps: Tensor, places: Tensor) -> Tensor:
    """Return (B, heads, D, R, K, Q) for (B, heads, R, K, Q, 2) places in the stacked maps."""
    atlas = maps.to(places.dtype).permute(0, 2, 3, 1, 4, 5).flatten(3, 4).flatten(0, 1)
    found = functional.grid_sample(atlas, places.flatten(2, 3).flatten(0, 1), align_corners=False)
    return found.view(*places.shape[:2], -1, *places.shape[2:5])


def ring(heads: int, points: int, radius: float) -> Tensor:
    """Return a `start` of equal weights on a circle, of which each head has one arc."""
    angles = (torch.arange(heads * points).view(heads, points) + 0.5) * (math.tau / heads / points)
    return torch.stack([radius * angles.cos(), radius * angles.sin(), 0 * angles], -1)


def in_pictures(sight: Sight, axes: int) -> References:
    """Return references whose offsets are in cells, at any depth and through any lens.

    Of the axes (V, P, X, Y), the first `axes` count references, and the rest count queries.
    """
    across, down, ahead = sight.matrices[:, :, :, :3].unbind(2)
    square = ahead.square().sum(2, keepdim=True).clamp(min=1e-12)
    u_step, v_step = (
        (row - ahead * ((row * ahead).sum(2, keepdim=True) / square)).square().sum(2).sqrt()
        / sight.depth_m
        for row in (across, down)
    )
    parts = sight.u, sight.v, u_step, v_step, sight.camera.expand_as(sight.u), sight.in_view
    return References(*(part.flatten(1 + axes).flatten(1, axes) for part in parts))


class CrossAttention(nn.Module):
    """A list of queries reads pictures near its points, each in the camera that sees most of them.

    Parameters
    ----------
    c_query, c_picture
        The channels of the queries, and so of the result, and of the pictures' features.
    references
        P: how many points a query has.
    heads, points, width
        Each head reads `width` channels at `points` places about each of the P.
    """

    def __init__(
        self,
        c_query: int,
        c_picture: int,
        references: int = 1,
        heads: int = 2,
        points: int = 2,
        width: int = 8,
    ) -> None:
        super().__init__()
        self.values = nn.Conv2d(c_picture, heads * width, 1)
        self.attention = DeformableAttention(c_query, references, ring(heads, points, 0.35))
        self.out = nn.Linear(heads * width, c_query, bias=False)

    def forward(
        self, queries: Tensor, points: Tensor, pictures: Tensor, image_from_cell: Tensor
    ) -> Tensor:
        """Return what to add to (B, Q, C) queries: zeros for one that no camera sees.

        `points` are (B, Q, P, 3), in the cells of the (B, N, 3, 4) `image_from_cell`. `pictures`
        are `CameraEncoder`'s (B, N, c, h, w) features.
        """
        batch, cameras, _, height, width = pictures.shape
        x, y, z = points.float().permute(3, 0, 2, 1)[:, :, None, None, :, None].unbind(0)
        sight = look_up(image_from_cell, (height * STRIDE, width * STRIDE), (x, y, z), (x, y, z), 1)
        maps = self.values(pictures.flatten(0, 1))
        maps = maps.unflatten(1, (self.attention.heads, -1)).unflatten(0, (batch, cameras))
        found = self.attention(queries, maps, in_pictures(sight, 2))
        added: Tensor = self.out(found.flatten(1, 2).transpose(1, 2).to(maps.dtype))
        return added
