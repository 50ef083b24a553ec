"""Flow, and every future that a prediction gives, against what came to be."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from voxtide.core.benchmarks import Benchmark
from voxtide.core.occupancy import Occupancy
from voxtide.core.scoring import Sample
from voxtide.metrics.futures import ROWS, FutureIoU, flow_sums, ious_of, overlaps


class Motion(FutureIoU):
    """`FutureIoU` for a prediction that may have only flow, with the row "advected" beside it.

    `advect` carries an occupancy to a horizon. A sample with no later truth counts for flow alone.
    """

    def __init__(
        self,
        benchmark: Benchmark,
        horizons_s: Sequence[float],
        advect: Callable[[Occupancy, float], Occupancy],
    ) -> None:
        super().__init__(benchmark, horizons_s)
        self.advect = advect
        self.counts["advected"] = np.zeros((len(horizons_s), 2, 2), np.int64)
        self.counts["frames"] = np.zeros(len(horizons_s), np.int64)

    def add(self, sample: Sample) -> None:
        """Count one frame whose truth has flow."""
        present, later = sample.prediction, getattr(sample, "later", ())
        has_forecast = any(later) and present.forecast is not None
        if has_forecast:
            super().add(sample)
        else:
            self.counts["flow"] += flow_sums(present, sample.truth)
        for index, truth in enumerate(later):
            if truth is not None:
                carried = self.advect(present, self.horizons_s[index])
                baseline, advected = overlaps([present, carried], sample.truth, truth)
                self.counts["overlaps"][0, index] += baseline * (not has_forecast)
                self.counts["advected"][index] += advected * (present.flow_mps is not None)
                self.counts["frames"][index] += 1

    def result(self) -> dict[str, Any]:
        """Return "flow", "horizons_s", "frames" at each, and "futures": the rows that were met."""
        scores = super().result() | {"advected": ious_of(self.counts["advected"])}
        rows = {name: scores[name] for name in (ROWS[0], "advected", *ROWS[1:])}
        return {
            "flow": scores["flow"],
            "horizons_s": scores["horizons_s"],
            "frames": self.counts["frames"].tolist(),
            "futures": {k: row for k, row in rows.items() if set(row["iou"]) != {None}},
        }
