"""Seconds for the whole `voxtide map`, start-up, reading and writing included.

The log is the KITTI drive played back and forth. Kernels are already compiled, and the median of
three runs counts.
"""

import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.data import KITTI_DRIVE
from benchmarks.measure import timed

_PERIOD_S = 0.1


def long_drive(folder, frames):
    """Lay out a KITTI raw drive of any length from links to the real one's files."""
    drive = folder / KITTI_DRIVE.parent.name / KITTI_DRIVE.name
    for sensor in ("velodyne_points", "oxts"):
        (drive / sensor / "data").mkdir(parents=True)
        files = sorted((KITTI_DRIVE / sensor / "data").iterdir())
        lap = files + files[-2:0:-1]
        for index in range(frames):
            source = lap[index % len(lap)]
            (drive / sensor / "data" / f"{index:010d}{source.suffix}").symlink_to(source.resolve())
        steps = np.arange(frames) * np.timedelta64(round(_PERIOD_S * 1e9), "ns")
        times = (np.datetime64("2011-09-26T13:00:00") + steps).astype(str)
        (drive / sensor / "timestamps.txt").write_text("\n".join(times).replace("T", " "))
    for calibration in KITTI_DRIVE.parent.glob("*.txt"):
        (drive.parent / calibration.name).symlink_to(calibration.resolve())
    return drive


def seconds(*arguments):
    command = [sys.executable, "-m", "voxtide", *map(str, arguments)]
    return timed(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)


def rows():
    for frames, size_m in ((1, 0.4), (150, 0.4), (1500, 0.4), (150, 0.2)):
        with TemporaryDirectory() as folder:
            drive = long_drive(Path(folder), frames)
            taken_s = median(
                seconds("map", drive, "--out", f"{folder}/out{run}", "--voxel-size", size_m)
                for run in range(3)
            )
        yield {
            "Frames": frames,
            "Voxel (m)": size_m,
            "Seconds": f"{taken_s:.1f}",
            "Against the log's clock": f"{frames * _PERIOD_S / taken_s:.1f}x",
        }
