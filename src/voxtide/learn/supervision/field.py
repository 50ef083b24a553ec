"""A network's voxels as a field that rays pass through.

A voxel is a box that is filled up to its top, just as `decode` reads it. Between voxel centres a
smooth field could hold a surface that no single voxel does. Places are in cells.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from voxtide.learn.outputs import Decoded, Outputs
from voxtide.learn.render.compositing import Rendered, render_weights

_EDGE = 0.06  # of a voxel: how soft its top is
_THINNEST = 0.1
_SLACK = 2.0  # edges by which a ray may end above the top
_SUREST = 1e-6


class Field(NamedTuple):
    solid: Tensor
    """(B, Z, X, Y) the logit that a voxel is occupied, and so that it stops a ray."""
    top: Tensor

    @classmethod
    def of(cls, outputs: Outputs) -> "Field":
        logits = outputs.logits.float()
        return cls(logits[:, 1:].logsumexp(1) - logits[:, 0], outputs.top.float())

    @classmethod
    def of_decoded(cls, decoded: Decoded) -> "Field":
        """Return what `predict` would store."""
        probability, top = (x.permute(0, 3, 1, 2) for x in (decoded.probability, decoded.top))
        return cls(probability.float().logit(_SUREST), top.float())


class Rays(NamedTuple):
    """Ray (b, r) is at `origins + depth * directions`."""

    origins: Tensor
    """(B, 3, R)"""
    directions: Tensor

    def at(self, depths: Tensor) -> Tensor:
        """Return the (B, 3, R) places at (B, R) depths."""
        return self.origins + self.directions * depths[:, None]

    @property
    def speed(self) -> Tensor:
        """(B, R) cells for each unit of depth."""
        return self.directions.square().sum(1).sqrt()


class Samples(NamedTuple):
    """The first three are (B, R, S)."""

    voxels: Tensor
    depths: Tensor
    thickness: Tensor
    """The optical depth of each step."""
    last: Tensor
    """(B, R) the depth at which sampling ends."""

    @property
    def weights(self) -> Tensor:
        return render_weights(self.thickness, self.thickness.new_ones(()))

    def rendered(self) -> Rendered:
        depth = (self.weights * self.depths).sum(2)
        return Rendered(depth, self.thickness.sum(2), depth[..., None][..., :0])


def looked_up(layer: Tensor, voxels: Tensor) -> Tensor:
    """Return a (B, ...) layer's values at (B, ...) flat indices."""
    return layer.flatten(1).gather(1, voxels.flatten(1)).view(voxels.shape)


def located(field: Field, places: Tensor) -> tuple[Tensor, Tensor]:
    """Return the flat indices of (B, 3, R) places' nearest voxels, and which are inside them."""
    (_, nz, nx, ny), (x, y, z) = field.solid.shape, places.unbind(1)
    inside = (places.amin(1) >= 0) & (x < nx) & (y < ny) & (z < nz)
    return _flat(field, x, y, z), inside


def march(
    field: Field,
    rays: Rays,
    far: Tensor | None = None,
    *,
    fineness: float = 0.5,
    jitter: bool = True,
) -> Samples:
    """Sample the part of each ray that is in the grid and before `far`, in equal steps.

    There are `fineness` steps for each voxel across the grid.
    """
    _, nz, nx, ny = field.solid.shape
    count = max(int(fineness * max(nx, ny)), 8)
    pace = 1 / torch.where(rays.directions.abs() < 1e-9, 1e-9, rays.directions)
    x, y, z = rays.origins.unbind(1)
    lower, upper = -rays.origins * pace, torch.stack([nx - x, ny - y, nz - z], 1) * pace
    first = torch.minimum(lower, upper).amax(1).clamp(0, 1e4)
    last = torch.maximum(lower, upper).amin(1).clamp(max=1e4)
    last = torch.maximum(last if far is None else torch.minimum(last, far), first)
    step = (last - first) / count
    start = first + step * (torch.rand_like(step) if jitter else 0.5)
    depths = start[..., None].addcmul(
        step[..., None], torch.arange(count, device=step.device).float()
    )
    x, y, z = (
        rays.origins[:, axis, :, None].addcmul(rays.directions[:, axis, :, None], depths)
        for axis in range(3)
    )
    voxels = _flat(field, x, y, z)
    filled = torch.sigmoid((looked_up(field.top.clamp(min=_THINNEST), voxels) - z.frac()) / _EDGE)
    density = looked_up(functional.softplus(field.solid), voxels) * filled
    return Samples(voxels, depths, density * (step * rays.speed)[..., None], last)


def depth_of(field: Field, rays: Rays) -> Tensor:
    """Return the (B, R) rendered depth. What passes through everything ends at the grid's edge."""
    samples = march(field, rays, fineness=2, jitter=False)
    seen = samples.rendered()
    return seen.depth + seen.transmittance * samples.last


def passing_cost(field: Field, rays: Rays, depths: Tensor, margins: Tensor) -> Tensor:
    """Return the (B, R) cost of what is in rays' way, up to `margins` before their `depths`.

    It is the optical depth while that is small. Its log beyond keeps one wrong ray from weighing
    much, and lets a thin thing stay though more rays pass it than end on it.
    """
    samples = march(field, rays, depths - margins)
    ends, inside = located(field, rays.at(depths))
    is_before = samples.voxels != torch.where(inside, ends, -1)[..., None]
    return (samples.thickness * is_before).sum(2).log1p()


def stopping_cost(field: Field, places: Tensor) -> tuple[Tensor, Tensor]:
    """Return minus the log of the chance that each of (B, 3, R) places' voxels stops a ray, and
    the same of its being filled that high. Both are 0 outside the grid."""
    voxels, inside = located(field, places)
    above = (places[:, 2].frac() - looked_up(field.top, voxels)) / _EDGE - _SLACK
    stop, height = functional.softplus(-looked_up(field.solid, voxels)), functional.softplus(above)
    return stop * inside, height * inside


def mean_over(values: Tensor, counted: Tensor) -> Tensor:
    """Return the weighted mean, or 0 if nothing counts."""
    return (values * counted).sum() / counted.float().sum().clamp(min=1)


def _flat(field: Field, x: Tensor, y: Tensor, z: Tensor) -> Tensor:
    _, nz, nx, ny = field.solid.shape
    x, y, z = x.clamp(0, nx - 1).int(), y.clamp(0, ny - 1).int(), z.clamp(0, nz - 1).int()
    return ((z * nx + x) * ny + y).long()
