"""From a head's outputs to free, occupied and unobserved."""

from collections.abc import Mapping

import torch
from torch import Tensor

from voxtide.core.occupancy import State
from voxtide.learn.heads import octree
from voxtide.learn.outputs import Decoded, Outputs
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import voxel_inputs
from voxtide.runtime.voxels import LOWEST, TOP_STEPS

_SURE, _MAPPED = 0.5, 0.6
_HIGHEST = 0.999  # cells are half-open
_KNOWN_ENOUGH = 1.0  # where one label in four says anything, the logits are believed


def decode(outputs: Outputs, inputs: Mapping[str, Tensor], config: ModelConfig) -> Decoded:
    """Decide on the device. Obstacles may be completed, but free space needs evidence."""
    if outputs.fine is None:
        return _voxels(outputs, inputs, config)
    *coarser, finest = outputs.fine
    decided = [*map(_cells, coarser), _voxels(finest.outputs, finest.measured, config)]
    lists, (nz, nx, ny) = [level.cells for level in outputs.fine], outputs.evidence.shape[1:]
    layers = (
        [part.half() if part.is_floating_point() else part for part in layer]  # half the memory
        for layer in zip(*(level[:5] for level in decided), strict=True)
    )
    return Decoded(*(octree.painted(layer, lists, (nx, ny, nz)) for layer in layers))


def _cells(level: octree.Level) -> Decoded:
    """Return what each voxel of a cell is unless it is refined. An obstacle fills all of it."""
    logits = level.outputs.logits.float()
    best, semantics, weight = _best(logits[:, 1:])
    probability = weight / (weight + (logits[:, 0] - best).exp())
    for codes in level.measured.values():
        hit = codes.permute(0, 3, 1, 2).float() >= LOWEST
        probability = torch.maximum(probability, hit.float() * _MAPPED)
    top, is_named = torch.full_like(probability, _HIGHEST), probability > _SURE
    return _decided(probability, level.outputs.evidence > 0, semantics, is_named, top)


def _voxels(outputs: Outputs, inputs: Mapping[str, Tensor], config: ModelConfig) -> Decoded:
    free, named = outputs.logits[:, 0].float(), outputs.logits[:, 1:].float()
    best, semantics, weight = _best(named)
    lead = free - best
    probability = (
        weight / (weight + lead.exp()) * torch.sigmoid(outputs.known.float() + _KNOWN_ENOUGH)
    )
    clear, top = (outputs.evidence > 0) & (lead > 0), outputs.top.float().clamp(0.0, _HIGHEST)
    if names := voxel_inputs(config):  # a measured top is the better one, and a return is no air
        measured = [inputs[name].permute(0, 3, 1, 2).float() for name in names]
        codes = torch.maximum(measured[0], measured[-1])
        hit = codes >= LOWEST  # ONNX Runtime's Where is far slower than a product
        top = top + hit.float() * ((codes - (LOWEST - 0.5)) / TOP_STEPS - top)
        clear = clear & ~hit
        if config.live_map:  # it completes the map, and takes no obstacle from it
            probability = torch.maximum(probability, hit.float() * _MAPPED)
    return _decided(probability, clear, semantics, lead < 0, top)


def _decided(
    probability: Tensor, clear: Tensor, semantics: Tensor, is_named: Tensor, top: Tensor
) -> Decoded:
    occupied = probability > _SURE
    clear = clear & ~occupied
    state = occupied.float() * State.OCCUPIED.value + clear.float() * State.FREE.value
    argmax = (semantics + 1) * is_named.float()
    layers = state.byte(), semantics.byte(), probability, top, argmax.byte()
    return Decoded(*(layer.permute(0, 2, 3, 1) for layer in layers))


def _best(named: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the largest of (B, K, ...) logits, its index, and the softmax's sum relative to it."""
    return (_best_at_once if named.is_cuda else _best_in_turn)(named)


def _best_at_once(named: Tensor) -> tuple[Tensor, Tensor, Tensor]:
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
