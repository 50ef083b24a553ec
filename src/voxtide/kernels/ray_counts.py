"""RayIoU's counting, for rays that have been cast."""

import numpy as np

from voxtide.core.arrays import F64, I64, U8, Bool
from voxtide.kernels.bits import at
from voxtide.kernels.confusion import bin_of
from voxtide.kernels.jit import kernel

THRESHOLDS_M = (1.0, 2.0, 4.0)
_FLOW_THRESHOLD_M = 2.0


@kernel
def count_rays(
    cells: I64, exits: F64, size_m: float, truth: U8, prediction: U8, has_flow: Bool
) -> tuple[I64, I64]:
    """Count the rays that hit in the truth, and list those whose flow is scored.

    `cells` and `exits` are (2, N), the labels flat, and `has_flow` has an entry for each class.
    The counts are (classes + 2, classes + 2, 4): by true and predicted label as in `confusion`,
    and by how many of the thresholds the difference in distance reaches.
    """
    ids = len(has_flow)
    counts = np.zeros((ids + 2, ids + 2, len(THRESHOLDS_M) + 1), np.int64)
    flowing, found = np.empty(cells.shape[1], np.int64), 0
    for ray in range(cells.shape[1]):
        if cells[0, ray] < 0:
            continue
        row = bin_of(truth[at(cells[0, ray])], ids)
        column = bin_of(prediction[at(cells[1, ray])], ids) if cells[1, ray] >= 0 else ids
        error_m = abs(exits[1, ray] * size_m - exits[0, ray] * size_m)
        reached = 0
        for threshold_m in THRESHOLDS_M:
            reached += error_m >= threshold_m
        counts[at(row), at(column), at(reached)] += 1
        if row < ids and has_flow[at(row)] and row == column and error_m < _FLOW_THRESHOLD_M:
            flowing[found] = ray
            found += 1
    return counts, flowing[:found]
