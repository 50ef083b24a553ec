"""What training on labels minimises."""

from collections.abc import Mapping

from torch import Tensor

from voxtide.learn.flow import flow_losses
from voxtide.learn.heads.losses import voxel_losses
from voxtide.learn.outputs import Outputs


def losses(
    outputs: Outputs,
    batch: Mapping[str, Tensor],
    class_weights: Tensor | None,
    lovasz: float = 0.0,
    soft_iou: float = 0.0,
) -> dict[str, Tensor]:
    """Return the terms, already weighted, for a batch of examples."""
    terms = voxel_losses(outputs, batch, class_weights, lovasz, soft_iou)
    if outputs.depth is not None and "depth_m" in batch:
        from voxtide.learn.cameras import depth_loss

        terms["depth"] = depth_loss(outputs.depth, batch["depth_m"])
    if outputs.flow is not None:
        terms |= flow_losses(outputs.flow, batch)
    if outputs.futures is not None:
        from voxtide.learn.futures import futures_losses

        terms |= futures_losses(outputs.futures, batch)
    return terms
