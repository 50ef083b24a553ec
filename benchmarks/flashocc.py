"""FlashOcc M0 (Yu et al., 2023), as the baseline for the camera network's speed and accuracy."""

import torch
from torch import nn
from torch.nn import functional

from voxtide.core.grid import GridSpec
from voxtide.learn.lifting import pixel_rays
from voxtide.learn.network import OccupancyNetwork
from voxtide.learn.outputs import Outputs
from voxtide.learn.resnet import Block, ResNet
from voxtide.learn.trunk import conv_block

BINS, FEATURES, STRIDE = 44, 64, 16


class Splat(nn.Module):
    """Sums the products of features and depth probabilities into their bird's-eye cells."""

    def __init__(self, shape, image_size):
        super().__init__()
        self.shape, self.image_size = shape, image_size
        self.register_buffer("bins_m", torch.arange(1.0, 1 + BINS), persistent=False)

    def forward(self, features, shares, image_from_cell):
        """Take (B * N, h, w, 64), (B * N, h, w, 44) and (B, N, 3, 4). Return (B, 64, X, Y)."""
        (nx, ny, nz), batch, device = self.shape, len(image_from_cell), features.device
        origins, rays = pixel_rays(image_from_cell.flatten(0, 1), self.image_size, STRIDE)
        x, y, z = (origins[..., None] + rays[..., None] * self.bins_m).floor().unbind(1)
        inside = (x >= 0) & (x < nx) & (y >= 0) & (y < ny) & (z >= 0) & (z < nz)
        inside = inside & (rays != 0).any(1)[..., None]
        # What is outside adds zero, spread over all cells so that no atomic addition queues.
        spread = torch.arange(x.numel(), device=device).view(x.shape) % (nx * ny)
        cells = torch.where(inside, (x * ny + y).long(), spread).reshape(batch, -1)
        cells = cells + torch.arange(batch, device=device)[:, None] * (nx * ny)
        dtype = torch.float32 if self.training else features.dtype
        points = (shares * inside).to(dtype)[..., None] * features.to(dtype)[..., None, :]
        bev = points.new_zeros(batch * nx * ny, FEATURES)
        bev.index_add_(0, cells.flatten(), points.reshape(-1, FEATURES))
        return bev.view(batch, nx, ny, FEATURES).permute(0, 3, 1, 2)


class BevEncoder(nn.Module):
    """(B, 64, X, Y) to (B, 128, X, Y)."""

    def __init__(self):
        super().__init__()
        self.stages = nn.ModuleList()
        for c_in, width in (FEATURES, 128), (128, 256), (256, 512):
            first = Block(c_in, width, 2)
            first.downsample = nn.Conv2d(c_in, width, 3, 2, 1)
            self.stages.append(nn.Sequential(first, Block(width, width)))
        self.join = nn.Sequential(conv_block(640, 256), conv_block(256, 256))
        self.up = nn.Sequential(conv_block(256, 128), nn.Conv2d(128, 128, 1))

    def forward(self, bev):
        fine = self.stages[0](bev)
        coarse = self.stages[2](self.stages[1](fine))
        joined = self.join(torch.cat([fine, resized(coarse, fine, "bilinear")], 1))
        return self.up(resized(joined, bev, "bilinear"))


def resized(features, like, mode):
    with torch.autocast(features.device.type, enabled=False):  # or it would go through float32
        return functional.interpolate(features, size=like.shape[2:], mode=mode)


class FlashOcc(nn.Module):
    """M0 with `OccupancyNetwork`'s interface. It has no memory, and gives only logits."""

    voxel_inputs = ()
    decode = OccupancyNetwork.decode

    def __init__(self, config):
        super().__init__()
        self.config = config
        self.grid = GridSpec.around_ego(
            config.voxel_size_m, 0, config.half_width_m, config.height_m
        )
        self.backbone = ResNet("resnet50")
        self.laterals = nn.ModuleList(nn.Conv2d(width, 256, 1) for width in (1024, 2048))
        self.pixels = nn.Sequential(
            nn.Conv2d(256, 256, 3, 1, 1), nn.Conv2d(256, BINS + FEATURES, 1)
        )
        self.splat = Splat(self.grid.shape, config.image_size)
        self.trunk = BevEncoder()
        self.head = nn.Sequential(  # a 1x1 convolution is a linear layer at each cell
            nn.Conv2d(128, 128, 3, 1, 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(128, 256, 1),
            Softplus(),
            nn.Conv2d(256, (1 + len(config.class_names)) * self.grid.shape[2], 1),
        )

    def initial_state(self, batch=1):
        return self.splat.bins_m.new_zeros(batch, 1, 1, 1)

    @property
    def cameras(self):
        """Where training looks for `load_pretrained`."""
        return self.backbone

    def forward(self, inputs, state):
        bev, _ = self.encode(inputs)
        return Outputs(self.by_height(self.head(bev)), None, None, None, None), state

    def encode(self, inputs):
        """Return the (B, 128, X, Y) features, and the (B * N, h, w, 44) shares of each depth."""
        *_, fine, coarse = self.backbone(inputs["images"].flatten(0, 1))
        merged = self.laterals[0](fine) + resized(self.laterals[1](coarse), fine, "nearest")
        depths, features = self.pixels(merged).permute(0, 2, 3, 1).split([BINS, FEATURES], -1)
        shares = depths.softmax(-1)
        return self.trunk(self.splat(features, shares, inputs["image_from_cell"])), shares

    def by_height(self, channels):
        return channels.unflatten(1, (-1, self.grid.shape[2]))


class Softplus(nn.Module):
    def forward(self, features):
        with torch.autocast(features.device.type, enabled=False):  # as in `resized`
            return functional.softplus(features)


class TrainableFlashOcc(FlashOcc):
    """Adds the outputs that voxtide's loss and validation need, with its depth supervision."""

    def __init__(self, config):
        super().__init__(config)
        self.extras = nn.Conv2d(128, 3 * self.grid.shape[2], 1)

    def forward(self, inputs, state):
        bev, shares = self.encode(inputs)
        hidden = self.head[:2](bev)
        evidence, known, top = self.by_height(self.extras(hidden)).unbind(1)
        logs, shares = self.splat.bins_m.log(), shares.float()
        mean = (shares * logs).sum(-1)
        spread = (shares * (logs - mean[..., None]).abs()).sum(-1) + 0.005
        depth = functional.interpolate(torch.stack([mean, spread], 1), None, 2, "bilinear")
        depth = depth.unflatten(0, inputs["images"].shape[:2])
        logits = self.by_height(self.head[2:](hidden))
        return Outputs(logits, evidence, known, top + 0.5, depth), state
