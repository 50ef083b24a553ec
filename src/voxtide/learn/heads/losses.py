"""A head's outputs against voxel labels."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from voxtide.learn.data.examples import IGNORE
from voxtide.learn.heads import octree
from voxtide.learn.losses import occupancy_loss
from voxtide.learn.outputs import Outputs
from voxtide.runtime.voxels import LOWEST, TOP_STEPS

_UNDONE = 0.6
"""Weights make rare classes learn, but multiply their odds. Most of that is kept out of the logits.

What is left suits IoU, which gains from a voxel that is somewhat less likely than not."""
_RECALL = 2.0  # a cell with a surface counts this many times, on top of its class's weight
_CELLS = 0.5  # the weight of a coarser level's terms
_TARGETS = "target", "target_top", "live_map"


def voxel_losses(
    outputs: Outputs,
    batch: Mapping[str, Tensor],
    class_weights: Tensor | None,
    lovasz: float = 0.0,
    soft_iou: float = 0.0,
) -> dict[str, Tensor]:
    """Return the terms, already weighted, for a batch of examples."""
    if outputs.fine is not None:
        finest = outputs.fine[-1]
        kept = {name: octree.picked(batch[name], finest.cells) for name in _TARGETS}
        terms = voxel_losses(finest.outputs, kept, class_weights, lovasz, soft_iou)
        return terms | _cell_losses(outputs.fine[:-1], batch, class_weights)
    target, codes, recent = (batch[name].permute(0, 3, 1, 2) for name in _TARGETS)
    logits, seen = _shifted(outputs.logits, class_weights), _seen(recent, target)
    topped = codes >= LOWEST
    errors = (outputs.top.float() - (codes.float() - LOWEST + 0.5) / TOP_STEPS).abs()
    return {
        "classes": occupancy_loss(
            logits, target.long(), class_weights, IGNORE, lovasz=lovasz, soft_iou=soft_iou
        ),
        "evidence": _binary(outputs.evidence, seen),
        "known": _binary(outputs.known, target != IGNORE),
        "top": 0.25 * (errors * topped).sum() / topped.sum().clamp(min=1),
    }


def _cell_losses(
    levels: Sequence[octree.Level], batch: Mapping[str, Tensor], class_weights: Tensor | None
) -> dict[str, Tensor]:
    """Teach a cell the rarest class in it, or else free, and whether all of it was seen free."""
    target, count = batch["target"], len(levels) + 1
    if class_weights is None:
        class_weights = torch.ones(levels[0].outputs.logits.shape[1], device=target.device)
    weights = torch.cat([class_weights[:1], _RECALL * class_weights[1:]])
    class_of_rank = functional.pad(class_weights[1:].argsort(stable=True) + 1, (1, 0))
    ranks = class_of_rank.argsort().byte()[(target * (target != IGNORE)).int()]
    rarest = octree.pyramid(ranks, count, octree.largest)
    unseen = octree.pyramid((~_seen(batch["live_map"], target)).byte(), count, octree.largest)
    keep, whole = [], []
    for (cells, outputs, _), rank, is_unseen in zip(levels, rarest, unseen, strict=False):
        labels = class_of_rank[octree.picked(rank, cells).permute(0, 3, 1, 2).long()]
        keep.append(occupancy_loss(_shifted(outputs.logits, weights), labels, weights))
        seen = octree.picked(is_unseen, cells).permute(0, 3, 1, 2) == 0
        whole.append(_binary(outputs.evidence, seen))
    return {"keep": _CELLS * torch.stack(keep).sum(), "whole": _CELLS * torch.stack(whole).sum()}


def _shifted(logits: Tensor, class_weights: Tensor | None) -> Tensor:
    if class_weights is None:
        return logits.float()
    return logits.float() + _UNDONE * class_weights.log()[:, None, None, None]


def _seen(live_map: Tensor, target: Tensor) -> Tensor:
    return (live_map == 1) & (target == 0)


def _binary(logits: Tensor, truth: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits.float(), truth.to(torch.float32))
