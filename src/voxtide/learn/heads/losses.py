"""A head's outputs against voxel labels."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from voxtide.learn.data.examples import IGNORE
from voxtide.learn.losses import occupancy_loss
from voxtide.learn.outputs import Outputs
from voxtide.runtime.voxels import LOWEST, TOP_STEPS

_UNDONE = 0.6
"""Weights make rare classes learn, but multiply their odds. Most of that is kept out of the logits.

What is left suits IoU, which gains from a voxel that is somewhat less likely than not."""


def voxel_losses(
    outputs: Outputs,
    batch: Mapping[str, Tensor],
    class_weights: Tensor | None,
    lovasz: float = 0.0,
    soft_iou: float = 0.0,
) -> dict[str, Tensor]:
    """Return the terms, already weighted, for a batch of examples."""
    target, codes, recent = (
        batch[name].permute(0, 3, 1, 2) for name in ("target", "target_top", "live_map")
    )
    logits = outputs.logits.float()
    if class_weights is not None:
        logits = logits + _UNDONE * class_weights.log()[:, None, None, None]
    seen = (recent == 1) & (target == 0)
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


def _binary(logits: Tensor, truth: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits.float(), truth.to(torch.float32))
