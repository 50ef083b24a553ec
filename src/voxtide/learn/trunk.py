"""A small U-Net over the bird's-eye view."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional


def conv_block(c_in: int, c_out: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    """Return a convolution, a batch norm and a ReLU."""
    convolution = nn.Conv2d(c_in, c_out, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(c_out), nn.ReLU(inplace=True))


class Trunk(nn.Module):
    """(B, C, X, Y) to the same. Most of its work is done at a half and less of that size."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        steps = list(pairwise(widths))
        self.downs = nn.ModuleList(conv_block(fine, coarse, stride=2) for fine, coarse in steps)
        self.deeper = nn.ModuleList(
            nn.Sequential(*(conv_block(coarse, coarse) for _ in range(2 if level else 1)))
            for level, (_, coarse) in enumerate(steps)
        )
        self.ups = nn.ModuleList(conv_block(coarse, fine) for fine, coarse in steps)

    def forward(self, bev: Tensor) -> Tensor:
        skips = []
        for down, deeper in zip(self.downs, self.deeper, strict=True):
            skips.append(bev)
            bev = down(bev)
            bev = bev + deeper(bev)
        for up, skip in zip(self.ups[::-1], skips[::-1], strict=True):
            bev = skip + functional.interpolate(up(bev), size=skip.shape[2:])
        return bev
