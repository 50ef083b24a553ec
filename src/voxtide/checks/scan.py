"""A sweep, reduced to what tells whether it lines up with another.

Ground overlaps ground under any planar motion, so the evidence is in the structure that stands
on it. The ground is found from the points alone, as the poses and the mounting are in doubt.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voxtide.core.arrays import F64, I64, Array, Bool
from voxtide.core.frame import Sweep

REACH_M = 45.0
CELL_M = 0.4
_MAX_POINTS = 30_000
_PROBES = 1000
_TABLE_BITS = 20
_PLANE_TRIALS, _PLANE_VOTERS = 120, 800
PLANE_THICKNESS_M = 0.15


@dataclass(frozen=True)
class Plane:
    """A plane whose unit `normal` points to the sensor, which is `distance_m` from it."""

    normal: F64
    distance_m: float

    def height_m(self, points: Array) -> F64:
        """Return how far (N, 3) points are from the plane, on the sensor's side."""
        return np.asarray(points @ self.normal + self.distance_m)

    def level_from_sensor(self) -> F64:
        """Return the transform to a frame at the sensor's foot, with z along the normal."""
        left = np.cross(self.normal, np.eye(3)[int(abs(self.normal[0]) > 0.8)])
        left /= np.linalg.norm(left)
        pose = np.eye(4)
        pose[:3, :3] = np.cross(left, self.normal), left, self.normal
        pose[2, 3] = self.distance_m
        return pose


class Scan:
    """Returns in the sensor's frame. Everything is worked out when it is first needed."""

    def __init__(self, points: F64, world_from_sensor: F64, timestamp_ns: int) -> None:
        self.points = points
        self.world_from_sensor, self.timestamp_ns = world_from_sensor, timestamp_ns

    @classmethod
    def of(cls, sweep: Sweep) -> "Scan":
        """Return a bounded sample of a sweep's real returns from the world."""
        count = len(sweep.points)
        rows = np.arange(count)
        if count > _MAX_POINTS:  # the golden ratio never falls in step with the beams
            rows = np.sort((rows[:_MAX_POINTS] * (0.6180339887 * count)).astype(np.int64) % count)
        if sweep.on_body is not None:
            rows = rows[~sweep.on_body[rows]]
        points = sweep.points.take(rows, axis=0).astype(np.float64)
        size = np.einsum("ij,ij->i", points, points)
        real = (size > 0) & (size < 1e22)
        return cls(points.compress(real, axis=0), sweep.world_from_sensor, sweep.timestamp_ns)

    @cached_property
    def near(self) -> F64:
        """The points within reach."""
        near = np.einsum("ij,ij->i", self.points, self.points) < REACH_M**2
        return self.points.compress(near, axis=0)

    @cached_property
    def thinned(self) -> F64:
        """One point for each cell, shuffled, so that near things count no more than far ones."""
        return one_per_cell(self.near, CELL_M)

    @cached_property
    def plane(self) -> Plane:
        """The largest plane at any angle, which outdoors is the ground (RANSAC)."""
        voters = self.thinned[:_PLANE_VOTERS]
        if len(voters) < 3:
            return Plane(np.array([0.0, 0.0, 1.0]), 0.0)
        closest = voters[np.argsort(np.linalg.norm(voters, axis=1))[: max(len(voters) // 3, 3)]]
        weights = 1 / (100 + np.sum(voters**2, axis=1))
        a, b, c = np.random.default_rng(0).choice(closest, (3, _PLANE_TRIALS))
        normals = np.cross(b - a, c - a) + 1e-9
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        on = np.abs(normals @ voters.T - np.sum(normals * a, axis=1)[:, None]) < PLANE_THICKNESS_M
        inliers = voters[on[(on @ weights).argmax()]]
        centre = inliers.mean(axis=0)
        normal = np.linalg.eigh((inliers - centre).T @ (inliers - centre))[1][:, 0]
        return Plane(-normal if normal @ centre > 0 else normal, abs(float(normal @ centre)))

    @cached_property
    def structure(self) -> F64:
        """The thinned points that are clear of the ground, which is less flat further out."""
        clearance_m = 0.25 + 0.02 * np.linalg.norm(self.thinned, axis=1)
        return self.thinned.compress(np.abs(self.plane.height_m(self.thinned)) > clearance_m, 0)

    @property
    def probes(self) -> F64:
        """A bounded part of the structure."""
        return self.structure[:_PROBES]

    @cached_property
    def is_telling(self) -> bool:
        """Whether it shows a place: a real surface, and more around it than a wall or a car."""
        if len(self.structure) < 250:
            return False
        height_m = np.abs(self.plane.height_m(self.thinned))
        on_plane = np.mean(height_m < PLANE_THICKNESS_M)
        beside = np.mean(np.abs(height_m - 2.5 * PLANE_THICKNESS_M) < PLANE_THICKNESS_M / 2)
        plan_m = self.probes @ self.plane.level_from_sensor()[:2, :3].T
        breadth_m = np.sqrt(np.linalg.eigvalsh(np.cov(plan_m.T)).clip(0)[0])
        return bool(on_plane > max(0.06, 3 * beside) and breadth_m > 1.5)

    @cached_property
    def _filled(self) -> Bool:
        filled = np.zeros(1 << _TABLE_BITS, np.bool_)
        filled[slots(self.near, CELL_M)] = True
        return filled

    def overlap(self, other: "Scan", self_from_other: F64) -> F64:
        """Return the share of the other's structure that (K, 4, 4) motions each land on this."""
        moved = self_from_other[:, :3, :3] @ other.probes.T + self_from_other[:, :3, 3:]
        return np.asarray(self._filled[slots(moved.swapaxes(1, 2), CELL_M)].mean(axis=1))


def slots(points: F64, cell_m: float) -> I64:
    """Return where the cells of (..., 3) points lie in a hash table."""
    # Off the round numbers, where made-up scenes put their walls.
    cells = np.floor(points * (1 / cell_m) + 0.37).astype(np.int64)
    mixed = cells[..., 0] * 73_856_093 + cells[..., 1] * 19_349_663 + cells[..., 2] * 83_492_791
    return np.asarray(mixed & ((1 << _TABLE_BITS) - 1))


def one_per_cell(points: F64, cell_m: float) -> F64:
    """Return one of the (N, 3) points in each cell, in a shuffled order."""
    rows = np.unique(slots(points, cell_m), return_index=True)[1]
    return points.take(np.random.default_rng(0).permutation(rows), axis=0)
