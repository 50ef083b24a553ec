"""The sums along a ray that both renderers make. Samples lie on the last axis, nearest first."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional


class Rendered(NamedTuple):
    """What each ray or pixel meets. Nothing is divided by the opacity."""

    depth: Tensor
    """The weighted sum of depths, which is 0 where nothing is met."""
    optical_depth: Tensor
    """Minus the log of the transmittance."""
    values: Tensor
    """(..., C) the weighted sum of values. C is 0 if none were given."""

    @property
    def transmittance(self) -> Tensor:
        """The share of light that passes through everything."""
        return torch.exp(-self.optical_depth)

    @property
    def opacity(self) -> Tensor:
        """The sum of the weights."""
        return -torch.expm1(-self.optical_depth)


def transmittance(thickness: Tensor) -> Tensor:
    """Return the light that reaches each sample, given each one's density times its step."""
    return torch.exp(-functional.pad(thickness, (1, 0))[..., :-1].cumsum(-1))


def render_weights(density: Tensor, steps: Tensor) -> Tensor:
    """Return the (rays, samples) chance that a ray ends at each sample."""
    thickness = density * steps
    return transmittance(thickness) * -torch.expm1(-thickness)


def render_depth(density: Tensor, depths: Tensor, steps: Tensor) -> Tensor:
    """Return the (rays,) weighted sum of depths. Each argument is (rays, samples)."""
    return (render_weights(density, steps) * depths).sum(-1)


def render_values(density: Tensor, values: Tensor, steps: Tensor) -> Tensor:
    """Return the (rays, C) weighted sum of (rays, samples, C) values, such as class or colour."""
    return (render_weights(density, steps)[..., None] * values).sum(-2)
