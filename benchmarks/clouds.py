"""One KITTI scan, saved in each format and read to points by voxtide and by the usual library.

"First" is the import and one read in a new process that already has NumPy. For voxtide it
imports the readers of every kind of log. It also copies x, y, z and intensity into packed arrays,
where a library may return a view.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import laspy
import numpy as np
import pypcd4
import trimesh

from benchmarks.data import KITTI_DRIVE

OURS = "from voxtide.readers.clouds import read_cloud", "read_cloud(path).points"
PYPCD4 = "import pypcd4", "pypcd4.PointCloud.from_path(path).numpy(('x', 'y', 'z'))"
TRIMESH = "import trimesh", "trimesh.load(path, process=False).vertices"
LASPY = "import laspy", "laspy.read(path).xyz"
NUMPY = "import numpy", "numpy.load(path)[:, :3].copy()"
SCRIPT = """
import numpy, pathlib, sys, time, timeit
path, start = pathlib.Path(sys.argv[1]), time.perf_counter()
{0}
{1}
print(time.perf_counter() - start, min(timeit.repeat(lambda: {1}, number=1, repeat=5)))
"""


def saved(folder):
    """Yield each file, written by its usual library, and how that library reads it."""
    scan = np.fromfile(min(KITTI_DRIVE.glob("velodyne_points/data/*.bin")), "<f4").reshape(-1, 4)
    for encoding in ("ascii", "binary", "binary_compressed"):
        path = folder / f"{encoding}.pcd"
        pypcd4.PointCloud.from_xyzi_points(scan).save(path, pypcd4.Encoding(encoding))
        yield path, PYPCD4
    for encoding in ("ascii", "binary"):
        path = folder / f"{encoding}.ply"
        trimesh.PointCloud(scan[:, :3]).export(path, encoding=encoding)
        yield path, TRIMESH
    las = laspy.create(point_format=1)
    las.x, las.y, las.z = scan.T[:3]
    for path in (folder / "scan.las", folder / "scan.laz"):
        las.write(path)
        yield path, LASPY
    np.save(folder / "scan.npy", scan)
    yield folder / "scan.npy", NUMPY


def first_and_later_ms(reader, path):
    command = [sys.executable, "-c", SCRIPT.format(*reader), path]
    runs = [subprocess.check_output(command).split() for _ in range(3)]
    return 1e3 * np.array(runs, float).min(axis=0)


def rows():
    with TemporaryDirectory() as folder:
        for path, peer in saved(Path(folder)):
            ours, theirs = first_and_later_ms(OURS, path), first_and_later_ms(peer, path)
            yield {
                "File": path.name,
                "Library": peer[0].split()[-1],
                "First (ms)": f"{ours[0]:.0f}",
                "Library's first": f"{theirs[0]:.0f}",
                "Later (ms)": f"{ours[1]:.2f}",
                "Library's later": f"{theirs[1]:.2f}",
            }
