"""The whole `voxtide label` at 0.4 m, against OctoMap merely inserting the same sweeps.

The command's seconds include start-up, reading and writing, with kernels already compiled, and are
the median of three runs on the KITTI drive played back and forth. OctoMap's include no reading.
The last rows are `label_log` each in a process of its own, on that drive, which never leaves its
place, and on a simulated 32-beam one that goes ever farther and is made as it is read.
"""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import voxtide as vt
from benchmarks.command import long_drive, seconds
from benchmarks.data import scans
from benchmarks.mappers import OctoMap
from benchmarks.measure import alone, status_mb, timed

FRAMES = 150


def seconds_and_peak_mb(kind, frames):
    with TemporaryDirectory() as folder:
        if kind == "KITTI":
            log = long_drive(Path(folder), frames)
        else:
            log = vt.simulate(frames=10 * FRAMES, options=vt.SimOptions(lidar="32"))[:frames]
        taken_s = timed(vt.label_log, log, f"{folder}/out")
    return taken_s, status_mb("VmHWM")


def _row(what, frames, taken_s, peak="", against=""):
    return {
        "What": what,
        "Frames": f"{frames:,}",
        "Seconds": f"{taken_s:.1f}",
        "Of OctoMap's time": against,
        "Peak (MB)": peak,
    }


def rows():
    with TemporaryDirectory() as folder:
        drive = long_drive(Path(folder), FRAMES)
        peer_s = sum(map(OctoMap(0.4).insert, scans(drive)))
        yield _row("OctoMap: inserting the sweeps", FRAMES, peer_s, against="1.00")
        for format in ("voxtide", "occ3d"):
            taken_s = median(
                seconds("label", drive, "--out", f"{folder}/{format}{run}", "--format", format)
                for run in range(3)
            )
            what = f"`voxtide label --format {format}`"
            yield _row(what, FRAMES, taken_s, against=f"{taken_s / peer_s:.2f}")
    yield from scaling()


def scaling():
    for kind in ("KITTI", "simulated"):
        for frames in (FRAMES, 10 * FRAMES):
            taken_s, peak_mb = alone(seconds_and_peak_mb, kind, frames)
            yield _row(f"`label_log`, {kind}", frames, taken_s, peak=f"{peak_mb:.0f}")
