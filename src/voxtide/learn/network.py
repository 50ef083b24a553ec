"""The temporal occupancy network: encoders, a trunk, a gated memory and a head."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from voxtide.core.errors import VoxtideError
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import State
from voxtide.learn.fusion import TemporalOccupancyFusion
from voxtide.learn.head import OccupancyHead
from voxtide.learn.lidar import LidarEncoder, planes
from voxtide.learn.trunk import Trunk
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.voxels import LOWEST, TOP_STEPS

_EXTRAS = 3  # evidence, known and top
_SURE, _MAPPED = 0.5, 0.6


class Outputs(NamedTuple):
    logits: Tensor
    """(B, K, Z, X, Y). Class 0 is free, and k is `class_names[k - 1]`."""
    evidence: Tensor
    """(B, Z, X, Y) the logit that the sensors have lately seen a voxel free."""
    known: Tensor
    """(B, Z, X, Y) the logit that labels say anything there, so that `logits` mean something."""
    top: Tensor
    """(B, Z, X, Y) the highest surface, from 0 to 1 within its voxel."""
    depth: Tensor | None
    """What the camera encoder's depth loss takes."""


class Decoded(NamedTuple):
    """Each is (B, X, Y, Z)."""

    state: Tensor
    semantics: Tensor
    probability: Tensor
    top: Tensor
    argmax: Tensor
    """The plain argmax of the logits, which never says unobserved."""


class OccupancyNetwork(nn.Module):
    """One frame and one state in, one frame and one state out.

    `trunk` may be any module that takes and gives (B, `config.widths[0]`, X, Y).
    """

    def __init__(self, config: ModelConfig, trunk: nn.Module | None = None) -> None:
        super().__init__()
        self.config, width = config, config.widths[0]
        self.grid = GridSpec.around_ego(
            config.voxel_size_m, 0, config.half_width_m, config.height_m
        )
        self.voxel_inputs = ("sweep",) * config.lidar + ("live_map",) * config.live_map
        if not (self.voxel_inputs or config.cameras):
            raise VoxtideError("The model has no input. Turn on lidar, cameras or both.")
        (nx, ny, nz), (x0, y0, _), (x1, y1, _) = (
            self.grid.shape,
            self.grid.lower_m,
            self.grid.upper_m,
        )
        self.lidar = LidarEncoder(len(self.voxel_inputs), nz, width) if self.voxel_inputs else None
        self.cameras = None
        if config.cameras:
            from voxtide.learn.cameras import CameraEncoder

            self.cameras = CameraEncoder(config, self.grid.shape, width)
        x_m, y_m = torch.linspace(x0, x1, nx)[:, None], torch.linspace(y0, y1, ny)
        self.range: Tensor
        self.register_buffer("range", (torch.hypot(x_m, y_m) / 40)[None, None], persistent=False)
        self.place = nn.Conv2d(1, width, 1, bias=False)  # beams thin out with range
        self.stem = nn.Sequential(nn.BatchNorm2d(width), nn.ReLU(inplace=True))
        self.trunk = trunk or Trunk(config.widths)
        self.fusion = None
        if config.memory:
            ages = {"half_life_s": config.half_life_s, "max_age_s": config.max_age_s}
            self.fusion = TemporalOccupancyFusion(width, (x0, x1, y0, y1), **ages)
        self.head = OccupancyHead(width, 1 + len(config.class_names) + _EXTRAS, nz)

    def initial_state(self, batch: int = 1) -> Tensor:
        """Return the (B, C + 1, X, Y) state before any frame: features, and then their age."""
        shape = batch, self.config.widths[0] + 1, *self.grid.shape[:2]
        return torch.zeros(shape, device=self.range.device)

    def forward(self, inputs: Mapping[str, Tensor], state: Tensor) -> tuple[Outputs, Tensor]:
        """Take a batch of what `runtime.inputs` makes. A stream starts anew where its `dt_s` is
        not from 0 to `max_age_s`."""
        grids, depth = [planes(inputs[name]) for name in self.voxel_inputs], None
        bev = self.place(self.range)
        if self.lidar is not None:
            bev = bev + self.lidar(grids)
        if self.cameras is not None:
            lifted, depth = self.cameras(inputs["images"], inputs["image_from_cell"])
            bev = bev + lifted
        bev = self.trunk(self.stem(bev))
        if self.fusion is not None:
            motion = inputs["curr_from_prev"], inputs["dt_s"]
            bev, age_s = self.fusion.step(bev, state[:, :-1], state[:, -1:], *motion)
            state = torch.cat([bev, age_s], 1)
        free, named, evidence, known, top = self.head(bev).split(
            [1, len(self.config.class_names), 1, 1, 1], 1
        )
        if self.lidar is not None:
            free = free + self.lidar.shortcut(grids, 0)[:, None]
            evidence = evidence + self.lidar.shortcut(grids, 1)[:, None]
        logits = torch.cat([free.to(named.dtype), named], 1)
        return Outputs(logits, evidence[:, 0], known[:, 0], top[:, 0] + 0.5, depth), state

    def decode(self, outputs: Outputs, inputs: Mapping[str, Tensor]) -> Decoded:
        """Decide on the device. Obstacles may be completed, but free space needs evidence."""
        free, named = outputs.logits[:, 0].float(), outputs.logits[:, 1:].float()
        best, semantics, weight = (_best_at_once if named.is_cuda else _best_in_turn)(named)
        lead = free - best
        probability = weight / (weight + lead.exp()) * torch.sigmoid(outputs.known.float())
        clear, top = (outputs.evidence > 0) & (lead > 0), outputs.top.float().clamp(0.0, 0.999)
        if self.voxel_inputs:  # a measured top is better than a learned one, and a return is no air
            measured = [inputs[name].permute(0, 3, 1, 2).float() for name in self.voxel_inputs]
            codes = torch.maximum(measured[0], measured[-1])
            hit = codes >= LOWEST  # ONNX Runtime's Where is far slower than a product
            top = top + hit.float() * ((codes - (LOWEST - 0.5)) / TOP_STEPS - top)
            clear = clear & ~hit
            if self.config.live_map:  # it completes the map, and takes no obstacle from it
                probability = torch.maximum(probability, hit.float() * _MAPPED)
        occupied = probability > _SURE
        clear = clear & ~occupied
        state = occupied.float() * State.OCCUPIED.value + clear.float() * State.FREE.value
        argmax = (semantics + 1) * (lead < 0).float()
        layers = state.byte(), semantics.byte(), probability, top, argmax.byte()
        return Decoded(*(layer.permute(0, 2, 3, 1) for layer in layers))


def _best_at_once(named: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the largest of (B, K, ...) logits, its index, and the softmax's sum relative to it."""
    best, index = named.max(1)
    return best, index.float(), (named - best[:, None]).exp().sum(1)


def _best_in_turn(named: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The same for a CPU, where ONNX Runtime's ArgMax is far slower than this."""
    best, *others = logits = named.unbind(1)
    semantics = torch.zeros_like(best)
    for index, logit in enumerate(others, 1):
        semantics = torch.maximum(semantics, (logit > best).float() * index)
        best = torch.maximum(best, logit)
    first, *rest = ((logit - best).exp() for logit in logits)
    return best, semantics, sum(rest, first)
