"""Writing the KITTI drive's tenth frame as a .bt, against OctoMap building and writing it.

Each time is the best of three, in milliseconds. OctoMap takes all voxels of a state in one call,
with its inner nodes left for later, which is its quickest way.
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import octomap

import voxtide as vt
from benchmarks.data import KITTI_DRIVE, RANGE_M
from benchmarks.measure import timed


def with_octomap(size_m, free, occupied, path):
    tree = octomap.OcTree(size_m)
    tree.updateNodes(free, False, lazy_eval=True)
    tree.updateNodes(occupied, True, lazy_eval=True)
    tree.updateInnerOccupancy()
    tree.writeBinary(bytes(path))


def best_ms(*call):
    return 1e3 * min(timed(*call) for _ in range(3))


def rows():
    for size_m in (0.4, 0.2, 0.1):
        mapper = vt.Mapper(size_m, RANGE_M)
        for frame in vt.open_log(KITTI_DRIVE)[:10]:
            mapper.update(frame)
        grid = replace(vt.GridSpec.around_ego(size_m), lower_m=(-40, -40, -2))
        occupancy = mapper.occupancy(grid, frame.world_from_ego)
        centres = [grid.centres_m(np.argwhere(occupancy.state == state)) for state in (1, 2)]
        with TemporaryDirectory() as folder:
            ours, peer = Path(folder, "ours.bt"), Path(folder, "peer.bt")
            ours_ms = best_ms(vt.write_octomap, occupancy, ours)
            peer_ms = best_ms(with_octomap, size_m, *centres, peer)
            trees = {path.read_bytes().partition(b"\nid OcTree")[2] for path in (ours, peer)}
        yield {
            "Voxel (m)": size_m,
            "Known voxels": f"{np.count_nonzero(occupancy.state):,}",
            "OctoMap": f"{peer_ms:.0f}",
            "voxtide": f"{ours_ms:.1f} ({peer_ms / ours_ms:.0f}x)",
            "Same bytes after the comments": "yes" if len(trees) == 1 else "no",
        }
