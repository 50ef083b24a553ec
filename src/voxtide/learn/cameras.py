"""Pictures from any rig as bird's-eye features, lifted by predicted depth or by attention."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from voxtide.core.errors import VoxtideError
from voxtide.core.grid import GridSpec
from voxtide.learn.attention.pillars import PillarAttention
from voxtide.learn.lifting import Lifter, pixel_rays
from voxtide.learn.resnet import ResNet
from voxtide.learn.trunk import conv_block
from voxtide.runtime.cameras import STRIDE
from voxtide.runtime.config import ModelConfig

NECK = 64
_HINTS = 8
_RANGE_M = 0.5, 80.0  # depths beyond are learned as these
_TYPICAL_M, _TYPICAL_FOCAL_PX = 15.0, 350.0
_SPREADS = 0.005, 0.6


class CameraEncoder(nn.Module):
    """A ResNet to stride 16, features and a depth for every 8 x 8 pixels, and their lifting."""

    def __init__(self, config: ModelConfig, shape: tuple[int, int, int], c_out: int) -> None:
        super().__init__()
        if any(pixels < 2 * STRIDE or pixels % STRIDE for pixels in config.image_size):
            raise VoxtideError(
                f"image_size is {config.image_size}. Give multiples of {STRIDE}, from {2 * STRIDE}."
            )
        self.image_size, self.voxel_size_m = config.image_size, config.voxel_size_m
        self.floor_m = GridSpec.around_ego(config.voxel_size_m).lower_m[2]
        self.backbone = ResNet(config.backbone, stages=3)
        _, fine, coarse = self.backbone.widths
        self.coarse = nn.Sequential(conv_block(coarse, 2 * NECK, 1), conv_block(2 * NECK, NECK))
        self.fine = conv_block(fine, NECK, 1)
        self.hints = nn.Conv2d(_HINTS, NECK, 1, bias=False)
        self.merge = nn.Sequential(conv_block(NECK, NECK), conv_block(NECK, NECK))
        kind = PillarAttention if config.lifting == "attention" else Lifter
        self.pixels = nn.Conv2d(NECK, kind.features + 3, 1)
        self.lifter = kind(shape, config.voxel_size_m, config.image_size)
        self.mix = nn.Conv2d(self.lifter.channels, c_out, 1, bias=False)

    def load_pretrained(self, path: Path | str | None = None) -> None:
        """Start the ResNet from ImageNet: a safetensors file, or else a download."""
        self.backbone.load_pretrained(path)

    def forward(self, images: Tensor, image_from_cell: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Take uint8 (B, N, H, W, 3) and (B, N, 3, 4). Return (B, C, X, Y) features; the
        (B, N, 2, h, w) log of each depth in metres and that log's spread; and the pictures'
        (B, N, `NECK`, h, w) features. h and w count blocks of 8 pixels."""
        _, fine, coarse = self.backbone(images.flatten(0, 1))
        hints, by_road, by_size = self._priors(image_from_cell.flatten(0, 1).float())
        coarse = functional.interpolate(self.coarse(coarse), size=fine.shape[2:])
        features = self.merge(self.fine(fine) + coarse + self.hints(hints))
        pixels = self.pixels(features)
        on_road, change, doubt = pixels[:, -3:].float().split(1, 1)
        log_depth = by_size + torch.sigmoid(on_road) * (by_road - by_size) + change / 2
        spread = _SPREADS[0] + _SPREADS[1] * torch.sigmoid(doubt - 1)
        rig = -1, images.shape[1]
        depth = torch.unflatten(torch.cat([log_depth, spread], 1), 0, rig)
        voxels = self.lifter(pixels[:, :-3].unflatten(0, rig), depth, image_from_cell)
        return self.mix(voxels.flatten(1, 2)), depth, features.unflatten(0, rig)

    def _priors(self, image_from_cell: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return hints about each pixel's ray, and two guesses at its log depth that hold for any
        rig: where it meets a flat road, and how far a thing of one size in pixels is."""
        origins, rays = pixel_rays(image_from_cell, self.image_size, STRIDE)
        height_m = (origins[:, 2:] * self.voxel_size_m + self.floor_m).clamp(min=0.1)
        slope = rays[:, 2:] * self.voxel_size_m
        by_road = -(-slope / height_m).clamp(1 / _RANGE_M[1], 1 / _RANGE_M[0]).log()
        step = (rays[..., 1:2, :1] - rays[..., :1, :1]).square().sum(1, keepdim=True).sqrt()
        zoom = STRIDE / _TYPICAL_FOCAL_PX / (step * self.voxel_size_m).clamp(1e-3, 1.0)
        by_size = (zoom * _TYPICAL_M).log()
        length = (rays * self.voxel_size_m).square().sum(1, keepdim=True)
        slope = slope.clamp(-1.0, 1.0)
        hints = by_road - 3, by_road - by_size, 4 * slope, (20 * slope).tanh(), slope.abs()
        more = zoom.log(), height_m.log(), length.clamp(1.0, 4.0).log()
        is_there = (step > 0).float()
        maps = [hint.expand_as(slope) for hint in (*hints, *more)]
        return torch.cat(maps, 1) * is_there, by_road, by_size


def depth_loss(depth: Tensor, depth_m: Tensor) -> Tensor:
    """Return the mean error of log depth, plus a term that fits the spread to that error.

    `depth` is the encoder's, and `depth_m` (B, N, h, w), NaN where unknown.
    """
    log_depth, spread = depth.float().unbind(2)
    known = depth_m > 0
    errors = (log_depth - torch.where(known, depth_m.float(), 1.0).clamp(*_RANGE_M).log()).abs()
    surprise = errors.detach() / spread + (spread / _SPREADS[0]).log()  # Laplace's
    return ((2 * errors + 0.05 * surprise) * known).sum() / known.sum().clamp(min=1)
