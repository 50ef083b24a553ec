"""The futures head. Movers are carried as points, so their reach costs nothing."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from voxtide.learn.futures.paths import CARRIED, CONTEXT, STRIDE, Paths, Sources
from voxtide.learn.futures.points import binned, picked, rows_of, splat
from voxtide.learn.outputs import Outputs
from voxtide.learn.trunk import conv_block
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import model_grid

_COLUMNS_A_SOURCE, _FEWEST_SOURCES = 20, 256
_WIDTH = 16
_FAINT = 0.05  # a column that is less likely to hold a mover carries nothing
_USUAL_M = 1.0, 2.8  # a mover's bottom and top, above the grid's floor


class Futures(NamedTuple):
    """K is at least 1, and N columns are carried."""

    source: Tensor
    """(B, X, Y) the logit that a column holds a mover now."""
    columns: Tensor
    """(B, N) the flat indices of the likeliest."""
    shifts_m: Tensor
    """(B, 2, K, H, N) how far they go."""
    modes: Tensor
    """(B, K, H, X, Y) the probability of a mover where they land."""
    mode_logits: Tensor
    """(B, K)"""
    marginal: Tensor
    """(B, H, X, Y) logits."""
    spans: Tensor
    """(B, H, 2, X', Y') in layers, on the coarse map."""
    has_past: Tensor


class FuturesHead(nn.Module):
    """Splats the present movers for each mode, and refines the marginal from their mixture."""

    cells: Tensor
    usual: Tensor

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        nx, ny, self._layers = model_grid(config).shape
        self._shape, self._size_m, self._has_modes = (nx, ny), config.voxel_size_m, config.modes > 0
        self._sources = min(max(nx * ny // _COLUMNS_A_SOURCE, _FEWEST_SOURCES), nx * ny)
        cells = torch.cartesian_prod(torch.arange(nx), torch.arange(ny)).float()
        self.register_buffer("cells", cells, persistent=False)
        usual = torch.tensor(_USUAL_M)[:, None, None] / config.voxel_size_m
        self.register_buffer("usual", usual, persistent=False)
        width, horizons = config.widths[0], len(config.horizons_s)
        self.narrow, self.source = conv_block(width, _WIDTH, 1), nn.Conv2d(_WIDTH, 1, 1)
        self.context = nn.Sequential(
            nn.ZeroPad2d((0, -ny % STRIDE, 0, -nx % STRIDE)) if nx % STRIDE else nn.Identity(),
            nn.Conv2d(_WIDTH, _WIDTH, STRIDE, STRIDE, bias=False),
            nn.BatchNorm2d(_WIDTH),
            nn.ReLU(inplace=True),
            conv_block(_WIDTH, _WIDTH),
        )
        self.seen = nn.Conv2d(_WIDTH, CONTEXT, 1)
        self.paths = Paths(config, (nx, ny))
        last = nn.Conv2d(_WIDTH, CARRIED * horizons, 3, padding=1)
        self.refine = nn.Sequential(conv_block(_WIDTH + horizons, _WIDTH), last)
        self.gains = nn.Parameter(
            torch.tensor([1.0, 2.5, -1.0]).repeat(horizons, 1).T[..., None, None].contiguous()
        )
        """Of the mixture's logarithm, of the mixture, and of 1, in the marginal's logit."""
        with torch.no_grad():
            last.weight *= 0.1

    def forward(self, bev: Tensor, outputs: Outputs, inputs: Mapping[str, Tensor]) -> Futures:
        assert outputs.flow is not None
        velocity, has_past = outputs.flow.velocity.detach().float(), outputs.flow.has_past
        narrow = self.narrow(bev)
        source, context = 3 * self.source(narrow).float() - 4, self.context(narrow)
        weight = (source.detach()[:, 0].sigmoid() - _FAINT).relu()
        weight = weight * (has_past.float() / (1 - _FAINT))[:, None, None]
        columns = source.detach().flatten(1).topk(self._sources, sorted=False).indices
        weights, cells = weight.flatten(1).gather(1, columns), self.cells[columns]
        motion = torch.stack([weight, weight * velocity[:, 0], weight * velocity[:, 1]], 1)
        sources = Sources(cells, picked(rows_of(bev), columns), motion)
        shifts_m, votes, carried = self.paths(sources, self.seen(context), inputs)
        mode_logits = (votes * weights[:, None]).sum(2) / (weights.sum(1, keepdim=True) + 1)

        # The marginal's loss must not blur the modes, so it reaches neither them nor their shares.
        x, y = (cells.transpose(1, 2)[:, :, None, None] + shifts_m.detach() / self._size_m).unbind(
            1
        )
        shares = mode_logits.detach().softmax(1)
        modes = splat(x.flatten(1, 2), y.flatten(1, 2), weights[:, None], self._shape)
        modes = modes.clamp(0, 1).reshape(*x.shape[:3], *self._shape)
        landed = self._landed(x, y, shares[..., None] * weights[:, None], carried, context)
        mixture = (modes * shares[..., None, None, None]).sum(1)
        marginal, spans = self._refined(mixture, landed, context)
        return Futures(
            source[:, 0], columns, shifts_m, modes, mode_logits, marginal, spans, has_past
        )

    def decode(self, futures: Futures) -> dict[str, Tensor]:
        """Return the layers `future`, `future_span` and, if there are modes, `mode_probability`."""
        first, after = futures.spans.round().unbind(2)
        first = first.clamp(0, self._layers - 1)
        spans = torch.stack([first, torch.maximum(after.clamp(max=self._layers), first + 1)], 4)
        layers = {"future": futures.marginal.sigmoid()[:, None]}
        layers["future_span"] = enlarged(spans.byte(), self._shape)
        if self._has_modes:
            layers["future"] = torch.cat([layers["future"], futures.modes], 1)
            layers["mode_probability"] = futures.mode_logits.softmax(1)
        return layers

    def _landed(
        self, x: Tensor, y: Tensor, weights: Tensor, carried: Tensor, like: Tensor
    ) -> Tensor:
        """Return on the coarse map the (B, H, C, X', Y') sums of weights, and of their loads."""
        horizons = x.shape[2]
        x, y = ((place.transpose(1, 2).flatten(2) + 0.5) / STRIDE - 0.5 for place in (x, y))
        values = torch.cat([weights[:, None], weights[:, None] * carried[:, :, None]], 1).flatten(2)
        values = values[:, None].expand(-1, horizons, -1, -1)
        return binned(x, y, values, (like.shape[2], like.shape[3]))

    def _refined(self, mixture: Tensor, landed: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        """Return the marginal's logits and the spans. Only here can unseen movers come in."""
        mass = (landed[:, :, 0].detach() / STRIDE**2).to(context.dtype)
        changes = self.refine(torch.cat([context, 4 * mass], 1)).float().unflatten(1, (-1, CARRIED))
        near = functional.avg_pool2d(landed.flatten(1, 2), 3, 1, 1).reshape(landed.shape)
        landed = landed + 0.2 * near
        changes = 2 * (changes + landed[:, :, 1:] / (landed[:, :, :1].detach() + 0.02))
        coarse = functional.interpolate(changes[:, :, 2], self._shape, mode="bilinear")
        mixture = (functional.avg_pool2d(mixture, 3, 1, 1) + mixture) / 2
        of_log, of_mixture, bias = self.gains.unbind(0)
        marginal = of_log * (mixture + 0.01).log() + of_mixture * mixture + (bias + coarse)
        return marginal, self.usual + changes[:, :, :2]


def enlarged(coarse: Tensor, shape: tuple[int, int]) -> Tensor:
    """Return (B, H, X', Y', C) values of the coarse map for each of the grid's columns."""
    for axis, cells in ((3, shape[1]), (2, shape[0])):  # the long rows last, which copy faster
        coarse = coarse.index_select(axis, torch.arange(cells, device=coarse.device) // STRIDE)
    return coarse
