"""Seconds for `voxtide map` on a data set, by the number of local workers.

The data set is four KITTI drives of 150 frames, as in `command`. Start-up is included, kernels are
already compiled, and the rerun finds every log finished.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.command import long_drive, seconds

_LOGS, _FRAMES = 4, 150


def rows():
    with TemporaryDirectory() as folder:
        drives = [long_drive(Path(folder, f"day{index}"), _FRAMES) for index in range(_LOGS)]
        for workers, threads in ((1, 1), (1, 2), (2, 1)):
            out = Path(folder, f"out-{workers}-{threads}")
            command = ("map", *drives, "--out", out, "--workers", workers, "--threads", threads)
            taken_s = seconds(*command)
            yield {
                "Workers": workers,
                "Threads each": threads,
                "Seconds": f"{taken_s:.1f}",
                "Frames a second": f"{_LOGS * _FRAMES / taken_s:.0f}",
                "Rerun (s)": f"{seconds(*command):.1f}",
            }
