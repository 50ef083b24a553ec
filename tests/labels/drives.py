"""Small drives among boxes, with rays in closed form. The road is z = 0."""

from dataclasses import dataclass, replace

import numpy as np

import voxtide as vt
from tests.mapping.scenes import PERIOD_NS, ROAD, Lidar
from tests.solids import Cuboid
from voxtide.core.poses import invert, make_pose, transform
from voxtide.labels.classes import choose_scheme
from voxtide.labels.pipeline import label_frames
from voxtide.labels.stages import Stages

LIDAR = Lidar(48, (-25, 4), 0.5)
GRID = vt.GridSpec((-8, -10, -1), 0.4, (70, 45, 10))
MOUNT = make_pose((0, 0, 1.8))


class Frames(vt.Log):
    name, format, ground_z_m = "drive", "memory", 0.0

    def __init__(self, frames, class_names=()):
        self.frames, self.class_names = list(frames), class_names

    def __len__(self):
        return len(self.frames)

    def _read(self, index):
        return self.frames[index]

    def with_sweeps(self, change):
        """Return the log with `change(index, sweep)` in place of each sweep."""
        frames = [replace(f, sweeps=(change(i, f.sweeps[0]),)) for i, f in enumerate(self.frames)]
        return Frames(frames, self.class_names)


@dataclass(frozen=True)
class Car:
    """A box that drives along x from `start_s` on."""

    x_m: float
    y_m: float
    speed_mps: float
    start_s: float = 0.0
    size_m: tuple = (4.2, 1.8, 1.5)

    def solid(self, time_s):
        x_m = self.x_m + self.speed_mps * max(time_s - self.start_s, 0)
        length, width, height = self.size_m
        across = self.y_m - width / 2, self.y_m + width / 2
        return Cuboid((x_m - length / 2, x_m + length / 2), across, (0, height))

    def box(self, time_s, scale, name):
        solid = self.solid(time_s)
        centre = np.mean([solid.x_m, solid.y_m, solid.z_m], axis=1)
        return vt.Box(make_pose(centre), tuple(np.multiply(self.size_m, scale)), "car", name)


def drive(solids=(), cars=(), *, frames=12, speed_mps=4.0, yaw=0.0, box_scale=None, lidar=LIDAR):
    """Return a log of an ego that moves along x, turned by `yaw`. `box_scale` gives cars boxes."""
    cos, sin, made = np.cos(yaw), np.sin(yaw), []
    for index in range(frames):
        time_s = index / 10
        world_from_ego = make_pose((speed_mps * time_s, 0, 0))
        world_from_ego[:2, :2] = [[cos, -sin], [sin, cos]]
        sensor = world_from_ego @ MOUNT
        scene = [ROAD, *solids, *(car.solid(time_s) for car in cars)]
        points = transform(invert(sensor), lidar.scan(scene, sensor[:3, 3], index))
        sweep = vt.Sweep(points.astype(np.float32), sensor, index * PERIOD_NS)
        boxes = [car.box(time_s, box_scale, str(i)) for i, car in enumerate(cars) if box_scale]
        made.append(vt.Frame(index * PERIOD_NS, world_from_ego, (sweep,), boxes=tuple(boxes)))
    return Frames(made)


def label(log, grid=GRID, threads=1, **stages):
    """Return each frame's occupancy, and the class names."""
    scheme = choose_scheme(log)
    frames = label_frames(log, grid, scheme, Stages(**stages), threads)
    return [labelled.occupancy for labelled in frames], scheme.names


def centres_world(occupancy):
    cells = np.indices(occupancy.grid.shape).reshape(3, -1).T
    centres = transform(occupancy.world_from_grid, occupancy.grid.centres_m(cells))
    return centres.reshape(*occupancy.grid.shape, 3)


def within(occupancy, solid, margin_m=0.0):
    """Return the cells whose centres lie in a cuboid."""
    lower, upper = np.transpose([solid.x_m, solid.y_m, solid.z_m])
    centres = centres_world(occupancy)
    return ((centres > lower - margin_m) & (centres < upper + margin_m)).all(axis=-1)


def cells_of(occupancy, points_world):
    """Return the cells that hold some points, as a mask."""
    cells, _ = occupancy.grid.locate(transform(invert(occupancy.world_from_grid), points_world))
    mask = np.zeros(occupancy.grid.shape, bool)
    mask[tuple(cells.T)] = True
    return mask
