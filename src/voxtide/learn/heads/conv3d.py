"""A dense 3D-convolution head: the baseline that the others are measured against."""

from collections.abc import Mapping

from torch import Tensor, nn

from voxtide.learn.heads.base import VoxelHead
from voxtide.learn.outputs import Outputs
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import trunk_grid, trunk_stride

_NARROWEST = 8


class Conv3dHead(VoxelHead):
    """A volume as wide as the trunk, and one 3x3x3 convolution at each size down to the voxel's.

    Each doubling is a transposed convolution that halves the channels.
    """

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        width, self._num_z = config.widths[0], trunk_grid(config).shape[2]
        self.lift = nn.Conv2d(width, self._num_z * width, 1)
        layers = _convolution(width)
        for _ in range(trunk_stride(config).bit_length() - 1):
            wider, width = width, max(width // 2, min(width, _NARROWEST))
            doubling = nn.ConvTranspose3d(wider, width, 2, 2)
            nn.init.normal_(doubling.weight, std=(2 / wider) ** 0.5)
            layers += [doubling, nn.ReLU(inplace=True), *_convolution(width)]
        self.layers = nn.Sequential(*layers, nn.Conv3d(width, self.channels, 1))

    def forward(
        self, bev: Tensor, inputs: Mapping[str, Tensor], pictures: Tensor | None
    ) -> Outputs:
        # Channels last, which is fastest, and which 2D features already are with height innermost.
        volume = self.lift(bev).permute(0, 2, 3, 1).contiguous().unflatten(3, (self._num_z, -1))
        channels = self.layers(volume.permute(0, 4, 1, 2, 3)).permute(0, 1, 4, 2, 3)
        return self.outputs(channels, (inputs[name] for name in self.inputs))


def _convolution(width: int) -> list[nn.Module]:
    convolution = nn.Conv3d(width, width, 3, padding=1)
    nn.init.kaiming_normal_(convolution.weight)
    return [convolution, nn.ReLU(inplace=True)]
