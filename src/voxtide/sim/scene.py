"""A simulated world: what sensors cast their rays at, and what truth is made from."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from voxtide.core.arrays import F32, U8
from voxtide.sim.motion import Motion

I32 = NDArray[np.int32]

SHEET, GROUND = -1, -2
"""Values of `Mesh.solids`: a face with no inside, such as a leaf; and one with earth under it."""


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles, with a row for each face in every array but `vertices`."""

    vertices: F32
    """(V, 3)"""
    faces: I32
    """(F, 3)"""
    solids: I32
    """The closed convex solid that a face bounds, or SHEET or GROUND. A solid's faces are in a
    row, and solids may overlap."""
    classes: U8
    """Indices into `OCC3D_CLASSES`."""
    instances: I32
    """The object that a face belongs to, from 1; 0 for background such as road and buildings."""
    colours: U8
    """(F, 3) RGB, before texture and light."""
    materials: U8
    """Indices into `sim.materials.MATERIALS`."""


@dataclass(frozen=True, eq=False)
class Actor:
    """A rigid object with a box, moving or not. Its frame is at its bottom centre, x forward."""

    mesh: Mesh
    motion: Motion
    size_m: tuple[float, float, float]
    category: str
    instance: int
    """Its track's id, as in its mesh. Each half of an articulated bus is an actor."""


@dataclass(frozen=True)
class Dust:
    """A drifting ball of haze that returns some beams and is no obstacle."""

    centre_m: tuple[float, float, float]
    velocity_mps: tuple[float, float, float]
    radius_m: float
    returns_per_m: float
    start_s: float
    stop_s: float


@dataclass(frozen=True, eq=False)
class Scene:
    """The world frame has z up. The ego's is on the road under its rear axle, x forward."""

    name: str
    static: Mesh
    """In the world frame."""
    actors: tuple[Actor, ...]
    ego: Motion
    dust: tuple[Dust, ...] = ()
    subjects: Mapping[str, int] = field(default_factory=dict)
    """The instance that plays each role in a named scene."""
    places_m: Mapping[str, tuple[float, float, float]] = field(default_factory=dict)
    """Where on the ground each role starts, in the world frame. A pothole has only this."""
