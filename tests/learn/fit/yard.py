"""A textured yard, drawn by rays against boxes with no code of the simulator's or the fit's."""

from dataclasses import replace

import numpy as np
from PIL import Image
from scipy.ndimage import map_coordinates

import voxtide as vt
from voxtide.core.frame import Camera, Frame
from voxtide.core.log import Log
from voxtide.core.poses import make_pose

SIZE, LENS = (80, 176), np.array([[130.0, 0, 87.5], [0, 130, 30], [0, 0, 1]])
NAMES = ("road", "building", "car", "sky")
ROAD = (-99, -99, -1), (99, 99, 0)
WALL = (9.0, -9, 0), (10, 9, 2.5)
SIDES = [((-9, y, 0), (30, y + 1, 2.5)) for y in (-5.2, 4.2)]
NOISE = np.random.default_rng(0).random((64, 64, 64))


def mount(left_m=0.0, yaw_deg=0.0):
    roll, yaw = np.radians([-90, yaw_deg - 90])
    return make_pose((0, left_m, 1.5), roll_rad=roll, yaw_rad=yaw)


STEREO = {"left": mount(0.25), "right": mount(-0.25)}
MONO = {"front": mount()}
RING = {"front": mount(), "left": mount(0, 90), "right": mount(0, -90)}


def draw(camera, boxes, plain=()):
    """Return the picture, mask and depth of (corners, class) boxes, which carry their textures."""
    rays = camera.rays(np.indices(SIZE).reshape(2, -1)[::-1].T)
    pose = camera.world_from_camera
    origin, directions = pose[:3, 3], rays / rays[:, 2:] @ pose[:3, :3].T + 1e-9
    depth, grey = np.full(len(rays), np.inf), np.full(len(rays), 230.0)
    mask = np.full(len(rays), NAMES.index("sky"), np.uint8)
    for corners, name in boxes:
        ends = (np.array(corners)[:, None] - origin) / directions
        enter, leave = ends.min(0).max(1), ends.max(0).min(1)
        met = (enter > 0) & (enter < leave) & (enter < depth)
        places = (origin + directions[met] * enter[met, None] - corners[0]).T
        texture = sum(map_coordinates(NOISE, places * k, order=1, mode="grid-wrap") for k in (2, 6))
        depth[met], mask[met] = enter[met], NAMES.index(name)
        grey[met] = 120 if name in plain else 120 * texture
    image = np.repeat(grey.reshape(*SIZE, 1), 3, 2).astype(np.uint8)
    return image, mask.reshape(SIZE), depth.reshape(SIZE)


class Yard(Log):
    """A drive along x at 10 Hz. `car` gives a box's corners at each time."""

    name, format, class_names, ground_z_m = "yard", "test", NAMES, 0.0

    def __init__(
        self, rig, frames, speed_mps=0.0, *, car=None, sides=False, plain=(), masks=False, **lens
    ):
        self.frames = []
        for index in range(frames):
            pose, time_ns, cameras = make_pose((speed_mps * index / 10, 0, 0)), index * 10**8, []
            boxes = [(ROAD, "road"), *((box, "building") for box in [WALL, *SIDES * sides])]
            boxes += [(car(index / 10), "car")] if car else []
            for name, ego_from_camera in rig.items():
                camera = Camera(name, pose @ ego_from_camera, LENS, time_ns, None, **lens)
                image, mask, _ = draw(camera, boxes, plain)
                cameras.append(replace(camera, image=image.copy, mask=mask.copy if masks else None))
            self.frames.append(Frame(time_ns, pose, (), tuple(cameras)))

    def __len__(self):
        return len(self.frames)

    def _read(self, index):
        return self.frames[index]

    def save(self, folder):
        """Write a plain folder of pictures, poses and a rig that does not say where the road is."""
        rig = ""
        for camera in self[0].cameras:
            (folder / camera.name).mkdir(parents=True)
            rig += f'[[camera]]\nimages = "{camera.name}"\nintrinsics = {LENS.tolist()}\n'
            rig += f"ego_from_sensor = {camera.world_from_camera.tolist()}\n"
        for index, frame in enumerate(self):
            for camera in frame.cameras:
                Image.fromarray(camera.image()).save(folder / camera.name / f"{index}.png")
        (folder / "rig.toml").write_text(rig)
        np.savetxt(folder / "poses.txt", [frame.world_from_ego[:3].ravel() for frame in self])
        return folder


def states_in(labels, lower_m, upper_m):
    """Return each `State`'s share of the voxels whose centres are in a box of the world."""
    centres = labels.grid.centres_m(np.indices(labels.grid.shape).reshape(3, -1).T)
    centres += labels.world_from_grid[:3, 3]
    states = labels.state.ravel()[((centres > lower_m) & (centres < upper_m)).all(1)]
    assert len(states)
    return np.bincount(states, minlength=len(vt.State)) / len(states)
