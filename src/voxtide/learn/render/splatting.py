"""Pictures of Gaussians."""

from torch import Tensor

from voxtide.learn.render.compositing import Rendered
from voxtide.learn.render.footprints import project
from voxtide.learn.render.gaussians import Gaussians
from voxtide.learn.render.tiles import rasterise


def splat(gaussians: Gaussians, image_from_grid: Tensor, image_size: tuple[int, int]) -> Rendered:
    """Return (B, N, H, W) z-depth and optical depth and (B, N, H, W, C) values, in float32.

    `image_from_grid` is (B, N, 3, 4), from `pinhole.from_cells` or `pinhole.from_pose`, and a camera
    of zeros sees nothing. Gaussians are composited in the order of their centres' depths, and
    every one of their fields gets gradients.
    """
    rig = image_from_grid.shape[:2]
    footprints = project(gaussians, image_from_grid.float(), image_size)
    image = rasterise(footprints, rig.numel(), image_size).unflatten(0, rig)
    return Rendered(image[..., 1], image[..., 0], image[..., 2:])
