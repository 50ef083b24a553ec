"""A simulated drive's exact tracks, as a table."""

import math
from collections import defaultdict

import numpy as np

from voxtide.core.frame import Box
from voxtide.core.grid import GridSpec
from voxtide.sim.log import SimLog
from voxtide.sim.sensors.crowd import Crowd
from voxtide.sim.truth.tracks import track_of
from voxtide.store.plain import BOX_COLUMNS, box_cells, csv_text

_BEYOND_GRID_M = 60.0  # takes in whatever can drive into the grid in the next few seconds
_HEADER = ("frame", *BOX_COLUMNS, "vx_mps", "vy_mps", "vz_mps")


def tracks_text(log: SimLog, grid: GridSpec) -> str:
    """Return a CSV of each frame's actors in and around the grid, in the world frame."""
    times_s = np.array([log.time_s(index) for index in range(len(log))])
    crowd, reach_m = Crowd(log.scene.actors), math.hypot(*grid.upper_m[:2]) + _BEYOND_GRID_M
    frames_of = defaultdict(list)
    for index, ego in enumerate(log.scene.ego.at(times_s)):
        for number in crowd.near(times_s[index], ego[:3, 3], reach_m):
            frames_of[int(number)].append(index)
    lines = [""] * len(log)
    for number, indices in sorted(frames_of.items()):
        track = track_of(log.scene.actors[number], times_s[indices])
        for index, pose, mps in zip(indices, track.world_from_box, track.velocity_mps, strict=True):
            box = Box(pose, track.size_m, track.category, str(track.instance))
            lines[index] += csv_text([[index, *box_cells(box), *mps.tolist()]])
    return csv_text([_HEADER]) + "".join(lines)
