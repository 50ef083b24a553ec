"""The temporal occupancy network: encoders, a trunk between two memories, and heads."""

from collections.abc import Mapping
from dataclasses import replace

import torch
from torch import Tensor, nn

from voxtide.learn.flow import FlowHead, decode_flow, tracked_planes
from voxtide.learn.head import OccupancyHead
from voxtide.learn.heads import make_head
from voxtide.learn.heads.decoding import decode
from voxtide.learn.lidar import LidarEncoder
from voxtide.learn.memory import Memories
from voxtide.learn.outputs import Decoded, Outputs
from voxtide.learn.trunk import Trunk, conv_block
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import (
    check_config,
    memory_shape,
    model_grid,
    trunk_grid,
    trunk_stride,
    voxel_inputs,
)
from voxtide.runtime.voxels import LIVE_FLOW

_GAUSSIAN = 10  # an offset, three widths and a quaternion


class OccupancyNetwork(nn.Module):
    """One frame and one state in, one frame and one state out.

    `trunk` may be any module that takes and gives (B, `config.widths[0]`, X, Y).
    """

    range: Tensor
    voxel_from_cell: Tensor

    def __init__(self, config: ModelConfig, trunk: nn.Module | None = None) -> None:
        super().__init__()
        check_config(config)
        self.config, self.grid, self.voxel_inputs = config, model_grid(config), voxel_inputs(config)
        width, cells, stride = config.widths[0], trunk_grid(config), trunk_stride(config)
        (nx, ny, nz), (x0, y0, _), (x1, y1, _) = cells.shape, cells.lower_m, cells.upper_m
        self.lidar = self.cameras = self.futures = None
        self._stride = stride
        if self.voxel_inputs:
            self.lidar = LidarEncoder(len(self.voxel_inputs), self.grid.shape[2], width, stride)
        if config.cameras:
            from voxtide.learn.cameras import CameraEncoder

            coarse = replace(config, voxel_size_m=cells.voxel_size_m)
            self.cameras = CameraEncoder(coarse, cells.shape, width)
        x_m, y_m = torch.linspace(x0, x1, nx)[:, None], torch.linspace(y0, y1, ny)
        self.register_buffer("range", (torch.hypot(x_m, y_m) / 40)[None, None], persistent=False)
        scales = torch.tensor([stride, stride, stride, 1.0])
        self.register_buffer("voxel_from_cell", scales, persistent=False)
        self.place = nn.Conv2d(1, width, 1, bias=False)  # beams thin out with range
        self.tracks = nn.Conv2d(3, width, 1, bias=False) if config.live_flow else None
        self.stem = nn.Sequential(nn.BatchNorm2d(width), nn.ReLU(inplace=True))
        self.memory = Memories(config, (x0, x1, y0, y1)) if config.memory else None
        self.mix = conv_block(width * (1 + config.memory), width, 1)
        self.trunk = trunk or Trunk(config.widths)
        self.head = make_head(config)
        self.gaussians = OccupancyHead(width, _GAUSSIAN, nz) if config.gaussians else None
        self.flow = FlowHead(width, nz, config.live_flow) if config.flow else None
        if config.horizons_s:
            from voxtide.learn.futures import FuturesHead

            self.futures = FuturesHead(config)

    def initial_state(self, batch: int = 1) -> Tensor:
        """Return the state before any frame."""
        return torch.zeros(batch, *memory_shape(self.config), device=self.range.device)

    def forward(self, inputs: Mapping[str, Tensor], state: Tensor) -> tuple[Outputs, Tensor]:
        """Take a batch of what `runtime.inputs` makes. A stream starts anew where its `dt_s` is
        not from 0 to `max_age_s`."""
        tracked = None
        if self.tracks is not None:
            tracked = tracked_planes(inputs[LIVE_FLOW], self._stride)
        bev, depth, pictures = self._encode(inputs, tracked)
        if self.memory is None:
            bev = self.trunk(self.mix(bev))
        else:
            bev, state = self.memory(bev, state, inputs, lambda both: self.trunk(self.mix(both)))
        outputs: Outputs = self.head(bev, inputs, pictures)._replace(depth=depth)
        if self.gaussians is not None and self.training:
            outputs = outputs._replace(gaussians=self.gaussians(bev))
        if self.flow is not None and self.memory is not None:
            outputs = outputs._replace(
                flow=self.flow(bev, self.memory.sensed.goes_on(inputs["dt_s"]), tracked)
            )
        if self.futures is not None:
            outputs = outputs._replace(futures=self.futures(bev, outputs, inputs))
        return outputs, state

    def decode(self, outputs: Outputs, inputs: Mapping[str, Tensor]) -> Decoded:
        """Decide on the device. Obstacles may be completed, but free space needs evidence."""
        decoded = decode(outputs, inputs, self.config)
        if outputs.flow is not None:
            decoded = decoded._replace(**decode_flow(outputs.flow))
        if outputs.futures is not None and self.futures is not None:
            decoded = decoded._replace(**self.futures.decode(outputs.futures))
        return decoded

    def _encode(
        self, inputs: Mapping[str, Tensor], tracked: Tensor | None
    ) -> tuple[Tensor, Tensor | None, Tensor | None]:
        """Return this frame's features, and the pictures' depths and features."""
        bev, depth, pictures = self.place(self.range), None, None
        if self.lidar is not None:
            bev = bev + self.lidar([inputs[name] for name in self.voxel_inputs])
        if self.tracks is not None:
            bev = bev + self.tracks(tracked)
        if self.cameras is not None:
            image_from_cell = inputs["image_from_cell"] * self.voxel_from_cell
            lifted, depth, pictures = self.cameras(inputs["images"], image_from_cell)
            bev = bev + lifted
        return self.stem(bev), depth, pictures
