"""A density field of what stands still, refined by rendering it into the pictures."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from voxtide.core.arrays import F32, F64, Bool
from voxtide.core.grid import GridSpec
from voxtide.core.poses import invert, transform
from voxtide.learn.fit.depth import Depth
from voxtide.learn.fit.views import View
from voxtide.learn.lifting import pixel_rays
from voxtide.learn.render import photometric
from voxtide.learn.render.volume import render_volume

_SOLID, _EMPTY = 1.0, -4.0  # logits of opacity
_RATE, _FAINTEST_SLOPE = 0.3, 1e-7
_SPARSITY, _EMPTINESS = 0.01, 0.05
_STRIDE = 4  # pixels along each side of a block that has one ray
_IN_FRONT_SHARE = 0.9
_DARK = 0.01
_NEAREST_M, _FARTHEST_M = 0.1, 200.0


class Target(NamedTuple):
    """A picture that the field must explain, by warping the sources into it."""

    depth: Depth
    sources: Sequence[View]
    still: Bool
    """(H, W) pixels that a field of one instant can explain at another."""


class Field:
    """Opacities on a grid. Only the voxels at or beside the first `surfaces` can change."""

    def __init__(self, grid: GridSpec, world_from_grid: F64, surfaces: Bool) -> None:
        self.grid, self.world_from_grid = grid, world_from_grid
        surfaces = np.ascontiguousarray(surfaces.transpose(2, 0, 1))
        self._shape, cells = surfaces.shape, np.flatnonzero(ndimage.binary_dilation(surfaces))
        self._cells = torch.from_numpy(cells)
        start = np.where(surfaces.ravel()[cells], _SOLID, _EMPTY)
        self._logits = torch.tensor(start, dtype=torch.float32, requires_grad=True)

    def opacity(self) -> F32:
        """Return the (X, Y, Z) share of light that each voxel stops."""
        return self._dense(self._logits.detach().sigmoid())[0].permute(1, 2, 0).numpy()

    def density(self) -> Tensor:
        """Return (1, Z, X, Y) per metre."""
        return self._dense(functional.softplus(self._logits) / self.grid.voxel_size_m)

    def refine(self, targets: Sequence[Target], steps: int) -> None:
        """Descend on one target a step, each in its turn."""
        if not (len(targets) and len(self._cells)):
            return
        optimiser = torch.optim.Adam([self._logits], _RATE, eps=_FAINTEST_SLOPE)
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # so that sums, and with them the stored bytes, always repeat
        try:
            for index in np.resize(np.random.default_rng(0).permutation(len(targets)), steps):
                with torch.enable_grad():
                    optimiser.zero_grad()
                    torch.autograd.backward(self.loss(targets[int(index)]))
                optimiser.step()
        finally:
            torch.set_num_threads(threads)

    def loss(self, target: Target) -> Tensor:
        """Return the photometric, emptiness and sparsity losses of one picture, together."""
        view, density = target.depth.view, self.density()
        height, width = (side // _STRIDE * _STRIDE for side in view.grey.shape)
        origins, rays = pixel_rays(self._camera(view), (height, width), _STRIDE)
        blocks = rays.shape[2:]
        origins, rays = origins.flatten(1)[:, None], rays.flatten(2).transpose(1, 2)
        met = render_volume(density, self.grid, origins, rays, stop_below=_DARK)
        surface_m = (met.depth / met.opacity.clamp(min=1e-3)).clamp(min=_NEAREST_M)
        inverse = met.opacity / surface_m + met.transmittance * self._beyond(target.depth, blocks)
        inverse = inverse.view(1, 1, *blocks).clamp(min=1 / _FARTHEST_M)
        inverse = functional.interpolate(inverse, (height, width), mode="bilinear")[0]
        short_m = _IN_FRONT_SHARE * surface_m.detach()[:, ::_STRIDE] - self.grid.voxel_size_m
        in_front = render_volume(density, self.grid, origins, rays[:, ::_STRIDE], far=short_m)
        return (
            self._photometric(target, 1 / inverse)
            + _EMPTINESS * in_front.opacity.mean()
            + _SPARSITY * photometric.sparsity_loss(self._logits.sigmoid())
        )

    def _photometric(self, target: Target, depth_m: Tensor) -> Tensor:
        view, (_, height, width) = target.depth.view, depth_m.shape
        own, *others = (_picture(each, height, width) for each in (view, *target.sources))
        cameras = torch.stack([self._camera(source) for source in target.sources], 1)
        warped, valid = photometric.warp(
            torch.stack(others)[None], depth_m, self._camera(view), cameras, (height, width)
        )
        least, teaches = photometric.least_error(photometric.photometric_error(own, warped), valid)
        return (least * (teaches & torch.from_numpy(target.still[:height, :width]))).mean()

    def _beyond(self, depth: Depth, blocks: Sequence[int]) -> Tensor:
        """Return the inverse depth that each ray was matched at, if that is outside the field."""
        rows, columns = np.indices(blocks).reshape(2, -1) * _STRIDE + _STRIDE // 2
        inverse = np.fmax(depth.inverse[rows, columns], 1 / _FARTHEST_M)
        grid_from_camera = invert(self.world_from_grid) @ depth.view.world_from_camera
        points_m = transform(grid_from_camera, depth.view.points(rows, columns, inverse))
        return torch.from_numpy(inverse * ~self.grid.locate(points_m)[1])

    def _camera(self, view: View) -> Tensor:
        camera_from_grid = invert(view.world_from_camera) @ self.world_from_grid
        return torch.tensor(view.intrinsics @ camera_from_grid[:3], dtype=torch.float32)[None]

    def _dense(self, values: Tensor) -> Tensor:
        flat = torch.zeros(math.prod(self._shape)).index_put_((self._cells,), values)
        return flat.view(1, *self._shape)


def _picture(view: View, height: int, width: int) -> Tensor:
    """Return (1, height, width) from 0 to 1, cut or padded at the bottom and the right."""
    grey = torch.from_numpy(np.nan_to_num(view.grey) / 255)[None]
    return functional.pad(grey, (0, width - grey.shape[2], 0, height - grey.shape[1]))
