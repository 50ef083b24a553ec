"""A simulated drive whose poses can be worked out by hand."""

from dataclasses import replace

import numpy as np

import voxtide as vt
from voxtide.sim.motion import Motion
from voxtide.sim.world import make_scene


def steady_drive(frames):
    """Return a level drive down the demo's street, 0.5 m a frame along the ego's x."""
    scene = make_scene("demo")
    start = scene.ego.at(0.0)
    times_s = np.array([-1.0, frames])
    states = np.zeros((2, 6))
    states[:, :3] = start[:3, 3] + np.outer(5 * times_s, (*start[:2, 0], 0))
    states[:, 5] = np.arctan2(start[1, 0], start[0, 0])
    options = vt.SimOptions(lidar_height_m=1.8, azimuth_steps=1024, range_noise_m=0.01)
    return vt.simulate(replace(scene, ego=Motion(times_s, states)), frames=frames, options=options)
