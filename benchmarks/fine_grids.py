"""Each command on the default 80 m grid, at 0.4, 0.2 and 0.1 m.

Every command runs once in a process of its own, with kernels already compiled, on four frames of
the KITTI drive; `simulate` makes four of its street, and `score` judges their map. Seconds include
start-up, reading and writing. A picture and an OctoMap hold one frame.
"""

import contextlib
import io
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.command import long_drive
from benchmarks.measure import alone, status_mb, timed
from benchmarks.table import print_rows

FRAMES = 4


def seconds_and_peak_mb(arguments):
    from voxtide.cli import main

    sys.argv = ["voxtide", *map(str, arguments)]

    def run():
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                main()
        except SystemExit as end:
            if end.code:
                raise

    return timed(run), status_mb("VmHWM")


def commands(drive, folder, size_m):
    """Yield each command's title, frames, arguments and output. One without a title prepares."""
    size = "--voxel-size", size_m
    yield "map", FRAMES, ("map", drive, *size), "map"
    yield "label", FRAMES, ("label", drive, *size), "labels"
    yield "simulate", FRAMES, ("simulate", "--frames", FRAMES, *size), "log"
    yield None, FRAMES, ("map", folder / "log", *size), "mapped"
    yield "score, with its page", FRAMES, ("score", folder / "mapped", folder / "log"), "score.html"
    yield "view labels, .png", 1, ("view", folder / "labels"), "view.png"
    yield "view labels, .html", FRAMES, ("view", folder / "labels"), "view.html"
    yield "view a map, .webp", FRAMES, ("view", folder / "map"), "view.webp"
    yield "plan on a map", FRAMES, ("plan", folder / "map"), "plan"
    yield "convert a map, .bt", 1, ("convert", folder / "map"), "map.bt"


def size_bytes(path):
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())


def rows(sizes_m=(0.4, 0.2, 0.1)):
    for size_m in sizes_m:
        with TemporaryDirectory() as name:
            folder = Path(name)
            drive = long_drive(folder, FRAMES)
            for title, frames, arguments, out in commands(drive, folder, size_m):
                taken_s, peak_mb = alone(seconds_and_peak_mb, (*arguments, "--out", folder / out))
                if title:
                    yield {
                        "Command": title,
                        "Voxel (m)": size_m,
                        "Seconds a frame": f"{taken_s / frames:.2f}",
                        "Peak (MB)": f"{peak_mb:,.0f}",
                        "On disk (kB a frame)": f"{size_bytes(folder / out) / frames / 1e3:,.0f}",
                    }


if __name__ == "__main__":
    print_rows(rows(tuple(map(float, sys.argv[1:]))) if sys.argv[1:] else rows())
