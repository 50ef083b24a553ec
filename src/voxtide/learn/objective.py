"""What training minimises."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from voxtide.learn.data.examples import IGNORE
from voxtide.learn.losses import occupancy_loss
from voxtide.learn.network import Outputs
from voxtide.runtime.voxels import LOWEST, TOP_STEPS


def losses(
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
    seen = (recent == 1) & (target == 0)
    topped = codes >= LOWEST
    errors = (outputs.top.float() - (codes.float() - LOWEST + 0.5) / TOP_STEPS).abs()
    terms = {
        "classes": occupancy_loss(
            logits, target.long(), class_weights, IGNORE, lovasz=lovasz, soft_iou=soft_iou
        ),
        "evidence": _binary(outputs.evidence, seen),
        "known": _binary(outputs.known, target != IGNORE),
        "top": 0.25 * (errors * topped).sum() / topped.sum().clamp(min=1),
    }
    if outputs.depth is not None and "depth_m" in batch:
        from voxtide.learn.cameras import depth_loss

        terms["depth"] = depth_loss(outputs.depth, batch["depth_m"])
    return terms


def _binary(logits: Tensor, truth: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits.float(), truth.to(torch.float32))
