"""Fit a fine field to each stretch of the drive, and drop the surfaces that it does not need."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from voxtide.core.arrays import Bool
from voxtide.core.grid import GridSpec
from voxtide.core.poses import invert, transform
from voxtide.learn.fit.field import Field, Target
from voxtide.learn.fit.fusion import Tally
from voxtide.learn.fit.sight import Seen, Sight
from voxtide.learn.fit.surveying import Surveyed

_STRETCH_S, _STRETCH_VOXELS = 2.0, 40
_REACH_VOXELS = 70
_FIRST_COVER = 0.15
_SOURCE_FRAMES = 3
_NEEDED = 0.2  # the opacity that a surface must keep, in its own fine voxel or the next


def refined(surveyed: Iterable[Surveyed], grid: GridSpec, steps: int) -> Iterator[Seen]:
    """Yield what each instant saw, after `steps` of descent for each picture."""
    for stretch in stretches(surveyed, grid.voxel_size_m):
        field, targets = first_field(stretch, grid), targets_of(stretch)
        was_solid = field.opacity() > 0.5
        field.refine(targets, steps * len(targets))
        unneeded = was_solid & ~ndimage.maximum_filter(field.opacity() > _NEEDED, 3)
        for seen, _, _ in stretch:
            yield seen._replace(sights=tuple(_without(s, field, unneeded) for s in seen.sights))


def stretches(surveyed: Iterable[Surveyed], voxel_size_m: float) -> Iterator[list[Surveyed]]:
    """Cut the drive into parts that are short in both time and distance."""
    stretch: list[Surveyed] = []
    for each in surveyed:
        first, last = (stretch[0] if stretch else each).seen, each.seen
        apart_m = math.dist(first.world_from_ego[:3, 3], last.world_from_ego[:3, 3])
        apart_s = (last.timestamp_ns - first.timestamp_ns) / 1e9
        if apart_m > _STRETCH_VOXELS * voxel_size_m or apart_s > _STRETCH_S:
            yield stretch
            stretch = []
        stretch.append(each)
    if stretch:
        yield stretch


def first_field(stretch: Sequence[Surveyed], grid: GridSpec) -> Field:
    """Return the lasting matches as a field round the stretch's middle, in voxels half as large."""
    reach = min(_REACH_VOXELS, (max(grid.shape[:2]) + _STRETCH_VOXELS) // 2)
    corner_m, pose = -reach * grid.voxel_size_m, stretch[len(stretch) // 2].seen.world_from_ego
    shape = 4 * reach, 4 * reach, 2 * grid.shape[2]
    fine = GridSpec((corner_m, corner_m, grid.lower_m[2]), grid.voxel_size_m / 2, shape)
    tally = Tally(fine, pose)
    for each in stretch:
        tally.add(each.seen.sights, 0)
    return Field(fine, pose, tally.standing(_FIRST_COVER))


def targets_of(stretch: Sequence[Surveyed]) -> list[Target]:
    """Return each picture with its sources, which for a stereo one include its neighbours."""
    targets = []
    for index, (_, depths, lasting) in enumerate(stretch):
        near = [each for i, each in enumerate(stretch) if abs(i - index) == _SOURCE_FRAMES]
        for depth, still in zip(depths, lasting, strict=True):
            own = [d.view for each in near for d in each.depths if d.view.name == depth.view.name]
            targets.append(Target(depth, [*depth.sources, *own * depth.at_once], still))
    return targets


def _without(sight: Sight, field: Field, unneeded: Bool) -> Sight:
    grid_from_camera = invert(field.world_from_grid) @ sight.world_from_camera
    cells, inside = field.grid.locate(
        transform(grid_from_camera, sight.points[: sight.lasting, :3])
    )
    dropped = np.flatnonzero(inside)[unneeded[tuple(cells.T)]]
    points, classes = np.delete(sight.points, dropped, 0), np.delete(sight.classes, dropped)
    return replace(sight, points=points, classes=classes, lasting=sight.lasting - len(dropped))
