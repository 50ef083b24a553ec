"""A bird's-eye memory that moves with the ego, and a gate that mixes the present into it."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from voxtide.core.errors import VoxtideError


def warp_bev(bev: Tensor, curr_from_prev: Tensor, bev_extent: Sequence[float]) -> Tensor:
    """Return the previous frame's (B, C, X, Y) features as the current ego frame sees them.

    `curr_from_prev` is (B, 4, 4) and rigid. `bev_extent` is the grid's outer edges in metres,
    (x_min, x_max, y_min, y_max). Sampling is bilinear, and reads zero outside the old extent.
    """
    return sample_bev(bev, _sources(bev, curr_from_prev, bev_extent)).to(bev.dtype)


def _sources(bev: Tensor, curr_from_prev: Tensor, bev_extent: Sequence[float]) -> Tensor:
    """Return where each cell's centre was: (B, X, Y, 2) as (y, x), the edges at -1 and 1.

    There is no matrix product, which autocast or TF32 would round by a part of a cell.
    """
    if bev.ndim != 4 or curr_from_prev.shape != (bev.shape[0], 4, 4):
        raise VoxtideError(
            "The warp takes (B, C, X, Y) features and (B, 4, 4) poses, "
            f"not {tuple(bev.shape)} and {tuple(curr_from_prev.shape)}."
        )
    x_min, x_max, y_min, y_max = bev_extent
    if not (x_min < x_max and y_min < y_max):
        raise VoxtideError(f"The extent {bev_extent} is empty. Give (x_min, x_max, y_min, y_max).")
    dtype = torch.promote_types(bev.dtype, torch.float32)
    pose = curr_from_prev.to(bev.device, dtype)[..., None, None]
    x_m = _centres(x_min, x_max, bev.shape[2], pose)[:, None] - pose[:, 0, 3]
    y_m = _centres(y_min, y_max, bev.shape[3], pose) - pose[:, 1, 3]

    def along(axis: int, low: float, high: float) -> Tensor:
        column = pose[:, :3, axis]  # a rotation's inverse is its transpose
        rest = y_m * column[:, 1] - pose[:, 2, 3] * column[:, 2] - (low + high) / 2
        return (x_m * column[:, 0] + rest) * (2 / (high - low))

    return torch.stack([along(1, y_min, y_max), along(0, x_min, x_max)], -1)


def _centres(low: float, high: float, cells: int, like: Tensor) -> Tensor:
    indices = torch.arange(cells, dtype=like.dtype, device=like.device)
    return low + (indices + 0.5) * ((high - low) / cells)


def sample_bev(bev: Tensor, sources: Tensor) -> Tensor:
    """Read (B, C, X, Y) features at (B, X, Y, 2) places, in the places' precision."""
    return functional.grid_sample(bev.to(sources.dtype), sources, align_corners=False)


class TemporalOccupancyFusion(nn.Module):
    """`(1 - g) * warp(prev) + g * curr`, where `g = sigmoid(gate([warp(prev); curr]))`.

    Parameters
    ----------
    c
        Channels. Each has a gate of its own.
    bev_extent
        The grid's outer edges in metres: (x_min, x_max, y_min, y_max).
    half_life_s
        Floors the gate, so that a memory halves in this time at the latest, at any frame rate.
    max_age_s
        A longer gap between frames clears the memory. `step` also clears a cell that is older.
    """

    def __init__(
        self,
        c: int,
        bev_extent: Sequence[float],
        half_life_s: float | None = None,
        max_age_s: float | None = None,
    ) -> None:
        super().__init__()
        for name, seconds in ("half_life_s", half_life_s), ("max_age_s", max_age_s):
            if seconds is not None and not seconds > 0:
                raise VoxtideError(f"{name} is {seconds}. Give a time above 0, or None.")
        self.bev_extent = tuple(float(edge_m) for edge_m in bev_extent)
        self.half_life_s, self.max_age_s = half_life_s, max_age_s
        self.gate = nn.Conv2d(2 * c, c, 1)
        # Channels start from slow to quick and unsaturated: the head gets both past and present.
        start = {"weight": self.gate.weight / 4, "bias": torch.linspace(-1, 2, c)}
        self.gate.load_state_dict(start)

    def forward(
        self, curr: Tensor, prev: Tensor | None, curr_from_prev: Tensor, dt_s: float | Tensor = 0.1
    ) -> Tensor:
        """Return the new (B, C, X, Y) memory. With no `prev`, that is `curr`."""
        if prev is None:
            return curr
        if not isinstance(dt_s, Tensor):
            dt_s = torch.full((1,), dt_s, device=curr.device)
        goes_on, dt_s, sources = self._motion(prev, curr_from_prev, dt_s)
        prev = torch.where(goes_on, prev, 0)
        warped, _ = self._recall(curr, prev, torch.zeros_like(prev[:, :1]), sources)
        kept = self._kept(warped, curr, dt_s) * goes_on
        return (kept * warped + (1 - kept) * curr).to(torch.promote_types(curr.dtype, prev.dtype))

    def step(
        self, curr: Tensor, prev: Tensor, age_s: Tensor, curr_from_prev: Tensor, dt_s: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the new memory and its (B, 1, X, Y) mean age, for a batch of streams.

        A stream whose `dt_s` (B,) is negative, NaN or over `max_age_s` takes `curr` whole.
        So does a cell that would be too old, or that has just come into view.
        """
        goes_on, dt_s, sources = self._motion(prev, curr_from_prev, dt_s)
        # Both come back scaled by the share of the cell that lay in the old extent, as `warped` is.
        with_ones = functional.pad(age_s + dt_s, (0, 0, 0, 0, 0, 1), value=1)
        layers = torch.where(goes_on, with_ones, 0)
        warped, layers = self._recall(curr, torch.where(goes_on, prev, 0), layers.detach(), sources)
        older_s, inside = layers.chunk(2, 2)
        kept, groups = self._kept(warped, curr, dt_s), (layers.shape[1], -1)
        shares = torch.unflatten(kept, 1, groups).mean(2, keepdim=True)
        age_s = (shares * older_s).detach().mean(1)
        if self.max_age_s is not None:
            young = (age_s <= self.max_age_s).to(kept.dtype)
            kept, age_s = kept * young, age_s * young
        fused = curr + kept * (warped - (inside * torch.unflatten(curr, 1, groups)).flatten(1, 2))
        return fused.to(torch.promote_types(curr.dtype, prev.dtype)), age_s

    def _recall(
        self, curr: Tensor, prev: Tensor, layers: Tensor, sources: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return what each cell takes from `prev`, and (B, L, X, Y) `layers` read in the same way:
        (B, G, L, X, Y), for G groups of channels. Weights are positive, and sum to 1 at most."""
        return sample_bev(prev, sources), sample_bev(layers, sources)[:, None]

    def goes_on(self, dt_s: Tensor) -> Tensor:
        """Return which streams keep their memory after these time steps."""
        return (dt_s >= 0) & (dt_s <= (self.max_age_s or torch.finfo(dt_s.dtype).max))

    def _motion(
        self, prev: Tensor, curr_from_prev: Tensor, dt_s: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return which streams go on, and their time steps and sources. The others' are zero."""
        dt_s = dt_s.to(prev.device, torch.float32).reshape(-1, 1, 1, 1)
        goes_on = self.goes_on(dt_s)
        sources = _sources(prev, curr_from_prev, self.bev_extent)
        return goes_on, torch.where(goes_on, dt_s, 0), torch.where(goes_on, sources, 0)

    def _kept(self, warped: Tensor, curr: Tensor, dt_s: Tensor) -> Tensor:
        """Return `1 - g` in full precision: bfloat16 would round a slow decay to none."""
        opening = self.gate(torch.cat([warped.to(curr.dtype), curr], 1))
        kept = torch.sigmoid(-opening.to(warped.dtype))
        if self.half_life_s is None:
            return kept
        return kept * torch.exp(dt_s * (math.log(0.5) / self.half_life_s))
