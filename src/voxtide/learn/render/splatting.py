"""Pictures of Gaussians."""

import torch
from torch import Tensor

from voxtide.core.errors import VoxtideError
from voxtide.learn.render import tiles
from voxtide.learn.render.compositing import Rendered
from voxtide.learn.render.footprints import project
from voxtide.learn.render.gaussians import Gaussians
from voxtide.learn.render.marching import plain_only


# The number of footprints depends on the scene, and a compiled graph's shapes are fixed.
@torch.compiler.disable  # type: ignore[untyped-decorator]
def splat(gaussians: Gaussians, image_from_grid: Tensor, image_size: tuple[int, int]) -> Rendered:
    """Return (B, N, H, W) z-depth and optical depth and (B, N, H, W, C) values, in float32.

    `image_from_grid` is (B, N, 3, 4), from `pinhole.from_cells` or `pinhole.from_pose`. A camera
    of zeros sees nothing. Gaussians are composited in the order of their centres' depths until
    a pixel's transmittance is under `DARK`, and every one of their fields gets gradients.
    """
    rig = image_from_grid.shape[:2]
    if image_from_grid.shape[2:] != (3, 4) or rig[0] != len(gaussians.means_m):
        raise VoxtideError(
            f"image_from_grid has shape {tuple(image_from_grid.shape)}. "
            f"Give ({len(gaussians.means_m)}, cameras, 3, 4): a rig for each scene."
        )
    rasterise = tiles.rasterise
    if image_from_grid.is_cpu and not plain_only():
        from voxtide.learn.render import tiles_cpu  # Numba, which a GPU does without

        rasterise = tiles_cpu.rasterise
    footprints = project(gaussians, image_from_grid.float(), image_size)
    images = rasterise(footprints, rig.numel(), image_size)
    return Rendered(*(torch.unflatten(image, 0, rig) for image in images))
