"""Cameras' depths as targets, be they measured or the picture encoder's own."""

import math

import torch
from torch import Tensor, nn

from voxtide.core.grid import GridSpec
from voxtide.learn.supervision.field import Field, located, mean_over, passing_cost, stopping_cost
from voxtide.learn.supervision.matching import (
    FARTHEST_M,
    Pairs,
    deepest,
    likely_depths,
    warping_loss,
)
from voxtide.learn.supervision.views import Rig, View

_MARGIN = 0.5  # voxels before a surface, in which a ray says nothing
_FAINT = 1e-3
_LEANING = 0.4, 4.0  # without bounds, chance matches would draw far things ever nearer
_MATCHING, _SKY, _HEIGHT = 4.0, 0.1, 0.33
_LEAST_SPREAD = 0.02


def ray_losses(field: Field, rig: Rig, depth_m: Tensor) -> dict[str, Tensor]:
    """Return the terms for (B, N, h, w) depths, which are 0 where unknown.

    Rays go anywhere in their blocks, or a rig would only ever teach the same rings of road.
    """
    across, down = torch.rand(2, *depth_m.shape, device=depth_m.device) - 0.5
    known = depth_m > 0
    nearness = known / depth_m.clamp(min=_FAINT)  # which is linear over a plane
    nearness = nearness + across * _slope(nearness, 3) + down * _slope(nearness, 2)
    rays, ends_m = rig.rays(across, down), 1 / nearness.clamp(min=_FAINT).flatten(1)
    ends, known = rays.at(ends_m), known.flatten(1)
    passing = passing_cost(field, rays, ends_m, _MARGIN / rays.speed.clamp(min=_FAINT))
    stopping, height = stopping_cost(field, ends)
    return {
        "passing": 0.5 * mean_over(passing, known),
        "stopping": 0.5 * mean_over(stopping + _HEIGHT * height, known),
    }


def splatted_losses(field: Field, rig: Rig, view: View, depth_m: Tensor) -> dict[str, Tensor]:
    """The same for a splatted view. Fog around a surface has the right mean depth too, so the
    surface's own voxel is asked to be solid."""
    known, ends = depth_m > 0, rig.rays().at(depth_m.flatten(1))
    inside = located(field, ends)[1].view(rig.shape) & known
    mean_m = (view.depth_m + _FAINT) / (view.opacity + _FAINT)
    errors = (mean_m.log() - depth_m.clamp(min=_FAINT).log()).abs()
    return {
        "passing": 0.5 * mean_over(view.optical_depth.log1p(), known & ~inside),
        "splatted": mean_over(errors - 0.25 * (view.opacity + _FAINT).log(), inside),
        "stopping": 0.05 * mean_over(stopping_cost(field, ends)[0], known.flatten(1)),
    }


def encoder_losses(
    pairs: Pairs, depth: Tensor, is_sky: Tensor, grid: GridSpec
) -> dict[str, Tensor]:
    """Return the terms that teach the encoder's (M, 2, h, w) depth from pictures alone."""
    log_depth, spread = depth.unbind(1)
    trials, chances = likely_depths(pairs, log_depth.detach(), grid)
    misses = log_depth.detach()[:, None] - trials
    error = (chances * misses).sum(1).abs() + _LEAST_SPREAD
    # The slope of the relative error, so an obstacle that is put too far off counts the most.
    # Even chances give none.
    votes = (chances - 1 / chances.shape[1]).clamp(min=0)
    pull = (votes * misses.sign() * misses.exp().clamp(*_LEANING)).sum(1)
    matching = pull * (log_depth - log_depth.detach()) + pull.abs() * error
    matching = matching + (log_depth - deepest(pairs, grid)[:, 0]).clamp(min=0)
    in_the_sky = _SKY * (log_depth - math.log(FARTHEST_M)).abs()
    surprise = error / spread + (spread / _LEAST_SPREAD).log()  # Laplace's
    present = (pairs.image_from_cell != 0).flatten(1).any(1)[:, None, None].expand_as(spread)
    each = _MATCHING * torch.where(is_sky, in_the_sky, matching) + 0.04 * surprise
    return {"matching": mean_over(each, present), "warping": 2 * warping_loss(pairs, log_depth)}


def keep_depth_from_the_field(lifter: nn.Module) -> None:
    """Stop gradients that would reach the encoder's depth through its lifting.

    Where pictures say little about a depth, the field would bend it to suit itself, and then be
    taught the phantoms that result.
    """
    lifter.register_forward_pre_hook(_with_detached_depth)


def _with_detached_depth(_: nn.Module, arguments: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    features, depth, *rest = arguments
    return features, depth.detach(), *rest


def _slope(values: Tensor, axis: int) -> Tensor:
    """Return the gentler of the steps to both sides, or 0 if they disagree, as at an edge."""
    steps = values.diff(dim=axis).movedim(axis, -1)
    before = torch.cat([steps[..., 1:2], steps], -1)
    after = torch.cat([steps, steps[..., -2:-1]], -1)
    gentler = torch.minimum(before, after).clamp(min=0) + torch.maximum(before, after).clamp(max=0)
    return gentler.movedim(-1, axis).clamp(-values / 2, values / 2)
