"""Checking 1,000 trajectories of 50 poses on the Occ3D grid, given the costmap.

The KITTI drive's frames get a fan of arcs, five seconds long, from 1 m/s up. Times are the median
of 30 calls on one thread, in milliseconds.
"""

from dataclasses import replace

import numpy as np

import voxtide as vt
from benchmarks.data import KITTI_DRIVE, RANGE_M
from benchmarks.measure import timed

TIMES_S = np.arange(50) * 0.1


def fan(curvature, speed_mps):
    bends, speeds = np.meshgrid(
        np.linspace(-curvature, curvature, 100), np.linspace(1, speed_mps, 10)
    )
    bends = bends.reshape(-1, 1)
    yaws = bends * speeds.reshape(-1, 1) * TIMES_S
    return np.dstack([np.sin(yaws) / bends, (1 - np.cos(yaws)) / bends, yaws])


def median_ms(*call, **options):
    seconds = [timed(vt.check_trajectories, *call, **options) for _ in range(30)]
    return f"{1e3 * np.median(seconds):.2f}"


def with_traffic(costs):
    """Set all that stands from 5 to 15 m ahead, and within 8 m to the side, moving at 3 m/s."""
    flow_mps = np.zeros((*costs.grid.shape, 2), np.float32)
    flow_mps[112:138, 80:120, :, 0] = 3
    return vt.costmap(replace(costs.occupancy, flow_mps=flow_mps))


def rows():
    mapper = vt.Mapper(0.4, RANGE_M)
    for index, frame in enumerate(vt.open_log(KITTI_DRIVE)[:20]):
        mapper.update(frame)
        if index % 10 != 9:
            continue
        costs = vt.costmap(mapper.occupancy(vt.GridSpec.around_ego(0.4), frame.world_from_ego))
        for curvature, speed_mps in ((0.02, 2), (0.02, 7), (0.2, 7)):
            poses = fan(curvature, speed_mps)
            found = vt.check_trajectories(costs, poses)
            yield {
                "Frame": index,
                "Tightest turn (m)": f"{1 / curvature:.0f}",
                "Top speed (m/s)": speed_mps,
                "Collide": found.collides.sum(),
                "Clear": found.clear.sum(),
                "Present": median_ms(costs, poses),
                "From x, y": median_ms(costs, poses[..., :2]),
                "Clearance to 1 m": median_ms(costs, poses, clearance_up_to_m=1.0),
                "With flow": median_ms(with_traffic(costs), poses, TIMES_S),
            }
