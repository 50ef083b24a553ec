"""Losses over voxels, and weights for rare classes. Nothing here waits for the device."""

from typing import Literal

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from voxtide.core.errors import VoxtideError
from voxtide.learn.overlap import check_shapes, lovasz_loss, soft_iou_loss

_POWERS = {"sqrt": -0.5, "inverse": -1.0}


def class_weights(counts: Tensor | ArrayLike, kind: Literal["sqrt", "inverse"] = "sqrt") -> Tensor:
    """Return `1 / sqrt(f)` or `1 / f` for each class's frequency, scaled to a mean of 1.

    A class that was never seen weighs as much as the rarest one that was.
    """
    if kind not in _POWERS:
        raise VoxtideError(f"There is no class weighting {kind!r}. Choose 'sqrt' or 'inverse'.")
    voxels = torch.as_tensor(counts).float()
    seen = voxels > 0
    weights = torch.where(seen, voxels ** _POWERS[kind], 0)
    weights = torch.where(seen, weights, torch.where(seen.any(), weights.max(), 1))
    return weights / weights.mean()


def occupancy_loss(
    logits: Tensor,
    target: Tensor,
    class_weights: Tensor | None = None,
    ignore_index: int = 255,
    *,
    lovasz: float = 0.0,
    soft_iou: float = 0.0,
) -> Tensor:
    """Return the weighted mean cross-entropy, plus `lovasz` and `soft_iou` times those terms.

    `logits` is (B, K, Z, X, Y) and `target` (B, Z, X, Y), of any integer type. Ignored voxels
    give no gradient, and if all are ignored the loss is 0.
    """
    check_shapes(logits, target)
    batch, classes = logits.shape[:2]
    labels = target.reshape(batch, 1, -1).long()
    counted = labels != ignore_index
    labels = labels * counted
    dtype = torch.promote_types(logits.dtype, torch.float32)
    log_p = logits.reshape(batch, classes, -1).log_softmax(1, dtype=dtype)
    weights = counted.to(dtype)
    if class_weights is not None:
        table = torch.as_tensor(class_weights, dtype=dtype, device=logits.device)
        if table.shape != (classes,):
            raise VoxtideError(f"Give {classes} class weights, one a class, not {table.numel()}.")
        weights = weights * table[labels]
    # A gather and a sum, as CUDA's own reduction in `nll_loss` uses few of the device's cores.
    total = weights.sum()
    loss = -(log_p.gather(1, labels) * weights).sum() / torch.where(total > 0, total, 1)
    if not (lovasz or soft_iou):
        return loss
    truth = (labels == torch.arange(classes, device=labels.device)[:, None]) & counted
    probability = log_p.exp() * counted
    if lovasz:
        loss = loss + lovasz * lovasz_loss(probability, truth)
    if soft_iou:
        loss = loss + soft_iou * soft_iou_loss(probability, truth)
    return loss
