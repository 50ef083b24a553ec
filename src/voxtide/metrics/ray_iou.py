"""RayIoU, and the flow scores that are read along its rays."""

from typing import Any

import numpy as np

from voxtide.core.arrays import F64, I64, U8, Array, as_points
from voxtide.core.benchmarks import Benchmark
from voxtide.core.errors import VoxtideError
from voxtide.core.occupancy import State
from voxtide.core.scoring import Sample
from voxtide.kernels.fan_walk import NEVER_ENTERED
from voxtide.kernels.fans import Solid, solid_of
from voxtide.kernels.ray_counts import THRESHOLDS_M, count_rays
from voxtide.kernels.threads import in_parallel, part, thread_count
from voxtide.metrics.labels import flat_labels, require_known
from voxtide.metrics.rays import AZIMUTHS, NOMINAL_MOUNT_M, cast_from
from voxtide.metrics.tally import Tally, mean_of_measured, percent

_RAY_IOU_SHARE = 0.9  # of OccScore


class RayIoU(Tally):
    """RayIoU at 1, 2 and 4 m, mAVE and OccScore. Only occupied voxels stop rays, masks or not.

    `counts["rays"]` has a row for each class and a last one that disregards class. Its columns
    are the rays true, the rays predicted, and those that agree within each threshold.
    """

    def __init__(self, benchmark: Benchmark, threads: int | None = None) -> None:
        self.threads = thread_count(threads)
        classes = len(benchmark.class_names)
        counts: dict[str, Array] = {
            "rays": np.zeros((classes + 1, 2 + len(THRESHOLDS_M)), np.int64),
            "flow_rays": np.zeros(classes, np.int64),
            "flow_error_mps": np.zeros(classes),
            "classless_frames": np.zeros(1, np.int64),
            "flowless_frames": np.zeros(1, np.int64),
        }
        super().__init__(benchmark, counts)

    def add(self, sample: Sample) -> None:
        """Count one frame. With no origins, rays start at the nominal place of the LiDAR."""
        labels = flat_labels(sample, self.benchmark)
        solids = solid_of(sample.truth.state), solid_of(sample.prediction.state)
        origins_m, repeats = np.unique(self._origins_m(sample), axis=0, return_counts=True)
        parts = [self.empty() for _ in range(self.threads)]

        def count_share(thread: int) -> None:
            azimuths = part(AZIMUTHS, thread, self.threads)
            for origin_m, times in zip(origins_m, repeats, strict=True):
                cells, exits = cast_from(origin_m, sample.truth.grid, *solids, azimuths)
                if self.benchmark.has_ray_iou:
                    _report_first_voxel(cells, solids)
                parts[thread]._count(sample, labels, cells, exits, times)

        in_parallel(self.threads, count_share)
        for counted in parts:
            self.merge(counted)
        self.counts["classless_frames"] += labels is None
        self.counts["flowless_frames"] += labels is None or not _has_flow(sample)

    def result(self) -> dict[str, Any]:
        """Return the scores in percent, but for "mave" and "ave_per_class", which are in m/s."""
        names = self.benchmark.class_names
        *by_class, geometry = (
            [percent(agreed, true + predicted - agreed) for agreed in agreeing]
            for true, predicted, *agreeing in self.counts["rays"].tolist()
        )
        if self.counts["classless_frames"].any():
            by_class = [[None] * len(THRESHOLDS_M) for _ in names]
        ray_iou = mean_of_measured([iou for row in by_class for iou in row])
        scores: dict[str, Any] = {"ray_iou": ray_iou}
        tables = {"per_class": dict(zip(names, map(mean_of_measured, by_class), strict=True))}
        for index, threshold_m in enumerate(THRESHOLDS_M):
            column = [row[index] for row in by_class]
            scores[f"ray_iou_{threshold_m:g}m"] = mean_of_measured(column)
            tables[f"per_class_{threshold_m:g}m"] = dict(zip(names, column, strict=True))
        scores["ray_iou_geometry"] = mean_of_measured(geometry)
        return scores | self._flow_scores(ray_iou) | tables

    def _flow_scores(self, ray_iou: float | None) -> dict[str, Any]:
        rays = self.counts["flow_rays"] * (not self.counts["flowless_frames"].any())
        errors_mps = self.counts["flow_error_mps"]
        ave = {
            self.benchmark.class_names[i]: float(errors_mps[i] / rays[i]) if rays[i] else None
            for i in self.benchmark.flow_classes
        }
        mave, occ_score = mean_of_measured(list(ave.values())), None
        if mave is not None and ray_iou is not None:
            occ_score = _RAY_IOU_SHARE * ray_iou + (1 - _RAY_IOU_SHARE) * 100 * max(1 - mave, 0)
        return {"mave": mave, "occ_score": occ_score, "ave_per_class": ave}

    def _origins_m(self, sample: Sample) -> F64:
        origins_m = as_points(sample.origins_m, "origins_m")
        if not np.all(np.abs(origins_m) < 1e6):
            raise VoxtideError(
                f"A ray origin of {sample.name or 'this frame'} is not finite, or is far from the "
                "grid. Give origins in the grid's frame, in metres."
            )
        nominal_m = NOMINAL_MOUNT_M if self.benchmark.frame == "ego" else (0.0, 0.0, 0.0)
        return origins_m if len(origins_m) else np.array([nominal_m])

    def _count(
        self, sample: Sample, labels: tuple[U8, U8] | None, cells: I64, exits: F64, times: int
    ) -> None:
        truth, prediction = labels or (sample.truth.state.ravel(), sample.prediction.state.ravel())
        has_flow = np.zeros(len(self.benchmark.class_names) if labels else len(State), bool)
        if labels and _has_flow(sample):
            has_flow[list(self.benchmark.flow_classes)] = True
        size_m = sample.truth.grid.voxel_size_m
        counts, flowing = count_rays(cells, exits, size_m, truth, prediction, has_flow)
        require_known((counts[-1].sum(), counts[:, -1].sum()), self.benchmark, sample.name)
        within = times * counts[:-2, :-1].cumsum(axis=2)  # the last holds all, however far off
        every, agreeing, rays = within[..., -1], within[:, :-1, :-1], self.counts["rays"]
        rays[-1] += (every.sum(), every[:, :-1].sum(), *agreeing.sum((0, 1)))
        if labels:
            rays[:-1, 0] += every.sum(1)
            rays[:-1, 1] += every[:, :-1].sum(0)
            rays[:-1, 2:] += agreeing.diagonal().T
        if len(flowing):
            errors_mps = _flow_errors_mps(sample, cells[:, flowing])
            known = ~np.isnan(errors_mps)
            ids, classes = truth[cells[0, flowing[known]]], len(has_flow)
            self.counts["flow_rays"] += times * np.bincount(ids, minlength=classes)
            self.counts["flow_error_mps"] += times * np.bincount(ids, errors_mps[known], classes)


def _has_flow(sample: Sample) -> bool:
    return sample.truth.flow_mps is not None and sample.prediction.flow_mps is not None


def _report_first_voxel(cells: I64, solids: tuple[Solid, Solid]) -> None:
    """Give rays that never enter the grid its first voxel, as the official caster does."""
    for hits, solid in zip(cells, solids, strict=True):
        if solid.state[0, 0, 0] == State.OCCUPIED:
            hits[hits == NEVER_ENTERED] = 0


def _flow_errors_mps(sample: Sample, cells: I64) -> F64:
    """Return NaN where the true flow is unknown. An unknown prediction says standing still."""
    true, predicted = (
        np.asarray(side.flow_mps)[np.unravel_index(hits, side.grid.shape)][:, :2].astype(float)
        for side, hits in zip((sample.truth, sample.prediction), cells, strict=True)
    )
    error = np.where(np.isfinite(predicted), predicted, 0) - true
    return np.where(np.isfinite(true).all(1), np.hypot(error[:, 0], error[:, 1]), np.nan)
