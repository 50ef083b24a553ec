"""Channel to height: 3D logits from bird's-eye features, with no 3D convolution."""

from torch import Tensor, nn


class OccupancyHead(nn.Module):
    """(B, C, X, Y) features to (B, K, Z, X, Y) logits. Channel `k * Z + z` is class k at z."""

    def __init__(self, c_in: int, num_classes: int, num_z: int) -> None:
        super().__init__()
        self.num_classes, self.num_z = num_classes, num_z
        self.layers = nn.Sequential(
            nn.Conv2d(c_in, c_in, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(c_in, num_classes * num_z, 1),
        )

    def forward(self, bev: Tensor) -> Tensor:
        channels: Tensor = self.layers(bev)
        return channels.reshape(-1, self.num_classes, self.num_z, *bev.shape[2:])
