"""Intersection over union: the score, and two losses that optimise it.

The losses take (B, K, N) probabilities and one-hot truth, both zero where a voxel is ignored,
and average over the classes that the truth holds.
"""

import math

import torch
from torch import Tensor

from voxtide.core.errors import VoxtideError

EXACT_VOXELS = 1 << 16
"""The Lovasz term sorts up to this many voxels. Beyond, it is off by at most 1 / `BINS`."""
BINS = 1024
_LANES = 64


def check_shapes(logits: Tensor, target: Tensor) -> None:
    """Refuse a target that does not lie as the logits do."""
    if logits.shape[:1] + logits.shape[2:] != target.shape:
        raise VoxtideError(
            f"Logits {tuple(logits.shape)} do not fit a target {tuple(target.shape)}. "
            "Give (B, K, Z, X, Y) and (B, Z, X, Y)."
        )


def occupancy_iou(
    logits: Tensor, target: Tensor, free_class: int = 0, ignore_index: int = 255
) -> tuple[float, Tensor]:
    """Return the IoU of occupied space, and (K,) that of each class, free included, from 0 to 1.

    Ignored voxels count in neither. What is absent from both sides scores NaN.
    """
    check_shapes(logits, target)
    classes, labels = logits.shape[1], target.long()
    counted = labels != ignore_index
    truth, guess = labels[counted], logits.max(1).indices[counted]
    if not 0 <= free_class < classes or ((truth < 0) | (truth >= classes)).any():
        raise VoxtideError(
            f"The logits have {classes} classes, so the free class and every target must be "
            f"from 0 to {classes - 1}. Mark voxels to ignore with {ignore_index}."
        )
    pairs = torch.bincount(truth * classes + guess, minlength=classes**2).view(classes, classes)
    agreed = pairs.diagonal()
    unions = pairs.sum(0) + pairs.sum(1) - agreed
    binary = (len(truth) - unions[free_class]) / (len(truth) - agreed[free_class])
    return float(binary), agreed / unions


def soft_iou_loss(probability: Tensor, truth: Tensor) -> Tensor:
    """Return one less the IoU, with probabilities in place of decisions."""
    sizes, shared = truth.sum((0, 2)), (probability * truth).sum((0, 2))
    unions = probability.sum((0, 2)) + sizes - shared
    return _mean_where(1 - shared / unions.clamp(min=1), sizes > 0)


def lovasz_loss(probability: Tensor, truth: Tensor) -> Tensor:
    """Return the Lovasz-softmax loss (Berman et al., 2018).

    Voxels are got wrong one by one, the largest error first, and each error is weighted by the
    IoU that its voxel then costs.
    """
    errors = torch.where(truth, 1 - probability, probability)
    weigh = _sorted_costs if truth[:, 0].numel() <= EXACT_VOXELS else _binned_costs
    costs = weigh(errors.detach(), truth)
    return _mean_where((errors * costs).sum((0, 2)), truth.any(2).any(0))


def _sorted_costs(errors: Tensor, truth: Tensor) -> Tensor:
    errors, truth = errors.transpose(0, 1), truth.transpose(0, 1)
    order = errors.flatten(1).argsort(dim=1, descending=True)
    own = truth.flatten(1).gather(1, order).long()
    costs = _costs(own, 1 - own, errors.dtype)
    return torch.empty_like(costs).scatter_(1, order, costs).view(errors.shape).transpose(0, 1)


def _binned_costs(errors: Tensor, truth: Tensor) -> Tensor:
    """Order by a histogram. Each bin has two slots: the class's own voxels, then the others."""
    batch, classes, voxels = errors.shape
    bins = (errors * BINS).to(torch.int16).clamp_(0, BINS - 1)
    slots = (2 * (BINS - 1 - bins) + ~truth).long()
    # Most voxels share a slot. Neighbours count in separate lanes, or a GPU's threads would queue.
    lanes = math.gcd(voxels, _LANES)
    rows = slots.reshape(batch, classes, -1, lanes).transpose(0, 1).flatten(1, 2)
    counts = torch.zeros(classes, 2 * BINS, lanes, dtype=torch.int32, device=errors.device)
    totals = counts.scatter_add_(1, rows, counts.new_ones(()).expand(rows.shape)).sum(2)
    others = totals * (torch.arange(2 * BINS, device=errors.device) % 2)
    return _costs(totals - others, others, errors.dtype).expand(batch, -1, -1).gather(2, slots)


def _costs(own: Tensor, others: Tensor, dtype: torch.dtype) -> Tensor:
    """Return the IoU lost for each voxel of (K, groups) counts, where a group is of one kind.

    A class's own voxel takes one from the intersection, and any other adds one to the union.
    """
    sizes = own.sum(1, keepdim=True)
    shared, unions = sizes - own.cumsum(1), sizes + others.cumsum(1)
    before, after = (count.clamp(min=1).to(dtype) for count in (unions - others, unions))
    return torch.where(own > 0, 1, shared / before) / after


def _mean_where(values: Tensor, present: Tensor) -> Tensor:
    return (values * present).sum() / present.sum().clamp(min=1)
