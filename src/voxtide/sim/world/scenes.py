"""Scenes by name."""

from dataclasses import replace

import numpy as np

from voxtide.sim.motion import Motion
from voxtide.sim.scene import GROUND, Actor, Scene
from voxtide.sim.world.shape import Look, Shape, merged


def make_scene(name: str = "street", seed: int = 0, duration_s: float = 4.0) -> Scene:
    """Return a scene, the same for the same arguments."""
    rng, end = np.random.default_rng(seed), 150 + 8 * duration_s
    road, walls, car = Shape("driveable_surface"), Shape("manmade"), Shape("car")
    quad = np.array([(-150, -150, 0), (end, -150, 0), (end, 150, 0), (-150, 150, 0)], float)
    road.sheets(Look("asphalt", (80, 80, 84)), quad[[[0, 1, 2], [0, 2, 3]]])
    for x in np.arange(-60, end - 60, 15.0):
        for y in (-20, 10):
            walls.box(Look("brick", (160, 100, 80)), (x, x + 12), (y, y + 10), (-1, rng.uniform(5, 9)))
    car.box(Look("paint", (160, 30, 30)), (-2.2, 2.2), (-0.9, 0.9), (0.2, 1.5))
    times = np.array([-1, duration_s + 4])
    ego = Motion(times, np.outer(8 * times, np.eye(6)[0]))
    other = Motion(times, np.outer(15 + 5 * times, np.eye(6)[0]) + 3.5 * np.eye(6)[1])
    ground = replace(road.mesh(), solids=np.full(2, GROUND, np.int32))
    actor = Actor(car.mesh(1), other, (4.4, 1.8, 1.5), "car", 1)
    return Scene(name, merged([ground, walls.mesh()]), (actor,), ego)
