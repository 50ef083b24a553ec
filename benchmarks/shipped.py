"""A model against the live mapper on real logs, judged by whole-log labels.

`python -m benchmarks.shipped [MODEL...]` takes the shipped model by default. Labels are kept in
the folder `VOXTIDE_LABELS`, if that is set. All figures are in percent, pooled over frames.

IoU counts the voxels that the labels observed. Off the ground it counts those whose centres are
over 0.3 m above the labels' road, and have no ground class. "Truly free" is the count of labelled
free voxels called free, against the mapper's. Two figures show what IoU leaves out: the IoU if an
obstacle where the labels saw nothing is an error, and all voxels called occupied against the
labels' count.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import voxtide as vt
from benchmarks.data import DATA, KITTI_DRIVE
from benchmarks.table import figure, guarded, print_rows
from voxtide.core.benchmarks import own_benchmark
from voxtide.ground.terrain import survey
from voxtide.jobs.map import map_frames, prepare
from voxtide.metrics import Safety, Sample, VoxelIoU
from voxtide.metrics.tally import percent

LOGS = {
    "KITTI raw 0005": KITTI_DRIVE,
    "SemanticKITTI 00": DATA / "semantickitti/sequences/00",
    "SemanticKITTI 08": DATA / "semantickitti/sequences/08",
    "nuScenes 0061": DATA / "nuscenes",
    "Argoverse 2": DATA / "argoverse2/val/7fab2350-7eaf-3b7e-a39d-6937a4c1bede",
}
OFF_GROUND_M = 0.3
MAPPER = "mapper"


class Scores:
    """One estimator's counts on one log."""

    def __init__(self):
        rule = own_benchmark()
        self.observed, self.raised = VoxelIoU(rule), VoxelIoU(rule)
        self.everywhere, self.safety = VoxelIoU(rule, "none"), Safety(rule)
        self.truly_free = 0

    def add(self, prediction, labels, ground):
        if not np.allclose(prediction.grid.corners_m, labels.grid.corners_m, atol=1e-3):
            raise ValueError(f"the prediction is on {prediction.grid}, not on {labels.grid}")
        sample = Sample(replace(prediction, probability=None), labels)
        for tally in (self.observed, self.everywhere, self.safety):
            tally.add(sample)
        self.raised.add(Sample(prediction, replace(labels, ignored=ground)))
        free = vt.State.FREE.value
        self.truly_free += np.count_nonzero((prediction.state == free) & (labels.state == free))

    def row(self, mapper):
        def beside(ours, theirs):
            iou, other = ours.result()["iou"], theirs.result()["iou"]
            return figure(iou) if self is mapper else f"{iou:.1f} ({iou - other:+.1f})"

        rates = self.safety.result()["overall"]
        (hits, missed), (invented, _) = self.everywhere.counts["geometry"]
        return {
            "IoU": beside(self.observed, mapper.observed),
            "IoU off the ground": beside(self.raised, mapper.raised),
            "Free in unobserved": figure(rates["free_where_unobserved"], 2),
            "Free in occupied": figure(rates["false_free"], 2),
            "Truly free, of the mapper's": figure(percent(self.truly_free, mapper.truly_free)),
            "IoU, unobserved counted against": beside(self.everywhere, mapper.everywhere),
            "Occupied, of the labels'": figure(percent(hits + invented, hits + missed)),
        }


def on_the_ground(labels, class_names):
    """Return the (X, Y, Z) voxels that the IoU off the ground leaves out."""
    grid = labels.grid
    z_m = grid.lower_m[2] + (np.arange(grid.shape[2]) + 0.5) * grid.voxel_size_m
    named = np.isin(labels.semantics, own_benchmark(class_names).ground_classes)
    low = z_m <= survey(labels).road_z_m[..., None] + OFF_GROUND_M
    return low | (named & (labels.state == vt.State.OCCUPIED.value))


def sizes(config):
    return {key: getattr(config, key) for key in ("voxel_size_m", "half_width_m", "height_m")}


def labelled(name, log, folder, config):
    """Return the log's labels on a model's grid, made unless `folder` has them."""
    size = sizes(config)
    out = folder / "_".join([*name.split(), *map(str, size.values())])
    if not (out / "meta.json").is_file() or len(vt.open_output(out)) < len(log):
        vt.label_log(log, out, vt.LabelOptions(**size), overwrite=True)
    return vt.open_output(out)


def with_ground(output):
    plain = (replace(each, flow_mps=None, instance=None, recent=None) for each in output)
    return [(each, on_the_ground(each, output.meta.class_names)) for each in plain]


def scored(predictions, labels):
    scores = Scores()
    for prediction, (truth, ground) in zip(predictions, labels, strict=True):
        scores.add(prediction, truth, ground)
    return scores


def log_rows(name, models, folder):
    log, baselines = vt.open_log(LOGS[name]), {}

    def model_rows(model):
        predictor = vt.Predictor(model, log=log)
        size = sizes(predictor.config)
        if (key := tuple(size.values())) not in baselines:
            labels = with_ground(labelled(name, log, Path(folder), predictor.config))
            mapper, meta = prepare(log, vt.MapOptions(**size), None)
            scores = scored(map_frames(log, mapper, meta.grid), labels)
            baselines[key] = labels, scores
            yield {"Log": name, "Estimator": MAPPER} | scores.row(scores)
        labels, baseline = baselines[key]
        scores = scored(map(predictor.update, log), labels)
        yield {"Log": name, "Estimator": model or "shipped"} | scores.row(baseline)

    for model in models:
        yield from guarded(f"{name}, {model or 'shipped'}", model_rows(model))


def rows(models=(None,)):
    with TemporaryDirectory() as scratch:
        folder = os.environ.get("VOXTIDE_LABELS", scratch)
        for name in LOGS:
            yield from guarded(name, log_rows(name, models, folder))


if __name__ == "__main__":
    print_rows(rows(sys.argv[1:] or (None,)))
