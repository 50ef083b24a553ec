"""Opening a plain folder of 10 Hz scans, named by their times, with a CSV of poses at 100 Hz."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import timed
from voxtide.readers import open_log

START_S = 1_700_000_000


def write_log(folder, scans):
    (folder / "scans").mkdir()
    for index in range(scans):
        (folder / "scans" / f"{START_S + index / 10:.3f}.bin").touch()
    poses = (f"{START_S + i / 100:.3f},{i / 10},0,0,0,0,0,1\n" for i in range(10 * scans))
    (folder / "odometry.csv").write_text("time,x,y,z,qx,qy,qz,qw\n" + "".join(poses))


def rows():
    for scans in (2_000, 20_000):
        with TemporaryDirectory() as folder:
            write_log(Path(folder), scans)
            yield {"Scans": scans, "Poses": 10 * scans, "Open, s": f"{timed(open_log, folder):.2f}"}
