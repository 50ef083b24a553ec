"""Carrying the KITTI drive's live map along its own flow.

Times are the median of 15 calls on one thread, in milliseconds.
"""

import numpy as np

import voxtide as vt
from benchmarks.data import KITTI_DRIVE, RANGE_M
from benchmarks.measure import timed
from voxtide.planning.bodies import find_bodies
from voxtide.planning.carrying import advect


def median_ms(*call, **options):
    return f"{1e3 * np.median([timed(advect, *call, **options) for _ in range(15)]):.1f}"


def rows():
    for size_m in (0.4, 0.2):
        mapper = vt.Mapper(size_m, RANGE_M, flow=True)
        for frame in vt.open_log(KITTI_DRIVE)[:15]:
            mapper.update(frame)
        now = mapper.occupancy(vt.GridSpec.around_ego(size_m), frame.world_from_ego)
        yield {
            "Voxels (m)": size_m,
            "Moving voxels": len(find_bodies(now).cells),
            "To 1 s": median_ms(now, 1.0),
            "To 3 s": median_ms(now, 3.0),
            "Swept to 3 s": median_ms(now, 3.0, swept=True),
        }
