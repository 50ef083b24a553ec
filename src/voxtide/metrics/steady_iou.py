"""IoU, mIoU and flicker together: what a memory should improve."""

from typing import Any

import numpy as np

from voxtide.core.benchmarks import Benchmark
from voxtide.core.scoring import Sample
from voxtide.metrics.safety import count_flicker
from voxtide.metrics.tally import percent
from voxtide.metrics.voxel_iou import Mask, VoxelIoU


class SteadyIoU(VoxelIoU):
    """`VoxelIoU` with the flicker of `Safety`, which no mask narrows."""

    def __init__(self, benchmark: Benchmark, mask: Mask | None = None) -> None:
        super().__init__(benchmark, mask)
        self.counts["flicker"] = np.zeros(2, np.int64)

    def add(self, sample: Sample) -> None:
        """Count one frame. It adds to the flicker if it and its `previous` are posed."""
        super().add(sample)
        self.counts["flicker"] += count_flicker(sample)

    def result(self) -> dict[str, Any]:
        """Return the scores of `VoxelIoU`, and "flicker" in percent."""
        return super().result() | {"flicker": percent(*self.counts["flicker"])}
