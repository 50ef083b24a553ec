"""Which points lie in and around which boxes."""

import numpy as np
from numpy.typing import NDArray

from voxtide.core.arrays import F32, F64, I64, Bool
from voxtide.kernels.boxes.claims import SIDE, gather
from voxtide.kernels.window import FARTHEST_M
from voxtide.tracking.box_tracks import Placed

_STANDING_M, _MOVING_M = 0.15, 0.3
_SWEEP_S = 0.1
_MOST_SWEPT_M = 4.0


def points_around(
    points: F32, scan_from_box: F64, reach_m: F64
) -> tuple[I64, NDArray[np.int32], F32]:
    """Return `gather`'s rows for the (3, N) points within (B, 3) `reach_m` of each box's centre."""
    across_m = np.einsum("bij,bj->bi", np.abs(scan_from_box[:, :2, :3]), reach_m)
    ends_m = scan_from_box[:, None, :2, 3] + across_m[:, None] * [[-1], [1]]
    ends_m = ends_m.clip(-FARTHEST_M, FARTHEST_M)
    corner_m = ends_m.min(axis=(0, 1))
    cell_m = max(float((ends_m - corner_m).max()) / (SIDE - 1), 0.5)
    cells = ((ends_m - corner_m) / cell_m).astype(np.int64).reshape(-1, 4)
    box_from_scan = np.asarray(np.linalg.inv(scan_from_box), np.float64)
    return gather(points, box_from_scan, reach_m, cells, corner_m, cell_m)


def margins_m(boxes: Placed, moves: Bool) -> F64:
    """Return how far outside each box, along its axes, its returns may lie."""
    along_mps = np.einsum("bij,bi->bj", boxes.world_from_box[:, :3, :3], boxes.velocity_mps)
    swing_mps = boxes.yaw_rate_radps[:, None] * boxes.size_m[:, [1, 0, 2]] * [0.5, 0.5, 0]
    swept_m = np.nan_to_num(np.abs(along_mps) + np.abs(swing_mps)) * _SWEEP_S
    base_m = np.where(moves, _MOVING_M, _STANDING_M)[:, None]
    return np.asarray(base_m + np.minimum(swept_m, _MOST_SWEPT_M))
