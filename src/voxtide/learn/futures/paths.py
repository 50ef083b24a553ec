"""Where each of a mover's columns goes: along its flow, plus a correction in its own frame."""

from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor, nn

from voxtide.learn.futures.points import sampled
from voxtide.runtime.config import ModelConfig

STRIDE, CONTEXT = 4, 8
"""The coarse map's columns along a cell, and the channels of it that a mover looks at."""
CARRIED = 3
"""What a source takes along: its bottom, its top, and how sure its path is."""
_BODY_M = [(0, 0), (0, -0.8), (0, 0.8), *((along, 0) for along in (-2.4, -1.2, 1.2, 2.4))]
_AROUND_M = [(0, -5), (0, 5), *product((1, 5, 9, 13, 18), (-8.5, 0, 8.5))]  # both kerbs, and ahead
_HIDDEN = 96
_TYPICAL_M, _TYPICAL_MPS, _CREEP_MPS = 10.0, 5.0, 0.3
_SHORTEST_S = 0.01
_PLANS_DROPPED = 0.3
_APART = 0.3  # how far the modes start from one another


class Sources(NamedTuple):
    """The N columns that are likeliest to hold a mover."""

    cells: Tensor
    """(B, N, 2) in cells."""
    features: Tensor
    """(B, N, C)"""
    motion: Tensor
    """(B, 3, X, Y) every column's weight, and its velocity times that."""


class Paths(nn.Module):
    """A small network on each source, which sees all in the frame of that source's own motion.

    So what it learns of one heading holds for all, and a mode's left is every mover's own left.
    """

    horizons_s: Tensor
    body_m: Tensor
    around_m: Tensor

    def __init__(self, config: ModelConfig, shape: tuple[int, int]) -> None:
        super().__init__()
        horizons_s, self._modes = torch.tensor(config.horizons_s).float(), max(config.modes, 1)
        self._size_m, self._plans = config.voxel_size_m, config.plan
        self._middle = (shape[0] - 1) / 2
        self.register_buffer("horizons_s", horizons_s, persistent=False)
        self.register_buffer("body_m", torch.tensor(_BODY_M).float(), persistent=False)
        self.register_buffer("around_m", torch.tensor(_AROUND_M).float(), persistent=False)
        width, horizons = config.widths[0], len(horizons_s)
        seen = 3 * len(_BODY_M) + CONTEXT * len(_AROUND_M) + 6 + 4 * horizons * config.plan
        self.nudge, last = (
            nn.Linear(width, 2),
            nn.Linear(_HIDDEN, self._modes * (2 * horizons + 1) + CARRIED),
        )
        self.layers = nn.Sequential(
            nn.Linear(width + seen, _HIDDEN),
            nn.ReLU(inplace=True),
            nn.Linear(_HIDDEN, _HIDDEN),
            nn.ReLU(inplace=True),
            last,
        )
        # One mode starts faster and to the left, and the others evenly round from there.
        angles = (torch.arange(self._modes) / self._modes + 1 / 6) * 2 * torch.pi
        leanings = (
            torch.stack([angles.cos(), angles.sin()])[:, :, None] * horizons_s / horizons_s[-1]
        )
        with torch.no_grad():
            for values in (self.nudge.weight, self.nudge.bias, last.bias):
                values.zero_()
            last.weight *= 0.1
            last.bias[: leanings.numel()] = leanings.flatten() * _APART * (self._modes > 1)

    def forward(
        self, sources: Sources, context: Tensor, inputs: Mapping[str, Tensor]
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return (B, 2, K, H, N) shifts in metres, (B, K, N) votes and (B, CARRIED, N)."""
        x, y = sources.cells[..., :1], sources.cells[..., 1:]
        nudge_mps = self.nudge(sources.features).float()
        frame = _Frame(_velocity(sampled(sources.motion, x, y)) + nudge_mps)
        body = sampled(sources.motion, *frame.places(x, y, self.body_m / self._size_m))
        velocity = _velocity(body)  # its neighbours' too, so that a body holds together
        frame = _Frame(velocity + nudge_mps)
        around = frame.places(x, y, self.around_m / self._size_m)
        own = frame.inward(body[..., 1:] - body[..., :1] * velocity[:, :, None])
        parts = [
            sources.features,
            body[..., 0],
            *own,
            sampled(context, *((place + 0.5) / STRIDE - 0.5 for place in around)).flatten(2),
            *frame.inward((sources.cells[:, :, None] - self._middle) * (self._size_m / _TYPICAL_M)),
            frame.speed_mps / _TYPICAL_MPS,
            *self._of_ego(frame, inputs),
        ]
        outputs = self.layers(torch.cat(parts, 2)).float().transpose(1, 2)
        count = self._modes * len(self.horizons_s)
        along, across, votes, carried = outputs.split([count, count, self._modes, CARRIED], 1)
        return self._shifts_m(frame, along, across), votes, carried

    def _shifts_m(self, frame: "_Frame", along: Tensor, across: Tensor) -> Tensor:
        cos, sin, speed_mps = (
            each.transpose(1, 2) for each in (frame.cos, frame.sin, frame.speed_mps)
        )
        scale_mps = 1 + 0.3 * speed_mps
        along_mps, across_mps = speed_mps + along * scale_mps, across * scale_mps
        mean_mps = [cos * along_mps - sin * across_mps, sin * along_mps + cos * across_mps]
        by_mode = torch.unflatten(torch.stack(mean_mps, 1), 2, (self._modes, -1))
        return by_mode * self.horizons_s[:, None]

    def _of_ego(self, frame: "_Frame", inputs: Mapping[str, Tensor]) -> list[Tensor]:
        """Return the ego's velocity, and how its plan departs from that."""
        step_s = inputs["dt_s"].float().clamp(min=_SHORTEST_S)[:, None, None, None]
        ego_mps = -inputs["curr_from_prev"][:, None, None, :2, 3].float() / step_s
        ego_mps = ego_mps.clamp(-40, 40)
        parts, alike = [*frame.inward(ego_mps / _TYPICAL_MPS)], [_length(ego_mps) / _TYPICAL_MPS]
        if self._plans:
            plan_m = inputs["plan_xy_m"].float()[:, None]
            given = ~(plan_m[..., 0].isnan() | plan_m[..., 1].isnan())
            if self.training:
                given = given & (torch.rand_like(step_s[..., 0]) > _PLANS_DROPPED)
            mean_mps = torch.where(given[..., None], plan_m / self.horizons_s[:, None], ego_mps)
            parts += frame.inward(mean_mps - ego_mps)
            alike += [_length(mean_mps) - _length(ego_mps), given.float()]
        return [*parts, torch.cat(alike, 2).expand(-1, frame.cos.shape[1], -1)]


class _Frame:
    """Each source's own axes, which shrink below a creeping speed, where a heading is noise."""

    def __init__(self, velocity: Tensor) -> None:
        self.speed_mps = (velocity.square().sum(2, keepdim=True) + _CREEP_MPS**2).sqrt()
        self.cos, self.sin = (velocity / self.speed_mps).chunk(2, 2)

    def places(self, x: Tensor, y: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
        """Return the (B, N, M) places that are (M, 2) along and across from each source."""
        along, across = offsets[:, 0], offsets[:, 1]
        return x + self.cos * along - self.sin * across, y + self.sin * along + self.cos * across

    def inward(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """Return the (B, N, M) parts along and across of (B, N or 1, M, 2) vectors."""
        x, y = vectors[..., 0], vectors[..., 1]
        return self.cos * x + self.sin * y, self.cos * y - self.sin * x


def _velocity(motion: Tensor) -> Tensor:
    """Return the (B, N, 2) weighted mean of (B, N, M, 3) samples of `Sources.motion`."""
    sums = motion.sum(2)
    return sums[..., 1:] / sums[..., :1].clamp(min=1e-3)


def _length(vectors: Tensor) -> Tensor:
    return vectors.square().sum(-1).sqrt()
