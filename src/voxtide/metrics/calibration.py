"""Whether predicted probabilities mean what they say, and what each threshold would cost."""

from typing import Any

import numpy as np

from voxtide.core.arrays import F64
from voxtide.metrics.tally import percent

BINS = 20


def calibration(sums: F64, truly_free: float, truly_occupied: float) -> dict[str, Any] | None:
    """Return the scores of `sums[bin, truly occupied]`: voxels, probabilities and their squares.

    The totals include voxels with no probability, as the error rates of the states do.
    """
    voxels, claimed, squares = sums.sum(axis=1).T
    if not voxels.any():
        return None
    free, occupied = sums[:, :, 0].T
    squared_error = squares.sum() - 2 * sums[:, 1, 1].sum() + occupied.sum()
    return {
        "ece": percent(np.abs(claimed - occupied).sum(), voxels.sum()),
        "brier": percent(max(squared_error, 0), voxels.sum()),
        "bins": [
            {"confidence": percent(p, n), "frequency": percent(hits, n), "voxels": round(n)}
            for p, hits, n in zip(claimed, occupied, voxels.tolist(), strict=True)
            if n
        ],
        "thresholds": [
            {
                "threshold": edge / BINS,
                "false_free": percent(occupied[:edge].sum(), truly_occupied),
                "false_occupied": percent(free[edge:].sum(), truly_free),
            }
            for edge in range(1, BINS)
        ],
    }
