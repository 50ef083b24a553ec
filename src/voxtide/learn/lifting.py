"""Between pictures and voxels. No matrix product is used, as mixed precision would round it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_NEAREST_M = 0.1
_PROBES = 4  # heights at which a column's cameras are compared
_OFF_ATLAS = -3.0
GEOMETRY = 3
"""Channels that `Lifter` adds to the features: surface, in front of it, and in view."""


def pixel_rays(
    image_from_cell: Tensor, image_size: tuple[int, int], stride: int
) -> tuple[Tensor, Tensor]:
    """Return where (N, 3, 4) cameras are, and their rays through each block of `stride` pixels.

    Origins are (N, 3, 1, 1) cells, and rays (N, 3, h, w) cells per metre of depth.
    """
    rows = image_from_cell[..., :3]
    first, second = rows.roll(-1, 1), rows.roll(1, 1)
    cofactors = first.roll(-1, 2) * second.roll(1, 2) - first.roll(1, 2) * second.roll(-1, 2)
    determinant = (rows[:, :1] * cofactors[:, :1]).sum(2, keepdim=True)
    inverse = cofactors / (determinant + (determinant == 0))  # transposed; linalg.inv won't export
    origins = -(inverse * image_from_cell[..., 3:]).sum(1)
    v, u = (
        torch.arange(pixels // stride, device=rows.device).float() * stride + (stride - 1) / 2
        for pixels in image_size
    )
    per_column, per_row, base = inverse[..., None, None].unbind(1)
    return origins[..., None, None], per_column * u + base + per_row * v[:, None]


class Lifter(nn.Module):
    """Each voxel looks itself up in the camera that has the best view of its column."""

    def __init__(
        self, shape: tuple[int, int, int], voxel_size_m: float, image_size: tuple[int, int]
    ) -> None:
        super().__init__()
        self.half_voxel_m, (height, width) = voxel_size_m / 2, image_size
        x, y, z = (torch.arange(cells) + 0.5 for cells in shape)
        constants = {
            "x": x[:, None],
            "y": y,
            "z": z[:, None, None],
            "probes": (torch.arange(_PROBES)[:, None, None] + 0.5) * shape[2] / _PROBES,
            "gain": torch.tensor([2 / width, 2 / height, 1])[:, None],
            "shift": torch.tensor([1 / width - 1, 1 / height - 1, 0])[:, None],
        }
        for name, value in constants.items():
            self.register_buffer(name, value.contiguous(), persistent=False)

    x: Tensor
    y: Tensor
    z: Tensor
    probes: Tensor
    gain: Tensor
    shift: Tensor

    def forward(self, features: Tensor, depth: Tensor, image_from_cell: Tensor) -> Tensor:
        """Return (B, F + 3, Z, X, Y): features weighted by the surface, and then `GEOMETRY`.

        `features` are (B, N, F, h, w), and `depth` (B, N, 2, h, w): the log of metres, and that
        log's spread. The surface channel is a logistic density scaled to peak at 1, so that far
        voxels, whose depth is less sure, do not fade.
        """
        _, cameras, _, height, width = features.shape
        camera, u, v, depth_m, in_view = self._places(image_from_cell.float())
        u = torch.where(in_view, u.clamp(1 / width - 1, 1 - 1 / width), _OFF_ATLAS)
        v = (v.clamp(1 / height - 1, 1 - 1 / height) + (2 * camera + 1 - cameras)) / cameras
        atlas = torch.cat([depth, features.float()], 2).transpose(1, 2).flatten(2, 3)
        places = torch.stack([u, v], -1).flatten(1, 2)
        found = functional.grid_sample(atlas, places, align_corners=False)
        found = torch.unflatten(found, 2, (len(self.z), len(self.x)))
        log_depth, spread, seen = torch.split(found, [1, 1, features.shape[2]], 1)
        depth_m, visible = depth_m[:, None], in_view[:, None].float()
        behind = (log_depth - depth_m.log()) / (spread + self.half_voxel_m / depth_m)
        in_front = torch.sigmoid(behind) * visible
        surface = 4 * in_front * (1 - in_front)
        parts = seen * surface, surface, in_front, visible
        return torch.cat([part.to(features.dtype) for part in parts], 1)

    def _places(self, image_from_cell: Tensor) -> tuple[Tensor, ...]:
        """Return each column's camera, and each voxel's `_project`ion in it."""
        matrices = image_from_cell * self.gain + image_from_cell[:, :, 2:] * self.shift
        u, _, depth_m, in_view = self._project(matrices[..., None, None], self.probes)
        centrality = (depth_m > _NEAREST_M) / (_PROBES + u.abs())  # sums to less than one probe
        camera = (in_view + centrality).sum(2).argmax(1, keepdim=True)
        index = camera.flatten(2).expand(-1, 12, -1)
        chosen = matrices.flatten(2).transpose(1, 2).gather(2, index)
        return camera, *self._project(chosen.view(-1, 3, 4, len(self.x), len(self.y)), self.z)

    def _project(self, matrices: Tensor, heights: Tensor) -> tuple[Tensor, ...]:
        """Return (..., Z, X, Y) u and v from -1 to 1, depth and what is in view, through
        (..., 3, 4, X, Y) matrices."""
        per_x, per_y, per_z, base = matrices.unsqueeze(-3).unbind(-4)
        u, v, depth_m = (per_x * self.x + base + per_y * self.y + per_z * heights).unbind(-4)
        in_view = torch.maximum(u.abs(), v.abs()).clamp(min=_NEAREST_M) < depth_m
        depth_m = depth_m.clamp(min=_NEAREST_M)
        return u / depth_m, v / depth_m, depth_m, in_view
