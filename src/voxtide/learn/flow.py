"""The flow head: a velocity for each column, and which of its voxels have it."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from voxtide.learn.outputs import Flow
from voxtide.runtime.voxels import MOVING, STANDING, UNKNOWN

_TYPICAL_MPS = 5.0
_SOFT_MPS = 0.2  # below this, an error counts as its square
_MOVERS_COUNT = 3.0  # times as much as what stands


class FlowHead(nn.Module):
    """What stands gets a flow of exactly zero, since that is decided apart from the velocity."""

    def __init__(self, c_in: int, num_z: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(c_in, c_in, 1), nn.ReLU(inplace=True), nn.Conv2d(c_in, 2 + num_z, 1)
        )

    def forward(self, bev: Tensor, has_past: Tensor) -> Flow:
        channels = self.layers(bev)
        return Flow(channels[:, :2] * _TYPICAL_MPS, channels[:, 2:] - 3, has_past)


def decode_flow(flow: Flow) -> dict[str, Tensor]:
    """Return the layers `velocity` and `moves`."""
    moves = ((flow.moving > 0).float() + STANDING) * flow.has_past.float()[:, None, None, None]
    layers = {"velocity": flow.velocity.float(), "moves": moves.byte()}
    return {name: layer.permute(0, 2, 3, 1) for name, layer in layers.items()}


def flow_losses(flow: Flow, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Return the terms. Voxels whose flow is unknown give none, nor do streams' first frames."""
    moves = batch["moves"].permute(0, 3, 1, 2) * flow.has_past[:, None, None, None]
    velocity, logits = flow.velocity.float(), flow.moving.float()
    if (stride := moves.shape[1] // logits.shape[1]) > 1:
        velocity = functional.interpolate(velocity, scale_factor=stride)
        logits = functional.interpolate(logits[:, None], scale_factor=stride)[:, 0]
    moving = (moves == MOVING).float()
    weights = (moves != UNKNOWN) + (_MOVERS_COUNT - 1) * moving
    wrong = functional.binary_cross_entropy_with_logits(logits, moving, reduction="none")
    misses = velocity - batch["flow_mps"].permute(0, 3, 1, 2).float()
    errors_mps = (misses.square().sum(1) + _SOFT_MPS**2).sqrt() - _SOFT_MPS
    columns = moving.amax(1)
    return {
        "moves": 2 * (wrong * weights).sum() / weights.sum().clamp(min=1),
        "velocity": 0.15 * (errors_mps * columns).sum() / torch.clamp(columns.sum(), min=1),
    }
