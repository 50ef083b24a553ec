"""Streaming inference at a GPU's speed."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from itertools import pairwise
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from voxtide.learn.network import OccupancyNetwork
from voxtide.learn.outputs import Decoded

_WARM_UPS = 3
T = TypeVar("T")


def fold_batch_norms(network: nn.Module) -> None:
    """Merge into each convolution the batch norm that follows it in a `Sequential`, in place."""
    for chain in [module for module in network.modules() if type(module) is nn.Sequential]:
        for index, (first, second) in enumerate(pairwise(list(chain))):
            if (
                type(first) is nn.Conv2d
                and type(second) is nn.BatchNorm2d
                and second.track_running_stats
            ):
                chain[index], chain[index + 1] = fuse_conv_bn_eval(first, second), nn.Identity()


def as_graph(function: Callable[[], T]) -> Callable[[], T]:
    """Return `function` as a CUDA graph. Each call overwrites the last one's result."""
    stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(_WARM_UPS):  # kernels are chosen and compiled outside the recording
            function()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = function()

    def replay() -> T:
        graph.replay()
        return result

    return replay


class FastNetwork:
    """A frozen copy of a network that carries its own state from frame to frame.

    Parameters
    ----------
    network
        An `OccupancyNetwork`, or any module with its `initial_state`, `forward` and `decode`.
    device
        On CUDA, the layers run in half precision. Geometry and the memory stay in float32.
    graph
        On CUDA, replay one recorded graph, which is recorded anew if an input changes shape.
    compiled
        Fuse kernels with `torch.compile`, which makes the first frame take up to a minute.
    """

    def __init__(
        self,
        network: OccupancyNetwork,
        device: str | torch.device = "cuda",
        *,
        graph: bool = True,
        compiled: bool = False,
    ) -> None:
        self.device, self.network = torch.device(device), deepcopy(network).eval()
        self._on_cuda = self.device.type == "cuda"
        self._graph, self._compiled = graph and self._on_cuda, compiled
        fold_batch_norms(self.network)
        self.network.to(self.device).requires_grad_(False)
        for module in self.network.modules():
            if isinstance(module, nn.Conv2d):
                module.weight.data = module.weight.to(memory_format=torch.channels_last)
            if self._on_cuda and isinstance(module, nn.Conv2d | nn.Linear):
                module.half()
        self._inputs: dict[str, Tensor] = {}
        self._state = torch.empty(0)
        self._steps: dict[bool, Callable[[], tuple[Tensor, ...]]] = {}

    def __call__(self, inputs: Mapping[str, Tensor]) -> Decoded:
        """Take the next frame's batch of inputs, from any device. The result stays on this one."""
        return Decoded(*self._run(inputs, decode=True))

    def argmax(self, inputs: Mapping[str, Tensor]) -> Tensor:
        """Take the next frame, and return only `Decoded.argmax`, which never says unobserved."""
        return self._run(inputs, decode=False)[0]

    def precision(self) -> torch.autocast:
        """Return the context in which the layers of `network` run."""
        dtype = torch.float16 if self._on_cuda else torch.bfloat16
        return torch.autocast(self.device.type, dtype, enabled=self._on_cuda, cache_enabled=False)

    def _run(self, inputs: Mapping[str, Tensor], decode: bool) -> list[Tensor]:
        with torch.no_grad(), torch.cuda.device(self.device if self._on_cuda else -1):
            self._take(inputs)
            if decode not in self._steps:
                self._steps[decode] = self._make_step(decode)
            return [layer.clone() for layer in self._steps[decode]()]

    def _take(self, inputs: Mapping[str, Tensor]) -> None:
        """Copy the inputs to the addresses that a graph reads."""
        if _shapes(inputs) != _shapes(self._inputs):
            self._steps.clear()
            self._inputs = {
                name: torch.empty(value.shape, dtype=value.dtype, device=self.device)
                for name, value in inputs.items()
            }
            batch = len(next(iter(inputs.values())))
            if len(self._state) != batch:
                self._state = self.network.initial_state(batch)
        for name, value in inputs.items():
            self._inputs[name].copy_(value)

    def _make_step(self, decode: bool) -> Callable[[], tuple[Tensor, ...]]:
        forward = torch.compile(_forward, dynamic=False) if self._compiled else _forward
        network, inputs, state, precision = (
            self.network,
            self._inputs,
            self._state,
            self.precision(),
        )

        def step() -> tuple[Tensor, ...]:
            with precision:
                layers, new_state = forward(network, inputs, state, decode)
            state.copy_(new_state)
            return layers

        if not self._graph:
            return step
        before = state.clone()
        replay = as_graph(step)
        state.copy_(before)  # warming up has advanced it
        return replay


def _forward(
    network: OccupancyNetwork, inputs: Mapping[str, Tensor], state: Tensor, decode: bool
) -> tuple[tuple[Tensor, ...], Tensor]:
    outputs, state = network(inputs, state)
    if decode:
        return tuple(part for part in network.decode(outputs, inputs) if part is not None), state
    if outputs.fine is not None:
        return (network.decode(outputs, inputs).argmax,), state
    return (outputs.logits.argmax(1).byte().permute(0, 2, 3, 1),), state


def _shapes(inputs: Mapping[str, Tensor]) -> dict[str, torch.Size]:
    return {name: value.shape for name, value in inputs.items()}
