"""The flow head: a velocity for each column, and which of its voxels have it."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from voxtide.learn.outputs import Flow
from voxtide.runtime.voxels import MOVING, STANDING, UNKNOWN

_TYPICAL_MPS = 5.0
_SPREAD, _LEAST_SHARE = 3, 1e-3  # cells around a tracked column that may be of its mover
_SOFT_MPS = 0.2  # below this, an error counts as its square
_MOVERS_COUNT = 3.0  # times as much as what stands


class FlowHead(nn.Module):
    """What stands gets a flow of exactly zero, since that is decided apart from the velocity."""

    def __init__(self, c_in: int, num_z: int, is_tracked: bool = False) -> None:
        super().__init__()
        self._parts = [2, num_z] * (1 + is_tracked)
        self.layers = nn.Sequential(
            nn.Conv2d(c_in, c_in, 1), nn.ReLU(inplace=True), nn.Conv2d(c_in, sum(self._parts), 1)
        )

    def forward(self, bev: Tensor, has_past: Tensor, tracked: Tensor | None = None) -> Flow:
        """`tracked` is from `tracked_planes`. Near a tracked mover, other channels correct it."""
        velocity, moving, *corrections = self.layers(bev).split(self._parts, 1)
        velocity, moving = velocity * _TYPICAL_MPS, moving - 3
        if tracked is not None:
            sums = functional.avg_pool2d(tracked, 2 * _SPREAD + 1, 1, _SPREAD)
            near = (sums[:, 2:] > _LEAST_SHARE).to(bev.dtype)
            mean = sums[:, :2] / sums[:, 2:].clamp(min=_LEAST_SHARE) * _TYPICAL_MPS
            velocity = velocity + near * (mean + corrections[0] - velocity)
            moving = moving + near * (corrections[1] - moving) + 2 * tracked[:, 2:]
        return Flow(velocity, moving, has_past)


def tracked_planes(flow_mps: Tensor, stride: int) -> Tensor:
    """Return the mapper's (B, X, Y, 2) flow as (B, 3, X, Y) trunk cells: velocity, and presence."""
    velocity = flow_mps.permute(0, 3, 1, 2).float() / _TYPICAL_MPS
    present = (velocity.abs().sum(1, keepdim=True) > 0).float()
    planes = torch.cat([velocity, present], 1)
    return functional.avg_pool2d(planes, stride) if stride > 1 else planes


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
