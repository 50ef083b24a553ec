"""A PyTorch network on one stream of frames."""

import hashlib
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path

import torch
from torch import Tensor, nn

from voxtide.core.arrays import Array
from voxtide.core.errors import VoxtideError
from voxtide.learn.checkpoint import load_model
from voxtide.learn.fast import FastNetwork
from voxtide.learn.network import OccupancyNetwork
from voxtide.runtime.description import encode_config, layer_shapes


class Step(nn.Module):
    """Inputs and memory in; the decoded layers and then the next memory out."""

    def __init__(self, network: OccupancyNetwork) -> None:
        super().__init__()
        self.network, self.names = network, list(layer_shapes(network.config))

    def forward(self, inputs: Mapping[str, Tensor], memory: Tensor) -> tuple[Tensor, ...]:
        outputs, memory = self.network(inputs, memory)
        decoded = self.network.decode(outputs, inputs)
        return *(getattr(decoded, name) for name in self.names), memory


class TorchEngine:
    """Runs a safetensors file, or a copy of a network, which keeps its own mode and device."""

    def __init__(self, network: object, device: str | None = None) -> None:
        if isinstance(network, Path):
            network = load_model(network)
        if not isinstance(network, OccupancyNetwork):
            raise VoxtideError(
                f"The model is a {type(network).__name__}. Give a path or an OccupancyNetwork."
            )
        self.config, self.network = network.config, deepcopy(network)
        self._step = Step(self.network).eval()
        try:
            self._step.to(device)
        except (RuntimeError, AssertionError) as error:
            raise VoxtideError(
                f"PyTorch cannot use the device {device} ({error}). Give cpu, or cuda on a "
                "machine that has it."
            ) from error
        self._memory = self.network.initial_state()
        self._fast = (
            FastNetwork(self.network, self._memory.device) if self._memory.is_cuda else None
        )

    def digest(self) -> str:
        digest = hashlib.sha256(encode_config(self.config).encode())
        for tensor in self._step.state_dict().values():
            digest.update(tensor.double().cpu().numpy().tobytes())
        return digest.hexdigest()

    def __call__(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        device = self._memory.device
        batch = {name: torch.tensor(a, device=device)[None] for name, a in inputs.items()}
        if self._fast:
            decoded = self._fast(batch)
            layers = [getattr(decoded, name) for name in self._step.names]
        else:
            with torch.inference_mode():
                *layers, self._memory = self._step(batch, self._memory)
        arrays = [layer[0].contiguous().cpu().numpy() for layer in layers]
        return dict(zip(self._step.names, arrays, strict=True))
