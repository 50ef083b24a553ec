"""Small scenes, and their truth worked out slowly by other means than the kernel's."""

from itertools import product

import numpy as np
from scipy.spatial import ConvexHull

from voxtide.core.poses import invert, transform
from voxtide.sim.motion import Motion
from voxtide.sim.scene import GROUND, SHEET, Actor, Mesh, Scene

ROAD, WALL, LEAF, CAR = 11, 15, 16, 4


def hull(points, label=WALL, instance=0):
    points = np.float32(points)
    return points[ConvexHull(points).simplices], 0, label, instance


def box(lower, upper, label=WALL, instance=0):
    return hull(list(product(*zip(lower, upper, strict=True))), label, instance)


def sheet(corners):
    return np.float32(corners).reshape(-1, 3, 3), SHEET, LEAF, 0


def quad(a, b, c, d, label=ROAD):
    return np.float32([(a, b, c), (a, c, d)]), GROUND, label, 0


def level(z, west=-50, east=50, label=ROAD):
    return quad((west, -50, z), (east, -50, z), (east, 50, z), (west, 50, z), label)


def mesh(*parts):
    corners = np.concatenate([np.zeros((0, 3, 3), np.float32), *(part[0] for part in parts)])
    rows = [(k if p[1] == 0 else p[1], *p[2:]) for k, p in enumerate(parts) for _ in p[0]]
    solids, classes, instances = np.int32(rows).reshape(-1, 3).T
    faces = np.arange(3 * len(rows), dtype=np.int32).reshape(-1, 3)
    looks = np.zeros(faces.shape, np.uint8), np.zeros(len(faces), np.uint8)
    return Mesh(corners.reshape(-1, 3), faces, solids, np.uint8(classes), instances, *looks)


def car(start, end, instance=7):
    """A 1 m cube that goes from one state to another between 0 and 1 s."""
    body = mesh(box((-0.5, -0.5, 0), (0.5, 0.5, 1), CAR, instance))
    motion = Motion(np.array([0.0, 1.0]), np.array([start, end], float))
    return Actor(body, motion, (1.0, 1.0, 1.0), "car", instance)


def scene(*parts, actors=()):
    return Scene("test", mesh(*parts), tuple(actors), Motion(np.zeros(1), np.zeros((1, 6))))


def overlaps(triangle, centres, half):
    """Which cubes meet a triangle: those that none of the 13 separating axes parts from it."""
    edges = triangle - np.roll(triangle, 1, axis=0)
    crossed = np.cross(edges[:, None], np.eye(3)).reshape(-1, 3)
    axes = np.vstack([np.eye(3), np.cross(*edges[:2]), crossed])
    along, middle, reach = triangle @ axes.T, centres @ axes.T, half * np.abs(axes).sum(axis=1)
    return ((along.min(axis=0) <= middle + reach) & (along.max(axis=0) >= middle - reach)).all(1)


def inside(parts, points):
    """Which world points are within a solid's half-spaces, or straight under a ground face."""
    found = np.zeros(len(points), bool)
    for corners, kind, *_ in parts:
        if kind == 0:
            planes = ConvexHull(corners.reshape(-1, 3)).equations
            found |= (points @ planes[:, :3].T + planes[:, 3] < 0).all(axis=1)
        for a, b, c in corners.astype(float) if kind == GROUND else ():
            u, v, rise = np.linalg.solve(np.array([b - a, c - a, (0, 0, 1)]).T, (points - a).T)
            found |= (u >= 0) & (v >= 0) & (u + v <= 1) & (rise < 0)
    return found


def occupied(parts, grid, world_from_grid, tolerance_m):
    centres = grid.centres_m(np.argwhere(np.ones(grid.shape)))
    found = inside(parts, transform(world_from_grid, centres))
    for triangle in transform(invert(world_from_grid), np.concatenate([p[0] for p in parts])):
        found |= overlaps(triangle, centres, grid.voxel_size_m / 2 + tolerance_m)
    return found.reshape(grid.shape)


def outer_points(parts, rng, per_m2):
    """Random world points on faces, less those that another part buries."""
    kept = []
    for part in parts:
        a, b, c = part[0].astype(float).swapaxes(0, 1)
        counts = 50 + (per_m2 / 2 * np.linalg.norm(np.cross(b - a, c - a), axis=1)).astype(int)
        weights = rng.dirichlet(np.ones(3), counts.sum())
        points = np.einsum("nc,ncx->nx", weights, np.repeat(part[0], counts, axis=0))
        kept.append(points[~inside([p for p in parts if p is not part], points)])
    return np.concatenate(kept)
