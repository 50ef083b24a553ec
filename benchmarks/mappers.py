"""voxtide and its peers behind one interface. `insert` returns the seconds that the mapper took."""

import os

import numpy as np

import voxtide as vt
from benchmarks.data import RANGE_M
from benchmarks.measure import timed

os.environ.setdefault("GLOG_minloglevel", "2")  # DUFOMap logs its settings


class Voxtide:
    def __init__(self, voxel_size_m, sensor_model="safe", threads=2, range_m=RANGE_M):
        self.mapper = vt.Mapper(voxel_size_m, range_m, sensor_model, threads=threads)
        self.state_at = self.mapper.state_at

    def insert(self, scan):
        return timed(self.mapper.insert, scan.points, scan.origin, scan.timestamp_ns)


class OctoMap:
    def __init__(self, voxel_size_m, range_m=RANGE_M):
        import octomap

        self.tree, self.range_m = octomap.OcTree(voxel_size_m), range_m

    def insert(self, scan):
        return timed(self.tree.insertPointCloud, scan.points, scan.origin, self.range_m)

    def state_at(self, points):
        return (self.tree.getLabels(points) + 1).astype(np.uint8)  # from -1 unknown, 0 and 1


class DufoMap:
    """It has no range limit, so far points are dropped for it, outside the timing."""

    def __init__(self, voxel_size_m, threads=2, range_m=RANGE_M):
        from dufomap import dufomap

        self.map, self.range_m = dufomap(voxel_size_m, 0.2, 1, num_threads=threads), range_m

    def insert(self, scan):
        points = scan.points[scan.within(self.range_m)].astype(np.float32)
        return timed(self.map.run, points, [*scan.origin, 1, 0, 0, 0], cloud_transform=False)


def median_ms(mapper, scans):
    return 1e3 * np.median([mapper.insert(scan) for scan in scans])


def filled(mapper, scans):
    for scan in scans:
        mapper.insert(scan)
    return mapper
