"""One step of training: a few frames forward, and the weights' change."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from voxtide.learn.data.dataset import Batch
from voxtide.learn.network import OccupancyNetwork
from voxtide.learn.objective import losses
from voxtide.learn.outputs import Outputs
from voxtide.learn.supervision.config import SupervisionConfig
from voxtide.learn.supervision.depths import keep_depth_from_the_field
from voxtide.learn.supervision.objective import Rendering, Terms, joined_outputs
from voxtide.learn.supervision.window import joined
from voxtide.learn.training.config import OptimisationConfig, TrainConfig
from voxtide.learn.training.muon import Muon, is_matrix

_LAST_RATE = 0.01  # of the highest
_LABELS = SupervisionConfig()


def autocast(config: OptimisationConfig, device: torch.device) -> torch.autocast:
    """Return the context that a network runs in."""
    return torch.autocast(device.type, torch.bfloat16, enabled=_is_half(config, device))


def _is_half(config: OptimisationConfig, device: torch.device) -> bool:
    is_fast = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return config.precision == "bf16" or (config.precision == "auto" and is_fast)


class Unrolled(nn.Module):
    """Several frames and their losses in one call, which is what data parallelism wraps."""

    def __init__(
        self,
        network: OccupancyNetwork,
        config: OptimisationConfig,
        class_weights: Tensor | None,
        supervision: SupervisionConfig = _LABELS,
        arrays: Sequence[str] = (),
    ) -> None:
        super().__init__()
        self.network, self._config = network, config
        self._voxels, self._arrays = supervision.voxels, arrays
        self._render: Callable[[Outputs, Batch, int], Terms] | None = None
        if supervision.images and not supervision.voxels and network.cameras is not None:
            keep_depth_from_the_field(network.cameras.lifter)
        if supervision.renders:
            self._render = Rendering(supervision, network.grid, network.config.image_size).losses
            if config.compile and supervision.renderer == "volume":  # splatting's shapes vary
                self._render = torch.compile(self._render, dynamic=False)
        self.class_weights: Tensor | None
        self.register_buffer("class_weights", class_weights, persistent=False)
        self._run, self._losses = network.__call__, losses
        if config.compile:
            self._run, self._losses = (
                torch.compile(network.__call__, dynamic=False),
                torch.compile(losses, dynamic=False),
            )

    def forward(self, frames: Sequence[Batch], state: Tensor) -> tuple[dict[str, Tensor], Tensor]:
        """Return the mean of each loss term, and the state after the last frame."""
        config, terms, results = self._config, [], []
        state = state.detach().requires_grad_(config.compile)  # so that one graph serves all frames
        for batch in frames:
            with autocast(config, state.device):
                outputs, state = self._run(batch, state)
            state = state.float().contiguous()
            weights = self.class_weights, config.lovasz, config.soft_iou
            terms.append(self._losses(outputs, batch, *weights) if self._voxels else {})
            results.append(outputs)
        means = {name: torch.stack([each[name] for each in terms]).mean() for name in terms[0]}
        if self._voxels != 1:
            means = {name: self._voxels * mean for name, mean in means.items()}
        if self._render is not None:
            means |= self._render(
                joined_outputs(results), joined(frames, self._arrays), len(frames)
            )
        return means, state.detach()


def make_optimiser(network: nn.Module, config: TrainConfig) -> Muon:
    """Return the optimiser. Norms and biases do not decay, and each group has its rate's share."""
    groups: dict[tuple[float, float, bool], list[nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        is_pretrained = config.pretrained and ".backbone." in f".{name}"
        share = config.optimisation.backbone_rate if is_pretrained else 1.0
        decay = config.optimisation.weight_decay * (parameter.ndim > 1)
        is_orthogonal = config.optimisation.optimiser == "muon" and is_matrix(parameter)
        groups.setdefault((share, decay, is_orthogonal), []).append(parameter)
    device = next(network.parameters()).device
    optimiser = Muon(
        [
            {"params": held, "share": share, "weight_decay": decay, "orthogonal": is_orthogonal}
            for (share, decay, is_orthogonal), held in groups.items()
        ],
        fused=device.type == "cuda",
    )
    optimiser.half = _is_half(config.optimisation, device)
    return optimiser


def learning_rate(config: OptimisationConfig, step: int, progress: float) -> float:
    """Return the rate of a step, from 0, when `progress` of the run is done."""
    warm = min(1.0, (step + 1) / (config.warmup_steps + 1))
    cosine = (1 + math.cos(math.pi * min(progress, 1.0))) / 2
    return config.learning_rate * warm * (_LAST_RATE + (1 - _LAST_RATE) * cosine)
