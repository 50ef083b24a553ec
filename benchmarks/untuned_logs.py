"""Simulated logs of kinds that no rule or kernel was tuned to, saved as a user would have them."""

from dataclasses import dataclass, replace
from unittest.mock import patch

import numpy as np

import voxtide as vt
from voxtide.core.poses import make_pose
from voxtide.sim.motion import Motion
from voxtide.sim.scene import Scene
from voxtide.sim.sensors.beams import LIDARS, LidarModel
from voxtide.sim.world.shape import Look, Shape
from voxtide.store.plain.tables import pose_line

SEED = 1207
_DENSE = LidarModel(np.linspace(15.0, -25.0, 128), 1800, 0.1, 245.0)


@dataclass(frozen=True)
class Input:
    """A sensor in a scene, and the grid that its user would ask for."""

    title: str
    frames: int
    lidar: LidarModel
    pitch_deg: float = 0.0
    indoors: bool = False
    voxel_size_m: float = 0.4
    half_width_m: float = 40.0
    height_m: float = 6.4

    @property
    def sizes(self):
        return {name: getattr(self, name) for name in ("voxel_size_m", "half_width_m", "height_m")}

    def simulated(self):
        options = vt.SimOptions(lidar_height_m=0.6 if self.indoors else 1.9, boxes=False)
        scene = _room() if self.indoors else "street"
        with patch.dict(LIDARS, {options.lidar: self.lidar}):
            log = vt.simulate(scene, seed=SEED, frames=self.frames, options=options)
        log._rig._lidar.ego_from_sensor @= make_pose(pitch_rad=np.radians(self.pitch_deg))
        return log

    def save(self, folder):
        """Write scans and the sensor's poses, with no rig, classes or boxes."""
        (folder / "scans").mkdir(parents=True, exist_ok=True)
        poses = []
        for index, frame in enumerate(self.simulated()):
            np.save(folder / "scans" / f"{index}.npy", frame.sweeps[0].points)
            poses.append(pose_line(frame.sweeps[0].world_from_sensor))
        (folder / "poses.txt").write_text("".join(poses))


INPUTS = {
    "indoor": Input(
        "16 beams indoors, 5 cm",
        12,
        LIDARS["16"],
        indoors=True,
        voxel_size_m=0.05,
        half_width_m=10.0,
        height_m=4.0,
    ),
    "far": Input("128 beams, 200 m", 12, _DENSE, half_width_m=140.0),
    "solid-state": Input("Solid-state", 40, LIDARS["solid-state"]),
    "tilted": Input("32 beams, tilted 15 degrees", 40, LIDARS["32"], pitch_deg=15.0),
    "one": Input("One frame, 64 beams", 1, LIDARS["64"]),
    "long": Input(
        "Ten minutes", 6000, replace(LIDARS["16"], steps=256, range_m=25.0), half_width_m=12.8
    ),
}


def _room():
    """Return a hall of 16 x 10 x 2.8 m with pillars and desks, crossed in a bend at 0.8 m/s."""
    hall, look = Shape("manmade"), Look("concrete", (200, 200, 195))
    xs, ys, zs = (-6.03, 9.97), (-4.52, 5.48), (-0.013, 2.787)
    for axis, span in enumerate((xs, ys, zs)):
        for slab in ((span[0] - 0.2, span[0]), (span[1], span[1] + 0.2)):
            hall.box(look, *(slab if axis == i else s for i, s in enumerate((xs, ys, zs))))
    for x in (-3.1, 1.9, 6.9):
        hall.box(look, (x, x + 0.4), (2.11, 2.51), zs)
        hall.box(look, (x, x + 1.6), (-2.83, -2.03), (0.71, 0.74))
        for leg in ((x + dx, y) for dx in (0.05, 1.55) for y in (-2.78, -2.08)):
            hall.rod(look, (*leg, 0.0), (*leg, 0.71), 0.025)
    states = np.array([[-0.8, 0, 0, 0, 0, 0.1], [4.0, 1.0, 0, 0, 0, 0.7]])
    return Scene("hall", hall.mesh(), (), Motion(np.array([-1.0, 5.0]), states))
