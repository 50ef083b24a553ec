"""Speed limits on real drives: against the driver, and milliseconds against SciPy's 3D distances.

Each log is mapped with the defaults, on a grid of Occ3D's size. Milliseconds are the median over
every third frame; SciPy only takes the distance to occupied voxels. The command's seconds include
start-up and the page.
"""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from scipy.ndimage import distance_transform_edt

import voxtide as vt
from benchmarks.command import seconds
from benchmarks.data import DATA, KITTI_DRIVE
from benchmarks.measure import timed

LOGS = {
    "KITTI raw 0005": KITTI_DRIVE,
    "SemanticKITTI 00": DATA / "semantickitti/sequences/00",
    "SemanticKITTI 08": DATA / "semantickitti/sequences/08",
    "nuScenes 0061": DATA / "nuscenes",
}
_AHEAD_M = np.column_stack([np.arange(41.0), np.zeros(41)])


def rows():
    for name, log in LOGS.items():
        with TemporaryDirectory() as folder:
            run, out = Path(folder, "run"), Path(folder, "plan")
            vt.map_log(log, run)
            summary = vt.plan_output(run, out)
            command_s = seconds("plan", run, "--out", out)
            frames = list(vt.open_output(run)[::3])
        ours_s = median(timed(vt.speed_limit, frame, _AHEAD_M) for frame in frames)
        peer_s = median(timed(distance_transform_edt, frame.state != 2) for frame in frames)
        worst = [f"{row.frame}: {row.describe()}. {row.why}" for row in summary.worst]
        yield {
            "Log": name,
            "Moving frames": sum(row.moving for row in summary.rows),
            "At 70% of the driver": f"{summary.share:.0%}",
            "SciPy (ms)": f"{1e3 * peer_s:.0f}",
            "Costmap and limit (ms)": f"{1e3 * ours_s:.1f} ({peer_s / ours_s:.0f}x)",
            "Command (s)": f"{command_s:.1f}",
            "Worst frame": worst[0] if worst else "none",
        }
