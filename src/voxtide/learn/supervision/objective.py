"""What training by rendering minimises."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from voxtide.core.grid import GridSpec
from voxtide.learn.cameras import depth_loss
from voxtide.learn.data.dataset import Batch
from voxtide.learn.data.examples import IGNORE
from voxtide.learn.losses import class_weights
from voxtide.learn.outputs import Outputs
from voxtide.learn.render.photometric import entropy_loss, sparsity_loss
from voxtide.learn.supervision.config import SupervisionConfig
from voxtide.learn.supervision.depths import encoder_losses, ray_losses, splatted_losses
from voxtide.learn.supervision.field import Field, located, mean_over
from voxtide.learn.supervision.lidar import lidar_losses, lidar_rays
from voxtide.learn.supervision.matching import FARTHEST_M, is_blank, pairs_of, warping_loss
from voxtide.learn.supervision.views import Rig, View, in_sight, splatted_view, volume_view
from voxtide.learn.supervision.window import Neighbour, neighbours

Terms = dict[str, Tensor]
_FIELD, _SPARSITY, _ENTROPY, _CLASSES = 0.5, 0.05, 0.1, 0.3
_BEYOND_M = 1000.0
_TAUGHT = 1.5  # voxels behind a surface


def joined_outputs(frames: Sequence[Outputs]) -> Outputs:
    """Return what rendering reads of several batches' outputs, as one batch."""
    logits, evidence, known, top = map(torch.cat, zip(*(each[:4] for each in frames), strict=True))
    depths = [each.depth for each in frames if each.depth is not None]
    shapes = [each.gaussians for each in frames if each.gaussians is not None]
    depth = _with_most_cameras(depths) if depths else None
    return Outputs(
        logits, evidence, known, top, depth, gaussians=torch.cat(shapes) if shapes else None
    )


def _with_most_cameras(depths: Sequence[Tensor]) -> Tensor:
    most = max(depth.shape[1] for depth in depths)
    return torch.cat([functional.pad(d, (*[0] * 7, most - d.shape[1]), value=1) for d in depths])


@dataclass(frozen=True)
class Rendering:
    """Every target but voxel labels."""

    weights: SupervisionConfig
    grid: GridSpec
    image_size: tuple[int, int]

    def losses(self, outputs: Outputs, window: Batch, frames: int) -> Terms:
        """Return the terms, already weighted, for a step's `frames` batches joined into one."""
        weights, field, others = self.weights, Field.of(outputs), neighbours(window, frames)
        terms: Terms = {}
        if "image_from_cell" in window:
            terms, limits_m = self._from_cameras(field, outputs, window, others)
        if weights.rays:
            of_rays, seen, taught = lidar_losses(field, window, others, self.grid)
            terms |= _scaled(of_rays, weights.rays, "rays")
            if weights.masks:
                terms["rays_classes"] = weights.masks * self._of_returns(field, outputs, window)
        else:
            rig = Rig(window["image_from_cell"], self.image_size)
            seen, taught = in_sight(rig, limits_m, self.grid).unbind(1)
        if weights.voxels:  # whose labels say more about these
            return terms
        return terms | {
            name: functional.binary_cross_entropy_with_logits(logits.float(), truth.float())
            for name, logits, truth in (
                ("evidence", outputs.evidence, seen),
                ("known", outputs.known, taught),
            )
        }

    def _from_cameras(
        self, field: Field, outputs: Outputs, window: Batch, others: Sequence[Neighbour]
    ) -> tuple[Terms, Tensor]:
        """Return the terms, and the depths to which blocks see free space and have a target."""
        weights, rig = self.weights, Rig(window["image_from_cell"], self.image_size)
        masks = window.get("pixel_classes")
        terms: Terms = {}
        view = self._view(field, outputs, rig, None if masks is None else _named(masks))
        known_m = torch.zeros_like(view.depth_m)
        if weights.images:
            of_images, known_m = self._from_images(field, outputs, window, others, view)
            terms |= _scaled(of_images, weights.images, "images")
        if weights.depth:
            measured_m = window["depth_m"].float().nan_to_num()
            of_depth = self._towards(field, rig, view, measured_m)
            if outputs.depth is not None and not weights.voxels:
                of_depth["encoder"] = depth_loss(outputs.depth, measured_m)
            terms |= _scaled(of_depth, weights.depth, "depth")
            known_m = torch.where(measured_m > 0, measured_m, known_m)
        if masks is not None and view.class_cost is not None:
            counted = _class_shares(masks, outputs) * view.opacity.detach()
            sky = mean_over(view.optical_depth.log1p() * (masks == 0), masks != IGNORE)
            terms["masks"] = weights.masks * _CLASSES * (mean_over(view.class_cost, counted) + sky)
        size_m = self.grid.voxel_size_m
        free_m = (torch.minimum(known_m, view.surface_m) - size_m) * (known_m < _BEYOND_M)
        return terms, torch.stack([free_m, (known_m + _TAUGHT * size_m) * (known_m > 0)], 1)

    def _from_images(
        self, field: Field, outputs: Outputs, window: Batch, others: Sequence[Neighbour], view: View
    ) -> tuple[Terms, Tensor]:
        """The encoder learns depth from the pictures far sooner than the field, and teaches it."""
        assert outputs.depth is not None
        rig, depth = Rig(window["image_from_cell"], self.image_size), outputs.depth.float()
        pairs, rays = pairs_of(window, others, self.grid), rig.rays()
        is_sky = is_blank(pairs).view(rig.shape) & (rays.directions[:, 2] > 0).view(rig.shape)
        terms = encoder_losses(pairs, depth.flatten(0, 1), is_sky.flatten(0, 1), self.grid)
        guess_m = depth[:, :, 0].detach().exp().clamp(max=FARTHEST_M)
        taught_m = torch.where(is_sky, _BEYOND_M, guess_m) * (rays.speed > 0).view(rig.shape)
        rendered_m = view.depth_m + (1 - view.opacity) * guess_m
        terms["field"] = _FIELD * warping_loss(pairs, rendered_m.clamp(min=0.1).log().flatten(0, 1))
        terms["sparsity"] = _SPARSITY * sparsity_loss(field.solid.sigmoid())
        return terms | self._towards(field, rig, view, taught_m), taught_m

    def _view(self, field: Field, outputs: Outputs, rig: Rig, classes: Tensor | None) -> View:
        if self.weights.renderer == "splatting":
            return splatted_view(field, outputs, rig, classes, self.grid)
        return volume_view(field, outputs, rig, classes)

    def _towards(self, field: Field, rig: Rig, view: View, depth_m: Tensor) -> Terms:
        if self.weights.renderer == "volume":
            return ray_losses(field, rig, depth_m)
        # Many faint Gaussians would hide as much as one that `decode` calls occupied.
        entropy = _ENTROPY * entropy_loss(field.solid.sigmoid())
        return splatted_losses(field, rig, view, depth_m) | {"entropy": entropy}

    def _of_returns(self, field: Field, outputs: Outputs, window: Batch) -> Tensor:
        rays, classes = lidar_rays(window["rays_xyz_m"], self.grid), window["ray_classes"]
        voxels, inside = located(field, rays.origins + rays.directions)
        named = outputs.logits[:, 1:].flatten(2)
        logits = named.gather(2, voxels[:, None].expand(-1, named.shape[1], -1)).float()
        costs = -logits.log_softmax(1).gather(1, _named(classes)[:, None])[:, 0]
        return _CLASSES * mean_over(costs, _class_shares(classes, outputs) * inside)


def _scaled(terms: Terms, weight: float, kind: str) -> Terms:
    return {f"{kind}_{name}": weight * term for name, term in terms.items()}


def _named(classes: Tensor) -> Tensor:
    """Return indices into the named logits. The sky and the ignored get the first."""
    return ((classes.long() - 1) * (classes != IGNORE)).clamp(min=0)


def _class_shares(classes: Tensor, outputs: Outputs) -> Tensor:
    """Return each target's weight, by how rare its class is in this batch."""
    index, has_class = _named(classes), ((classes > 0) & (classes != IGNORE)).float()
    counts = has_class.new_zeros(outputs.logits.shape[1] - 1)
    counts = counts.scatter_add(0, index.flatten(), has_class.flatten())
    weights = class_weights(counts)
    return (weights / weights.min())[index] * has_class
