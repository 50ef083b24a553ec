"""A head after CTF-Occ: predict coarse cells, and refine only those that may hold a surface."""

import math
from collections.abc import Mapping, Sequence
from typing import cast

import torch
from torch import Tensor, nn

from voxtide.core.benchmarks import own_benchmark
from voxtide.core.errors import VoxtideError
from voxtide.learn.data.examples import IGNORE
from voxtide.learn.heads import octree
from voxtide.learn.heads.base import VoxelHead
from voxtide.learn.heads.octree import CHILDREN, Level, Shape
from voxtide.learn.lidar import PER_VOXEL, halved, planes
from voxtide.learn.outputs import Outputs
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import trunk_grid, trunk_stride, voxel_inputs
from voxtide.runtime.voxels import LOWEST

_KEPT_CHILDREN = 4  # of eight: a flat surface passes through that many
_ODDS_OF_FREE = 4  # before any learning
_GROUND, _OBSTACLE, _THIN = 0.0, 3.0, 8.0
"""What a class adds to its logit when cells are ranked: a lost pole is worse than lost road."""
_SUREST, _STEPS = 16, 256  # logits are ranked up to this size, in this many steps to one


def level_shapes(config: ModelConfig) -> list[Shape]:
    """Return each level's grid, from cells of twice the trunk's size down to voxels."""
    cells = trunk_grid(config)
    if any(count % 2 for count in cells.shape):
        size_m = 2 * cells.voxel_size_m
        raise VoxtideError(
            f"The coarse-to-fine head needs a grid of whole {size_m:g} m cells. Give a multiple "
            f"of {size_m / 2:g} for half_width_m, and of {size_m:g} for height_m."
        )
    nx, ny, nz = (count // 2 for count in cells.shape)
    levels = range(1 + trunk_stride(config).bit_length())
    return [(nx << level, ny << level, nz << level) for level in levels]


class CoarseToFineHead(nn.Module):
    """Refines `kept_share` of the coarsest cells, and half of each later level's: shapes are fixed.

    In training, cells with a surface in `inputs["target"]` come first. Then come those with a
    return, those that would otherwise stay obstacles, and the likeliest of the rest.
    """

    urgency: Tensor

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self._inputs, self._shapes = voxel_inputs(config), level_shapes(config)
        width = config.widths[0]
        self._first_budget = math.ceil(config.kept_share * math.prod(self._shapes[0]))
        self.register_buffer("urgency", _urgency(config.class_names), persistent=False)
        self.columns = nn.Sequential(nn.Conv2d(width, width, 3, padding=1), nn.ReLU(inplace=True))
        self.coarse = nn.Conv2d(width, self._shapes[0][2] * width, 2, 2)
        self.refiners = nn.ModuleList(_Refiner(config, width, shape) for shape in self._shapes[:-1])
        # Voxels finer than the trunk's cells are too many to have features of their own.
        self.splits = nn.ModuleList(_Split(width) for _ in range(max(len(self._shapes) - 2, 1)))
        self.readouts = nn.ModuleList(
            _Readout(config, width, 1 if level <= len(self.splits) else CHILDREN)
            for level in range(len(self._shapes))
        )

    def forward(
        self, bev: Tensor, inputs: Mapping[str, Tensor], pictures: Tensor | None
    ) -> Outputs:
        shapes, surfaces, columns = self._shapes, self._surfaces(inputs), self.columns(bev)
        grids = {name: octree.pyramid(inputs[name], len(shapes), halved) for name in self._inputs}
        features = _as_list(self.coarse(columns), bev.shape[1])
        cells = torch.arange(features.shape[1], device=bev.device).expand(len(bev), -1)
        measured = {name: octree.picked(grid[0], cells) for name, grid in grids.items()}
        levels = [Level(cells, self.readouts[0](features, measured), measured)]
        for index, refiner in enumerate(self.refiners):
            ranks = _ranks(levels[-1], self.urgency, surfaces[index] if surfaces else None)
            kept = ranks.topk(self._first_budget * _KEPT_CHILDREN**index, sorted=False).indices
            parents, features = cells.gather(1, kept), _rows(features, kept)
            cells = octree.children(parents, shapes[index])
            measured = {name: octree.picked(grid[index + 1], cells) for name, grid in grids.items()}
            features = refiner(features, parents, measured, pictures, inputs)
            if index < len(self.splits):
                features = self.splits[index](features)
            if index == 0:  # these cells are the trunk's, and each pair is in one of its columns
                own = _rows(_as_list(columns, bev.shape[1]), cells[:, ::2] // shapes[1][2])
                features = (features.unflatten(1, (-1, 2)) + own[:, :, None]).flatten(1, 2)
            levels.append(Level(cells, self.readouts[index + 1](features, measured), measured))
        logits, evidence, known, top = (_as_grid(part, shapes[0]) for part in levels[0].outputs[:4])
        return Outputs(logits, evidence, known, top, fine=tuple(levels))

    def _surfaces(self, inputs: Mapping[str, Tensor]) -> list[Tensor]:
        """Return which cells of each level hold a true surface, in training."""
        if not (self.training and "target" in inputs):
            return []
        is_surface = (inputs["target"] != 0) & (inputs["target"] != IGNORE)
        return octree.pyramid(is_surface.byte(), len(self._shapes), octree.largest)


class _Readout(VoxelHead):
    """(B, N, C) features to the outputs of a list of `each` cells for every one of the N."""

    def __init__(self, config: ModelConfig, width: int, each: int) -> None:
        super().__init__(config)
        self.linear = nn.Linear(width, each * self.channels)
        self.linear.bias.data[:: self.channels] += math.log(_ODDS_OF_FREE * self.classes)

    def forward(self, features: Tensor, measured: Mapping[str, Tensor]) -> Outputs:
        channels = self.linear(features).view(len(features), -1, self.channels).mT
        return self.outputs(channels[:, :, None, :, None], measured.values())


class _Refiner(nn.Module):
    """Shows kept cells what was measured in their children, and what the cameras see of them."""

    voxel_from_cell: Tensor

    def __init__(self, config: ModelConfig, width: int, shape: Shape) -> None:
        super().__init__()
        self._shape, self.attention = shape, None
        self.own, self.out = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)
        c_measured = CHILDREN * PER_VOXEL
        self.see = nn.ModuleList(nn.Linear(c_measured, width, False) for _ in voxel_inputs(config))
        if config.cameras:
            from voxtide.learn.attention.deformable import CrossAttention
            from voxtide.learn.cameras import NECK

            self.attention = CrossAttention(width, NECK)
            voxels = level_shapes(config)[-1][0] / shape[0]
            self.register_buffer("voxel_from_cell", torch.tensor([voxels] * 3 + [1.0]), False)

    def forward(
        self,
        features: Tensor,
        cells: Tensor,
        measured: Mapping[str, Tensor],
        pictures: Tensor | None,
        inputs: Mapping[str, Tensor],
    ) -> Tensor:
        for see, codes in zip(self.see, measured.values(), strict=True):
            seen = [plane.reshape(*cells.shape, CHILDREN) for plane in planes(codes)]
            features = features + see(torch.cat(seen, 2))
        if self.attention is not None:
            points = octree.centres(cells, self._shape)[:, :, None]
            image_from_cell = inputs["image_from_cell"] * self.voxel_from_cell
            features = features + self.attention(features, points, pictures, image_from_cell)
        return cast(Tensor, features + self.out(self.own(features).relu_()))


class _Split(nn.Module):
    """(B, N, C) features to their children's (B, 8 N, C), which start out much like them."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, CHILDREN * width)
        copies = torch.eye(width).repeat(CHILDREN, 1)
        self.linear.load_state_dict({"weight": copies + self.linear.weight}, strict=False)

    def forward(self, features: Tensor) -> Tensor:
        children: Tensor = self.linear(features)
        return children.view(len(features), -1, features.shape[2])


def _urgency(class_names: Sequence[str]) -> Tensor:
    kinds, urgency = own_benchmark(class_names), torch.full((len(class_names), 1), _OBSTACLE)
    urgency[list(kinds.ground_classes)], urgency[list(kinds.thin_classes)] = _GROUND, _THIN
    return urgency


def _ranks(level: Level, urgency: Tensor, surfaces: Tensor | None) -> Tensor:
    """Return (B, M) integers, highest for the cell that most needs refining."""
    logits = level.outputs.logits.detach()
    musts = [octree.surface_logit(logits) > 0]
    musts += [codes.float() >= LOWEST for codes in level.measured.values()]
    if surfaces is not None:
        musts.append(octree.picked(surfaces, level.cells) > 0)
    score = octree.surface_logit(logits, urgency).clamp(-_SUREST, _SUREST)
    for tier, must in enumerate(musts):
        score = score + must.flatten(1).float() * (4 * _SUREST << tier)
    # No two ranks are equal, since each runtime would break a tie in its own way.
    return (score * _STEPS).long() * 2**32 + level.cells


def _rows(features: Tensor, places: Tensor) -> Tensor:
    """Return (B, N, C) of (B, M, C). A gather would export with an index for every channel."""
    batch, count, width = features.shape
    rows = places + count * torch.arange(batch, device=places.device)[:, None]
    return features.flatten(0, 1).index_select(0, rows.flatten()).view(batch, -1, width)


def _as_list(bev: Tensor, width: int) -> Tensor:
    """Return (B, X Y Z, `width`) for (B, Z `width`, X, Y)."""
    return bev.permute(0, 2, 3, 1).reshape(len(bev), -1, width)


def _as_grid(values: Tensor, shape: Shape) -> Tensor:
    """Return (..., Z, X, Y) for the (..., 1, M, 1) values of a list of all cells."""
    return values.reshape(*values.shape[:-3], *shape).movedim(-1, -3)
