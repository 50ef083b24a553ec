"""The `octomap` model against OctoMap at 0.2 m: median milliseconds, and voxels that differ.

Every voxel of the box that the rays can reach is compared.
"""

import numpy as np

from benchmarks.data import RANGE_M, labelled_clips
from benchmarks.mappers import OctoMap, Voxtide, median_ms

VOXEL_SIZE_M = 0.2


def rows():
    for name, clip in labelled_clips().items():
        peer = OctoMap(VOXEL_SIZE_M)
        peer_ms = median_ms(peer, clip)
        alone_ms = median_ms(Voxtide(VOXEL_SIZE_M, "octomap", threads=1), clip)
        ours = Voxtide(VOXEL_SIZE_M, "octomap")
        ours_ms = median_ms(ours, clip)
        known = different = 0
        for centres in _slices(clip):
            ours_state, peer_state = ours.state_at(centres), peer.state_at(centres)
            known += np.count_nonzero(peer_state)
            different += np.count_nonzero(ours_state != peer_state)
        yield {
            "Log": name,
            "OctoMap": f"{peer_ms:.0f}",
            "voxtide, 2 thr.": f"{ours_ms:.1f} ({peer_ms / ours_ms:.0f}x)",
            "voxtide, 1 thr.": f"{alone_ms:.1f} ({peer_ms / alone_ms:.0f}x)",
            "Voxels different": f"{different} of {known:,} ({different / known:.4%})",
        }


def _slices(clip):
    """Yield the voxel centres of the box around all rays, one level at a time."""
    ends = []
    for scan in clip:
        rays = scan.points - scan.origin
        length_m = np.linalg.norm(rays, axis=1, keepdims=True)
        ends.append(scan.origin + rays * np.minimum(1, RANGE_M / length_m))
    voxels = np.floor(np.concatenate(ends) / VOXEL_SIZE_M)
    x, y, z = map(np.arange, voxels.min(axis=0) - 1, voxels.max(axis=0) + 2)
    for level in z:
        yield (np.stack(np.meshgrid(x, y, level), axis=-1).reshape(-1, 3) + 0.5) * VOXEL_SIZE_M
