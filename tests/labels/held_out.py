"""Labels built by hand: a road, and a wall 8 m ahead, with a sweep to test them."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from voxtide.core.frame import Frame, Sweep
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy, State
from voxtide.core.poses import make_pose
from voxtide.labels.classes import ClassScheme
from voxtide.labels.labelled import Labelled
from voxtide.labels.quality import measure
from voxtide.tracking.motion import Motion
from voxtide.tracking.scan import Scan

GRID = GridSpec((-4.0, -8.0, -0.75), 0.5, (40, 32, 10))
ROAD_LAYER, WALL = 1, 24
SENSOR_M = (0.0, 0.1, 1.6)
SCHEME = ClassScheme(
    ("ground", "static", "mover"), np.full(256, 255, np.uint8), np.arange(256) == 0, 0, 1, 2
)


def street():
    state = np.full(GRID.shape, State.FREE, np.uint8)
    state[:, :, :ROAD_LAYER] = state[WALL + 1 :] = State.UNOBSERVED
    state[: WALL + 1, :, ROAD_LAYER] = state[WALL, :, ROAD_LAYER:] = State.OCCUPIED
    return state


def wall_points(x_m=8.25):
    y, z = np.meshgrid(np.arange(-2.95, 3, 0.1), np.arange(0.55, 3, 0.1))
    return np.column_stack([np.full(y.size, x_m), y.ravel(), z.ravel()])


def labelled(state, *clouds, sensors_m=(SENSOR_M,), world_from_ego=None, owners=None, time_ns=0):
    """Return labels that are `state` with or without the clouds, which are in the ego frame."""
    pose = np.eye(4) if world_from_ego is None else world_from_ego
    sweeps = tuple(
        Sweep((np.reshape(cloud, (-1, 3)) - at).astype(np.float32), pose @ make_pose(at), time_ns)
        for cloud, at in zip(clouds, sensors_m, strict=False)
    )
    motion = Motion.still(Scan.of(Frame(time_ns, pose, sweeps)))
    semantics, top_m = np.ones(GRID.shape, np.uint8), np.full(GRID.shape, np.nan, np.float32)
    semantics[:, :, ROAD_LAYER], top_m[:WALL, :, ROAD_LAYER] = SCHEME.ground, 0.0
    occupancy = Occupancy(GRID, state, pose, time_ns, semantics, top_m=top_m)
    return Labelled(occupancy, motion if owners is None else replace(motion, owners=owners), state)


def quality_of(labels, agreement=(0, 0)):
    return measure(labels, SCHEME, SimpleNamespace(agreement=lambda *_: agreement))
