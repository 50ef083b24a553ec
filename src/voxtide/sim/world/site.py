"""A scene under construction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F64
from voxtide.sim.motion import Motion
from voxtide.sim.scene import Actor, Dust, Mesh, Scene
from voxtide.sim.world import ego
from voxtide.sim.world.chance import Rng, stream
from voxtide.sim.world.footprints import Claims, Footprint
from voxtide.sim.world.ground import ground_mesh
from voxtide.sim.world.layout import Layout
from voxtide.sim.world.paths import TICK_S, WARM_UP_S, Path, lane
from voxtide.sim.world.road import Road
from voxtide.sim.world.shape import Shape, Span, merged, moved

_FIRST_TICK = round((WARM_UP_S - 1) / TICK_S)
"""Motions are kept from a second before time 0."""
_HEADROOM_M, _MARGIN_M, _BUILT_M = 2.4, 0.05, 100.0


class Order(NamedTuple):
    """What a scene is asked to be."""

    seed: int
    times_s: F64
    debris: Sequence[str]
    driven_m: float = 0.0
    """The length of the route, if the ego is to be driven step by step."""


class Cue(NamedTuple):
    """An actor whose motion begins, at `time_s` on its own clock, when the ego reaches `s_m`."""

    instance: int
    s_m: float
    time_s: float
    halt_m: Span = (np.inf, np.inf)
    """It also begins if the ego stands still within this span of s."""


class Site:
    """Takes objects one by one, and refuses any that would meet an earlier one.

    The placing methods return an instance, 0 for background, or None for a refusal. An object with
    a `role` is the scene's subject and is never refused.
    """

    def __init__(self, order: Order, layout: Layout, ego_s_m: F64, run_up_m: float = 0.0) -> None:
        self.order, self.layout, self.ego_s_m = order, layout, ego_s_m
        self.times_s = order.times_s
        start_m = float(np.interp(0, self.times_s, ego_s_m)) - run_up_m * bool(order.driven_m)
        end_m = max(float(ego_s_m[-1]), start_m + order.driven_m)
        self.road = Road(layout, (start_m, end_m), self.rng("terrain"))
        self.built_m: Span = (start_m - _BUILT_M, end_m + _BUILT_M)
        self.claims, self.instances = Claims(), 0
        self.actors: list[Actor] = []
        self.dust: list[Dust] = []
        self.cues: list[Cue] = []
        self.obstacles: list[F64] = []
        """The rectangles of what stands still and is no actor."""
        self._meshes = [ground_mesh(self.road, self.rng("ground"))]
        self._subjects: dict[str, int] = {}
        self._places: dict[str, tuple[float, float, float]] = {}
        self._claim_for_ego()

    def rng(self, purpose: str) -> Rng:
        """Return this scene's generator for one purpose."""
        return stream(self.order.seed, purpose)

    def mark(self, role: str, s_m: float, d_m: float) -> tuple[float, float, float]:
        """Name a place on the ground, and return it."""
        x, y, z = self.road.point(s_m, d_m).tolist()
        self._places[role] = x, y, z
        return x, y, z

    def fix(
        self,
        shape: Shape,
        s_m: float,
        d_m: float,
        yaw: float = 0.0,
        *,
        upright: bool = False,
        role: str = "",
    ) -> int | None:
        """Add something that has no box. Debris and subjects get an instance."""
        instance = self.instances + 1 if role or shape.category == "others" else 0
        mesh, (back, front) = shape.mesh(instance), _axles(s_m, d_m, yaw, 0.5)
        states = self.road.states(back, front)
        states[:, 3:5] *= not upright
        low = mesh.vertices[mesh.vertices[:, 2] < _HEADROOM_M, :2]
        if len(low):
            footprint = _footprint(0, states, back, front, low.min(axis=0), low.max(axis=0))
            if not (role or self.claims.allow(footprint)):
                return None
            self.claims.add(footprint)
            self.obstacles.append(footprint.rectangles[0])
        self._meshes.append(moved(mesh, Motion(np.zeros(1), states).at(0.0)))
        self._enrol(instance, role, s_m, d_m)
        return instance

    def park(
        self, shape: Shape, s_m: float, d_m: float, yaw: float = 0.0, role: str = ""
    ) -> int | None:
        """Add an actor that stands still."""
        return self._act([(shape, *_axles(s_m, d_m, yaw, shape.wheelbase_m))], _FIRST_TICK, role)

    def move(self, shapes: Sequence[Shape], path: Path, along_m: F64, role: str = "") -> int | None:
        """Add an actor whose middle is so far along a path at each tick, and one that it tows."""
        moving = np.flatnonzero(np.diff(along_m[_FIRST_TICK:]) > 1e-9) + _FIRST_TICK
        first, last = (moving[0], moving[-1] + 1) if len(moving) else (_FIRST_TICK, _FIRST_TICK)
        back_m, bodies = along_m[first : last + 1] - shapes[0].wheelbase_m / 2, []
        # The first body's back axle is the hinge, which a towed body trails from.
        hinge = path.at(back_m)
        for shape, way in zip(shapes, (1, -1), strict=False):
            chord = path.at(back_m + way * shape.wheelbase_m) - hinge
            end = hinge + shape.wheelbase_m * chord / np.hypot(*chord.T)[:, None]
            bodies.append((shape, hinge, end) if way > 0 else (shape, end, hinge))
        return self._act(bodies, int(first), role)

    def scene(self, name: str) -> Scene:
        """Return the finished scene."""
        speed_mps = np.gradient(self.ego_s_m, TICK_S)
        states = ego.ego_states(self.road, self.ego_s_m, speed_mps, np.gradient(speed_mps, TICK_S))
        motion = Motion(self.times_s[_FIRST_TICK:], states[_FIRST_TICK:])
        static, actors, dust = merged(self._meshes), tuple(self.actors), tuple(self.dust)
        return Scene(name, static, actors, motion, dust, self._subjects, self._places)

    def _act(self, bodies: list[tuple[Shape, F64, F64]], tick: int, role: str) -> int | None:
        actors, footprints = [], []
        for instance, (shape, back, front) in enumerate(bodies, self.instances + 1):
            mesh, states = shape.mesh(instance), self.road.states(back, front)
            size_m = _size_m(mesh)
            half_m = np.array(size_m[:2]) / 2
            footprints.append(_footprint(tick, states, back, front, -half_m, half_m))
            motion = Motion(self.times_s[tick : tick + len(states)], states)
            actors.append(Actor(mesh, motion, size_m, shape.category, instance))
        if not (role or all(map(self._has_room, footprints))):
            return None
        for footprint in footprints:
            self.claims.add(footprint)
        self.actors += actors
        self._enrol(actors[0].instance, role, *(bodies[0][1][0] + bodies[0][2][0]) / 2)
        self.instances = actors[-1].instance
        return actors[0].instance

    def _has_room(self, footprint: Footprint) -> bool:
        first_m, last_m = self.road.span_m
        on_ground = first_m + 4 < footprint.s_m[0] and footprint.s_m[1] < last_m - 4
        return on_ground and self.claims.allow(footprint)

    def _enrol(self, instance: int, role: str, s_m: float, d_m: float) -> None:
        self.instances = max(self.instances, instance)
        if role:
            self._subjects[role] = instance
            self.mark(role, s_m, d_m)

    def _claim_for_ego(self) -> None:
        d_m, half_m = self.layout.ego_d_m, ego.WIDTH_M / 2 + 0.1
        if self.order.driven_m:
            self.claims.keep_clear((-np.inf, np.inf), (d_m - half_m, d_m + half_m))
            return
        back, front = (
            lane(d_m).at(self.ego_s_m[_FIRST_TICK:] + ahead_m) for ahead_m in (0, ego.WHEELBASE_M)
        )
        room_m = np.array([ego.LENGTH_M / 2 + 1, half_m])
        states = self.road.states(back, front)
        self.claims.add(_footprint(_FIRST_TICK, states, back, front, -room_m, room_m))


def _axles(s_m: float, d_m: float, yaw: float, wheelbase_m: float) -> tuple[F64, F64]:
    middle, reach = np.array([[s_m, d_m]]), np.array([np.cos(yaw), np.sin(yaw)]) * wheelbase_m / 2
    return middle - reach, middle + reach


def _size_m(mesh: Mesh) -> tuple[float, float, float]:
    x, y, z = abs(mesh.vertices).max(axis=0).tolist()
    return 2 * x, 2 * y, z


def _footprint(tick: int, states: F64, back: F64, front: F64, low: F64, high: F64) -> Footprint:
    """Return the footprint of a body whose corners in its own frame are `low` and `high`."""
    offset, (half_x, half_y) = complex(*(low + high) / 2), (high - low) / 2 + _MARGIN_M
    centre = states[:, 0] + 1j * states[:, 1] + offset * np.exp(1j * states[:, 5])
    rectangles = np.empty((len(states), 5))
    rectangles.T[:3] = centre.real, centre.imag, states[:, 5]
    rectangles[:, 3:] = half_x, half_y
    # A mover is as much longer as it travels between ticks.
    rectangles[1:, 3] += abs(centre[1:] - centre[:-1]) / 2
    heading = (front - back) @ (1, 1j)
    heading /= abs(heading)
    middle = (front + back) @ (0.5, 0.5j) + offset * heading
    cos, sin = abs(heading.real), abs(heading.imag)
    # Bends stretch s, and make a straight body stray in d.
    reach_s = 1.5 * (half_x * cos + half_y * sin)
    reach_d = half_x * sin + half_y * cos + half_x**2 / 100
    return Footprint(
        tick,
        rectangles,
        ((middle.real - reach_s).min(), (middle.real + reach_s).max()),
        ((middle.imag - reach_d).min(), (middle.imag + reach_d).max()),
    )
