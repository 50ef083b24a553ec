"""A scene's exact occupancy, at any time and on any grid."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F64, Array
from voxtide.core.errors import VoxtideError
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy
from voxtide.core.poses import as_pose, invert, transform
from voxtide.sim.scene import GROUND, Actor, Scene
from voxtide.sim.truth.tiles import Tiles, tiles_of
from voxtide.sim.truth.tracks import Track, pose_and_rate, track_of

TOLERANCE_M = 1e-4
"""A surface this near a voxel is in it. Rounding puts a float32 return on either side of a surface
that lies on a voxel's face, so both sides must hold that surface."""

_COPIES = 3  # with all its layers, truth is this many times the size of a map's occupancy


@dataclass(frozen=True, eq=False)
class _Part:
    """Faces that move as one."""

    tiles: Tiles
    rows: slice
    world_from_part: F64
    rate: F64
    """(4, 4) the change of `world_from_part` a second."""


class Truth:
    """The truth of one scene. It is cheap to make, and any thread may ask it."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._static = tiles_of(scene.static)

    def at(self, time_s: float, grid: GridSpec, world_from_grid: ArrayLike) -> Occupancy:
        """Return the occupancy at one time. For a future frame, give the present pose."""
        if not math.isfinite(time_s):
            raise VoxtideError(f"time_s is {time_s}. Give a finite time, in seconds.")
        pose = as_pose(world_from_grid, "world_from_grid")
        grid.require_memory(_COPIES)
        layers: dict[str, Any] = _layers(self._parts(time_s, _footprint_m(grid, pose)), grid, pose)
        return Occupancy(grid, world_from_grid=pose, timestamp_ns=round(time_s * 1e9), **layers)

    def tracks(self, times_s: ArrayLike) -> tuple[Track, ...]:
        """Return every actor's boxes and velocities at these times."""
        times = np.array(times_s, np.float64).reshape(-1)
        return tuple(track_of(actor, times) for actor in self._scene.actors)

    def _parts(self, time_s: float, footprint_m: F64) -> list[_Part]:
        still = np.eye(4), np.zeros((4, 4))
        runs = self._static.near(footprint_m) or [slice(0)]
        parts = [_Part(self._static, rows, *still) for rows in runs]
        bounds_m = footprint_m.T.tolist()
        return parts + [
            _Part(tiles_of(actor.mesh), slice(None), *pose_and_rate(actor.motion, time_s))
            for actor in self._scene.actors
            if _may_reach(actor, time_s, bounds_m)
        ]


def _footprint_m(grid: GridSpec, world_from_grid: F64) -> F64:
    """Return the (2, 2) lowest and highest world x and y of the grid."""
    xy_m = transform(world_from_grid, grid.corners_m)[:, :2]
    return np.array([xy_m.min(axis=0) - 2 * TOLERANCE_M, xy_m.max(axis=0) + 2 * TOLERANCE_M])


def _may_reach(actor: Actor, time_s: float, bounds_m: list[list[float]]) -> bool:
    """Judge by the samples either side of the time, which is far quicker than finding the pose."""
    after = int(actor.motion.times_s.searchsorted(time_s))
    places_m = actor.motion.states[max(after - 1, 0) : after + 1, :2].T.tolist()
    radius_m = tiles_of(actor.mesh).radius_m
    return all(
        min(along) - radius_m <= high and max(along) + radius_m >= low
        for along, (low, high) in zip(places_m, bounds_m, strict=True)
    )


def _layers(parts: list[_Part], grid: GridSpec, world_from_grid: F64) -> dict[str, Array]:
    from voxtide.kernels import voxelise as kernel  # Numba is slow to import

    def joined(name: str) -> Array:
        return np.concatenate([getattr(part.tiles, name)[part.rows] for part in parts])

    size_m, grid_from_world = grid.voxel_size_m, invert(world_from_grid)
    poses = np.array([part.world_from_part for part in parts])
    cell_from_parts = invert(grid.grid_from_cell) @ grid_from_world @ poses
    rates = np.array([part.rate for part in parts])
    velocities = (grid_from_world @ rates @ np.linalg.inv(cell_from_parts))[:, :3].reshape(-1, 4)

    counts = [len(part.tiles.solids[part.rows]) for part in parts]
    part_of = np.repeat(np.arange(len(parts), dtype=np.int32), counts)
    solids, instances = joined("solids"), joined("instances")
    firsts = np.flatnonzero(joined("opens_body"))
    kinds = np.where(solids[firsts] == GROUND, kernel.GROUND, kernel.SHEET).astype(np.uint8)
    kinds[solids[firsts] >= 0] = kernel.SOLID
    # What moves outranks other objects, they the background, and all of them the ground.
    moves = np.repeat(rates.any(axis=(1, 2)), counts)
    ranks = (solids != GROUND).astype(np.uint8) + (instances > 0) + moves
    corners = kernel.place(joined("corners"), np.cumsum([0, *counts]), cell_from_parts)
    faces = kernel.Faces(corners, ranks, np.append(firsts, len(solids)), kinds)

    shape = grid.shape
    state, instance = np.zeros(shape, np.uint8), np.empty(shape, np.int32)
    voxels = kernel.Voxels(state, instance, np.empty(shape, np.float32))
    kernel.voxelise(faces, grid_from_world[:3, :3].copy(), voxels, TOLERANCE_M / size_m)
    rest = np.empty(shape, np.uint8), np.empty(shape, np.bool_), np.empty((*shape, 3), np.float32)
    labels = joined("classes"), instances, part_of
    kernel.read_out(voxels, labels, velocities, grid.lower_m[2], size_m, *rest)
    names = "state", "instance", "top_m", "semantics", "interior", "flow_mps"
    return dict(zip(names, (*voxels, *rest), strict=True))
