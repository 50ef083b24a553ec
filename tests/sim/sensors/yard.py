"""Scenes of boxes, simple enough to work out by hand."""

from itertools import product

import numpy as np

import voxtide as vt
from voxtide.core.classes import OCC3D_CLASSES
from voxtide.sim.materials import MATERIALS
from voxtide.sim.motion import Motion
from voxtide.sim.scene import Actor, Mesh, Scene

_SIDES = np.array(
    [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
)
_FACES = np.concatenate([_SIDES[:, :3], _SIDES[:, [0, 2, 3]]])
ROAD = ((-500, 500), (-500, 500), (-1, 0))
WALL = ((20, 21), (-30, 30), (0, 30))
CAR = ((-2, 2), (-1, 1), (0, 1.5))


def blocks(*bounds, name="manmade", material="concrete", grey=128, instance=0):
    count = 12 * len(bounds)
    return Mesh(
        np.array([corner for box in bounds for corner in product(*box)], np.float32),
        np.concatenate([_FACES + 8 * i for i in range(len(bounds))]).astype(np.int32),
        np.arange(count, dtype=np.int32) // 12,
        np.full(count, OCC3D_CLASSES.index(name), np.uint8),
        np.full(count, instance, np.int32),
        np.full((count, 3), grey, np.uint8),
        np.full(count, MATERIALS.index(material), np.uint8),
    )


def steady(x=0.0, y=0.0, yaw=0.0, *, vx=0.0, vy=0.0, turn=0.0):
    times_s = np.array([-1.0, 100.0])
    return Motion(times_s, np.outer(times_s, [vx, vy, 0, 0, 0, turn]) + np.r_[x, y, 0, 0, 0, yaw])


def car(motion, instance=1, bounds=CAR):
    size_m = tuple(float(upper - lower) for lower, upper in bounds)
    return Actor(blocks(bounds, name="car", instance=instance), motion, size_m, "car", instance)


def yard(static=None, actors=(), ego=None, clouds=(), frames=10, seed=0, **effects):
    """Return a log from perfect sensors 2 m up, but for the effects named."""
    scene = Scene("yard", static or blocks(ROAD, WALL), tuple(actors), ego or steady(), clouds)
    perfect = vars(vt.SimOptions(lidar_height_m=2.0).without_noise())
    return vt.simulate(scene, seed=seed, frames=frames, options=vt.SimOptions(**perfect | effects))
