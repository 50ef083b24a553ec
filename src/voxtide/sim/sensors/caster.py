"""Where rays first meet a scene, by Embree."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from math import ceil
from threading import Lock
from typing import Any

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8, Bool
from voxtide.core.errors import VoxtideError
from voxtide.kernels.threads import default_threads, in_parallel
from voxtide.sim.scene import Mesh
from voxtide.sim.sensors.crowd import Crowd
from voxtide.sim.sensors.rays import Rays

_BLOCK = 16_384  # rays; a block stays in the cache
_KEPT_ACTORS = 1024
_LONGEST_ACTOR_M = 15.0  # from its origin


@dataclass(frozen=True, eq=False)
class Hits:
    """What each of N rays met. A ray that met nothing has the limit as its range."""

    range_m: F32
    owners: I64
    """-1 for nothing, 0 for the static mesh, and from 1 for the actors nearby."""
    looks: U8
    """(N, 8): the face's red, green, blue, class and material, padded to be copied as one word."""
    normals: F32
    """(3, N) unit vectors in the owner's frame, to either side of the face."""
    facing: F32
    """The cosine of the angle of incidence."""
    owner_from_sensor: F64
    """(owners, 4, 4) at the middle knot."""
    moving: Bool
    """(owners,)"""

    @property
    def colours(self) -> U8:
        return self.looks[:, :3]

    @property
    def classes(self) -> U8:
        return self.looks[:, 3]

    @property
    def materials(self) -> U8:
        return self.looks[:, 4]


class _Target:
    """One mesh, ready for rays in its own frame."""

    def __init__(self, device: Any, mesh: Mesh) -> None:
        from embreex.mesh_construction import TriangleMesh
        from embreex.rtcore_scene import EmbreeScene

        self._tree = EmbreeScene(device, robust=True)  # no ray slips between two faces
        TriangleMesh(self._tree, mesh.vertices, mesh.faces)
        self._tree.run(*np.ones((2, 1, 3), np.float32))  # builds it, before threads share it
        looks = np.zeros((len(mesh.faces), 8), np.uint8)
        looks[:, :3], looks[:, 3], looks[:, 4] = mesh.colours, mesh.classes, mesh.materials
        self._looks = looks.view(np.uint64)[:, 0]
        bounds = [(column.min(), column.max()) for column in mesh.vertices.T]
        self.corners = np.array(list(product(*bounds, [1.0])))

    def cast(self, rays: Rays, which: slice | I64, poses: F64, owner: int, hits: Hits) -> None:
        """Write into `hits` where some rays meet this mesh before anything else."""
        origins, directions = rays.placed(poses, which)
        found = self._tree.run(origins.T, directions.T, dists=hits.range_m[which].copy(), output=1)
        met = np.flatnonzero(found["primID"] >= 0)
        if not len(met):
            return
        rows = met + which.start if isinstance(which, slice) else which[met]
        normals = np.ascontiguousarray(found["Ng"].take(met, axis=0).T)
        normals /= np.sqrt(np.einsum("in,in->n", normals, normals)) + np.float32(1e-20)
        hits.range_m[rows], hits.owners[rows] = found["tfar"][met], owner
        hits.looks.view(np.uint64)[:, 0][rows] = self._looks[found["primID"][met]]
        hits.facing[rows] = abs(np.einsum("in,in->n", normals, directions.take(met, axis=1)))
        for column, values in zip(hits.normals, normals, strict=True):
            column[rows] = values


class Caster:
    """Keeps the trees of the meshes that it has met. Safe to use from several threads."""

    def __init__(self) -> None:
        try:
            from embreex.rtcore import EmbreeDevice
        except ModuleNotFoundError:
            raise VoxtideError(
                "The simulator needs the package embreex, which has no wheel for Arm Linux. "
                "Simulate on another machine, or use a recorded log."
            ) from None
        device, self._building = EmbreeDevice(), Lock()
        self._static = lru_cache(1)(lambda mesh: _Target(device, mesh))
        self._actor = lru_cache(_KEPT_ACTORS)(lambda mesh: _Target(device, mesh))

    def cast(
        self,
        static: Mesh,
        crowd: Crowd,
        rays: Rays,
        times_s: F64,
        world_from_sensor: F64,
        limit_m: float,
    ) -> Hits:
        """Cast rays whose sensor has the given (K, 4, 4) poses at K knots in time."""
        middle = len(times_s) // 2
        near = crowd.near(
            times_s[middle], world_from_sensor[middle, :3, 3], limit_m + _LONGEST_ACTOR_M
        )
        actor_from_sensor = np.linalg.inv(crowd.poses(near, times_s)) @ world_from_sensor
        with self._building:
            world = self._static(static)
            actors = [self._actor(crowd.actors[index].mesh) for index in near]
        hits = Hits(
            np.full(len(rays), limit_m, np.float32),
            np.full(len(rays), -1),
            np.zeros((len(rays), 8), np.uint8),
            np.zeros((3, len(rays)), np.float32),
            np.ones(len(rays), np.float32),
            np.concatenate([world_from_sensor[None], actor_from_sensor])[:, middle],
            np.append(False, crowd.moving(near, times_s[middle])),
        )
        _cast_at_world(world, rays, world_from_sensor, hits)
        if actors:
            _cast_at_actors(actors, rays, actor_from_sensor, hits)
        return hits


def _cast_at_world(world: _Target, rays: Rays, world_from_sensor: F64, hits: Hits) -> None:
    blocks = 2 * ceil(len(rays) / _BLOCK / 2)  # as many for each of two cores
    size = ceil(len(rays) / blocks)
    starts = range(0, len(rays), size)
    threads, queue = min(default_threads(), len(starts)), iter(starts)

    def work(_thread: int) -> None:  # embreex releases the GIL
        for start in queue:
            world.cast(rays, slice(start, start + size), world_from_sensor, 0, hits)

    in_parallel(threads, work)


def _cast_at_actors(actors: list[_Target], rays: Rays, actor_from_sensor: F64, hits: Hits) -> None:
    """Give each actor only the rays that point at its bounds and have not ended before them."""
    own = np.array([actor.corners for actor in actors])
    corners = np.einsum("akij,acj->akci", np.linalg.inv(actor_from_sensor)[:, :, :3], own)
    corners = corners.reshape(len(actors), -1, 3)
    lower, upper = corners.min(axis=1) - 0.05, corners.max(axis=1) + 0.05
    nearest_m = np.linalg.norm(np.clip(0, lower, upper), axis=1) + 1e-9
    farthest_m = np.linalg.norm(np.maximum(-lower, upper), axis=1)
    lowest = np.minimum(lower[:, 2] / nearest_m, lower[:, 2] / farthest_m).tolist()
    highest = np.maximum(upper[:, 2] / nearest_m, upper[:, 2] / farthest_m).tolist()
    spans = rays.spans(corners).tolist()
    for index in np.argsort(nearest_m).tolist():  # the near hide the far
        for start, stop in spans[index]:
            if start == stop:
                continue
            rise = rays.directions[2, start:stop]
            aimed = (rise >= lowest[index]) & (rise <= highest[index])
            which = np.flatnonzero(aimed & (hits.range_m[start:stop] > float(nearest_m[index])))
            if len(which):
                actors[index].cast(rays, which + start, actor_from_sensor[index], index + 1, hits)
