"""Objects as unions of convex solids, with every face wound to look outwards."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F64
from voxtide.core.classes import OCC3D_CLASSES
from voxtide.sim.materials import MATERIALS
from voxtide.sim.scene import I32, SHEET, Mesh

Span = tuple[float, float]
Colour = tuple[int, int, int]


class Look(NamedTuple):
    """A surface's material and colour."""

    material: str
    colour: Colour


@cache
def _tube_faces(corners: int, rings: int = 2) -> I32:
    """Return the faces that join anticlockwise rings, from the bottom up, and cap both ends."""
    faces = []
    for base in range(0, (rings - 1) * corners, corners):
        for corner in range(corners):
            a, b = base + corner, base + (corner + 1) % corners
            faces += [(a, b, b + corners), (a, b + corners, a + corners)]
    top = (rings - 1) * corners
    for corner in range(1, corners - 1):
        faces += [(0, corner + 1, corner), (top, top + corner, top + corner + 1)]
    return np.array(faces, np.int32)


@cache
def _circle(corners: int) -> F64:
    angles = np.arange(corners) * 2 * np.pi / corners
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


_BALL = np.concatenate(
    [
        np.column_stack([radius * _circle(6), np.full(6, z)])
        for radius, z in ((0.5, -1.0), (1.0, -0.35), (1.0, 0.35), (0.5, 1.0))
    ]
)


class Shape:
    """An object of one class, put together in its own frame."""

    def __init__(self, category: str, wheelbase_m: float = 0.3) -> None:
        self.category = category
        self.wheelbase_m = wheelbase_m
        """Between the two points, either side of its middle, by which it follows a path."""
        self._parts: list[tuple[ArrayLike, I32, Look, bool]] = []

    def box(
        self, look: Look, x: Span, y: Span, z: Span, top: tuple[Span, Span] | None = None
    ) -> None:
        """Add a box from rising spans. `top` gives its upper face other spans in x and y."""
        corners = [
            (xs[i], ys[j], height)
            for (xs, ys), height in zip(((x, y), top or (x, y)), z, strict=True)
            for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))
        ]
        self._parts.append((corners, _tube_faces(4), look, True))

    def slab(self, look: Look, outline: Sequence[Span], half_m: float, lean: float = 0.0) -> None:
        """Add a convex anticlockwise (x, z) outline, `half_m - lean * z` thick either way in y."""
        corners = [(x, side * (half_m - lean * z), z) for side in (1, -1) for x, z in outline]
        self._parts.append((corners, _tube_faces(len(outline)), look, True))

    def rod(
        self, look: Look, start: ArrayLike, end: ArrayLike, radius_m: float | Span, sides: int = 6
    ) -> None:
        """Add a cylinder, or a cone if each end has a radius of its own."""
        ends = np.array([start, end], np.float64)
        x, y, z = (ends[1] - ends[0]).tolist()
        length, flat = (x * x + y * y + z * z) ** 0.5, (x * x + y * y) ** 0.5
        u, v = (-y / flat, x / flat) if flat else (1.0, 0.0)
        across = [(u, v, 0.0), (-z * v / length, z * u / length, (x * v - y * u) / length)]
        ring = _circle(sides) @ np.array(across)
        first, last = radius_m if isinstance(radius_m, tuple) else (radius_m, radius_m)
        corners = np.concatenate([ends[0] + first * ring, ends[1] + last * ring])
        self._parts.append((corners, _tube_faces(sides), look, True))

    def ball(self, look: Look, centre: ArrayLike, radii_m: ArrayLike) -> None:
        """Add a faceted ellipsoid."""
        corners = _BALL * np.asarray(radii_m) + np.asarray(centre)
        self._parts.append((corners, _tube_faces(6, 4), look, True))

    def sheets(self, look: Look, triangles: F64) -> None:
        """Add (N, 3, 3) triangles that have no inside."""
        faces = np.arange(3 * len(triangles), dtype=np.int32).reshape(-1, 3)
        self._parts.append((triangles.reshape(-1, 3), faces, look, False))

    def mesh(self, instance: int = 0) -> Mesh:
        """Return what has been added."""
        corners, faces, looks, closed = zip(*self._parts, strict=True)
        vertices = [np.asarray(part, np.float32) for part in corners]
        part = np.repeat(np.arange(len(faces)), [len(part) for part in faces])
        starts = np.cumsum([0, *map(len, vertices)], dtype=np.int32)
        return Mesh(
            vertices=np.concatenate(vertices),
            faces=np.concatenate(faces) + starts[part, None],
            solids=np.where(closed, np.cumsum(closed) - 1, SHEET).astype(np.int32)[part],
            classes=np.full(len(part), OCC3D_CLASSES.index(self.category), np.uint8),
            instances=np.full(len(part), instance, np.int32),
            colours=np.array([look.colour for look in looks], np.uint8)[part],
            materials=np.array([MATERIALS.index(look.material) for look in looks], np.uint8)[part],
        )


def moved(mesh: Mesh, target_from_source: F64) -> Mesh:
    """Return a mesh in another frame."""
    vertices = mesh.vertices @ target_from_source[:3, :3].T + target_from_source[:3, 3]
    return replace(mesh, vertices=vertices.astype(np.float32))


def merged(meshes: Sequence[Mesh]) -> Mesh:
    """Return many meshes as one, with their solids numbered apart."""
    faces, solids, vertex, solid = [], [], 0, 0
    for mesh in meshes:
        faces.append(mesh.faces + vertex)
        solids.append(np.where(mesh.solids < 0, mesh.solids, mesh.solids + solid))
        vertex += len(mesh.vertices)
        solid += max(int(mesh.solids.max()) + 1, 0)
    rest = ("vertices", "classes", "instances", "colours", "materials")
    return Mesh(
        faces=np.concatenate(faces),
        solids=np.concatenate(solids),
        **{name: np.concatenate([getattr(mesh, name) for mesh in meshes]) for name in rest},
    )


def either_way(half_m: float, middle_m: float = 0.0) -> Span:
    """Return the span around a middle."""
    return middle_m - half_m, middle_m + half_m
