"""mIoU and RayIoU on the real Occ3D label, against NumPy and a plain Numba traversal.

The prediction is the label moved by two voxels, with a speckle of false obstacles. Each time is
the best of twenty, in milliseconds for one frame. The eight origins lie along 60 m of road. The
plain traversal casts truth and prediction on one thread, and its time leaves out the counting.
"""

import numpy as np

from benchmarks.data import DATA
from benchmarks.measure import timed
from voxtide import Occupancy
from voxtide.core.benchmarks import OCC3D
from voxtide.kernels.traversal import first_hit
from voxtide.metrics import NOMINAL_MOUNT_M, RayIoU, Sample, VoxelIoU
from voxtide.metrics.rays import directions

FREE = 17
ORIGINS_M = np.linspace((-30, -1, 0), (30, 1, 0), 8) + NOMINAL_MOUNT_M


def with_numpy(prediction, truth, mask):
    if mask is not None:
        prediction, truth = prediction[mask], truth[mask]
    known = truth <= FREE
    return np.bincount(18 * truth[known].astype(int) + prediction[known], minlength=18 * 18)


def with_plain_traversal(solids, origins, rays):
    return [first_hit(solid, origins, rays) for solid in solids]


def occupancy_of(labels, **layers):
    return Occupancy(OCC3D.grid, np.where(labels == FREE, 1, 2), semantics=labels % FREE, **layers)


def best_ms(*call):
    return 1e3 * min(timed(*call) for _ in range(20))


def row(score, peer, peer_ms, ours_ms):
    ours = f"{ours_ms:.2f} ({peer_ms / ours_ms:.1f}x)"
    return {"Score": score, "Against": peer, "Its time": f"{peer_ms:.2f}", "voxtide": ours}


def rows():
    with np.load(next(DATA.glob("occ3d/gts/*/*/labels.npz"))) as file:
        truth, camera = file["semantics"], file["mask_camera"].astype(bool)
    prediction = np.roll(truth, (2, 2), (0, 1))
    prediction[np.random.default_rng(0).random(truth.shape) < 0.002] = 16
    sample = Sample(occupancy_of(prediction), occupancy_of(truth, mask_camera=camera), ORIGINS_M)

    for title, name, mask in ("camera mask", "camera", camera), ("no mask", "none", None):
        peer_ms, tally = best_ms(with_numpy, prediction, truth, mask), VoxelIoU(OCC3D, name)
        arrays_ms = best_ms(tally.add_labels, prediction, truth, FREE, mask)
        yield row(f"mIoU, {title}, from arrays", "NumPy", peer_ms, arrays_ms)
        yield row(f"mIoU, {title}, from a Sample", "NumPy", peer_ms, best_ms(tally.add, sample))

    rays = directions().reshape(-1, 3).astype(float)
    origins = np.repeat((ORIGINS_M - OCC3D.grid.lower_m) / OCC3D.grid.voxel_size_m, len(rays), 0)
    solids = truth != FREE, prediction != FREE
    peer_ms = best_ms(with_plain_traversal, solids, origins, np.tile(rays, (len(ORIGINS_M), 1)))
    for threads, title in (1, "one thread"), (2, "two threads"):
        ours_ms = best_ms(RayIoU(OCC3D, threads).add, sample)
        yield row(f"RayIoU, eight origins, {title}", "plain traversal", peer_ms, ours_ms)
