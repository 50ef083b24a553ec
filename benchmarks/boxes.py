"""Following given boxes: CPU time, and the returns that simulated boxes take and leave."""

import time

import numpy as np

import voxtide as vt
from benchmarks.data import DATA
from voxtide.core.classes import OCC3D_CLASSES
from voxtide.labels.boxes import follow_boxes
from voxtide.sim import simulate
from voxtide.sim.options import SimOptions
from voxtide.tracking.motion import STATIC, Motion
from voxtide.tracking.scan import Scan

REAL = ("kitti-raw/2011_09_26/2011_09_26_drive_0005_sync", "nuscenes", "argoverse2")


def rows():
    for path in REAL:
        yield _row(path.partition("/")[0], vt.open_log(DATA / path))
    for noise_m in (0.0, 0.1, 0.2):
        log = simulate(frames=20, seed=2, options=SimOptions(box_noise_m=noise_m))
        yield _row(f"simulated, boxes off by {noise_m} m", log)


def _row(name, log):
    still = [Motion.still(Scan.of(frame)) for frame in log]
    list(follow_boxes(still))
    start_s = time.thread_time()
    motions = list(follow_boxes(still))
    spent_s = time.thread_time() - start_s
    owners = np.concatenate([motion.owners for motion in motions])
    moving = np.concatenate([motion.scan.moving() for motion in motions])
    classes = np.concatenate([motion.scan.classes(255) for motion in motions])
    scenery = (classes >= OCC3D_CLASSES.index("driveable_surface")) & (classes < len(OCC3D_CLASSES))
    return {
        "log": name,
        "boxes a frame": round(np.mean([len(motion.sightings) for motion in motions])),
        "ms a frame": f"{spent_s / len(log) * 1e3:.1f}",
        "movers' returns left": _share(owners[moving] == STATIC),
        "scenery taken": _share(owners[scenery] > STATIC),
    }


def _share(flags):
    return f"{flags.mean():.3%}" if len(flags) else ""
