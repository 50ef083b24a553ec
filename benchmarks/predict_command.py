"""The whole `voxtide predict` with the shipped model, against the log's clock.

Seconds include start-up, the check, reading and writing, with kernels already compiled, and are the
median of three runs on the KITTI drive played back and forth at 10 Hz. Set VOXTIDE_MODEL to time
another model.
"""

import os
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.command import long_drive, seconds

_PERIOD_S = 0.1


def rows():
    model = os.environ.get("VOXTIDE_MODEL", "shipped")
    for frames in (10, 40, 150):
        with TemporaryDirectory() as folder:
            drive = long_drive(Path(folder), frames)
            taken_s = median(
                seconds("predict", drive, "--out", f"{folder}/{run}", "--model", model)
                for run in range(3)
            )
        yield {
            "Frames": frames,
            "Seconds": f"{taken_s:.2f}",
            "A frame (ms)": f"{1e3 * taken_s / frames:.0f}",
            "Of the log's clock": f"{taken_s / (frames * _PERIOD_S):.2f}",
        }
