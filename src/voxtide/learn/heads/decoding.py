"""From a head's outputs to free, occupied and unobserved."""

from collections.abc import Mapping

import torch
from torch import Tensor

from voxtide.core.occupancy import State
from voxtide.learn.outputs import Decoded, Outputs
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import voxel_inputs
from voxtide.runtime.voxels import LOWEST, TOP_STEPS

_SURE, _MAPPED = 0.5, 0.6
_KNOWN_ENOUGH = 3.0  # where one label in twenty says anything, the logits have learned


def decode(outputs: Outputs, inputs: Mapping[str, Tensor], config: ModelConfig) -> Decoded:
    """Decide on the device. Obstacles may be completed, but free space needs evidence."""
    free, named = outputs.logits[:, 0].float(), outputs.logits[:, 1:].float()
    best, semantics, weight = (_best_at_once if named.is_cuda else _best_in_turn)(named)
    lead = free - best
    probability = (
        weight / (weight + lead.exp()) * torch.sigmoid(outputs.known.float() + _KNOWN_ENOUGH)
    )
    clear, top = (outputs.evidence > 0) & (lead > 0), outputs.top.float().clamp(0.0, 0.999)
    if names := voxel_inputs(
        config
    ):  # a measured top is better than a learned one, and a return is no air
        measured = [inputs[name].permute(0, 3, 1, 2).float() for name in names]
        codes = torch.maximum(measured[0], measured[-1])
        hit = codes >= LOWEST  # ONNX Runtime's Where is far slower than a product
        top = top + hit.float() * ((codes - (LOWEST - 0.5)) / TOP_STEPS - top)
        clear = clear & ~hit
        if config.live_map:  # it completes the map, and takes no obstacle from it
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
