"""Labels against exact truth, stage by stage, beside what the quality report says without it.

Each row pools three simulated drives of 25 frames. IoU, mIoU and false-free are over the voxels
that the labels observe, less the truth's interior. Covered is the share of all true surface voxels
that are occupied. docs/label-quality.md explains the rows.
"""

from collections import Counter
from dataclasses import fields, replace

import numpy as np

import voxtide as vt
from voxtide.core.benchmarks import OCC3D
from voxtide.core.log import Log
from voxtide.core.scoring import Sample
from voxtide.labels.cameras import Views
from voxtide.labels.classes import choose_scheme
from voxtide.labels.pipeline import label_frames
from voxtide.labels.quality import MEASURES, measure
from voxtide.labels.stages import Stages
from voxtide.metrics.tally import percent
from voxtide.metrics.voxel_iou import VoxelIoU
from voxtide.view.quality import QualityReport
from voxtide.view.quality.ranking import BY_NAME

SEEDS, FRAMES, JUDGED = (0, 1, 2), 25, range(2, 25, 5)
GRID = vt.GridSpec.around_ego()
NOISY = vt.SimOptions(cameras="ring", pose_jitter_m=0.05, pose_drift=0.002)
JITTERS_M = (0, 0.02, 0.05, 0.1, 0.2)
TITLES = {name: f"Report: {m.title.lower()} ({m.unit})" for name, m in BY_NAME.items()}
COLUMNS = ("IoU", "mIoU", "False-free", "Covered", *TITLES.values())


class Drive(Log):
    """A simulated log that is made once and kept, with its truth."""

    def __init__(self, scene, seed, options):
        log = vt.simulate(scene, seed=seed, frames=FRAMES, options=options)
        self._describe_as(log)
        self.frames, self.subjects = list(log), log.scene.subjects
        self.truths = {index: log.truth(index, GRID) for index in JUDGED}

    def __len__(self):
        return len(self.frames)

    def _read(self, index):
        return self.frames[index]

    def withhold(self, *columns):
        """Drop the boxes, and these columns of each sweep."""
        blank = dict.fromkeys(columns)
        self.frames = [
            replace(frame, boxes=(), sweeps=tuple(replace(s, **blank) for s in frame.sweeps))
            for frame in self.frames
        ]


class Score:
    """Labels against the truth, and the report's measures of the same frames."""

    def __init__(self):
        self.overlap, self.counts = VoxelIoU(OCC3D, "lidar"), Counter()
        self.report, self.frames = QualityReport("", "", ()), 0

    def add(self, labelled, quality, truth, obstacle):
        """`obstacle` is where the labels have one. Where it is given, only the subjects count."""
        labels = labelled.occupancy
        surface = (truth.state == vt.State.OCCUPIED) & ~truth.interior
        observed = (labels.state != vt.State.UNOBSERVED) & ~truth.interior
        covered = labels.state == vt.State.OCCUPIED if obstacle is None else obstacle
        self.overlap.add(Sample(labels, replace(truth, mask_lidar=observed)))
        self.counts.update(
            surface=surface.sum(),
            observed=(surface & observed).sum(),
            free=(surface & (labels.state == vt.State.FREE)).sum(),
            covered=(surface & covered).sum(),
        )
        self.report.add(self.frames, labelled, quality)
        self.frames += 1

    def values(self):
        overlap, measures, n = self.overlap.result(), self.report.summary()["measures"], self.counts
        true = percent(n["free"], n["observed"]), percent(n["covered"], n["surface"])
        values = overlap["iou"], overlap["miou"], *true, *map(measures.get, MEASURES)
        return dict(zip(COLUMNS, values, strict=True))


def judge(drive, stages, *scores):
    """Label a drive, and add its judged frames to each score."""
    scheme, views = choose_scheme(drive, "occ3d"), Views()
    for index, labelled in enumerate(label_frames(drive, GRID, scheme, stages=stages)):
        if truth := drive.truths.get(index):
            quality, obstacle = measure(labelled, scheme, views), None
            if drive.subjects:
                labels = labelled.occupancy
                obstacle = (labels.state == vt.State.OCCUPIED) & ~scheme.is_ground[labels.semantics]
                own = np.isin(truth.instance, list(drive.subjects.values()))
                truth = replace(truth, interior=truth.interior | ~own)
            for score in scores:
                score.add(labelled, quality, truth, obstacle)


def row(case, values, columns=COLUMNS):
    shown = {k: f"{values[k]:.2f}" for k in columns if values.get(k) is not None}
    return {"Case": case} | dict.fromkeys(COLUMNS, "-") | shown


def accuracy(scene, title, columns):
    withheld = {"boxes": None, "no boxes": ("moving",), "no boxes or classes": ("classes",)}
    scores = {case: Score() for case in withheld}
    for seed in SEEDS:
        drive = Drive(scene, seed, vt.SimOptions())
        for case, sweep_columns in withheld.items():
            if sweep_columns:
                drive.withhold(*sweep_columns)
            judge(drive, Stages(), scores[case])
    for case, score in scores.items():
        shown = [k for k in columns if k != "mIoU" or "classes" not in case]
        yield row(f"{title}, {case}", score.values(), shown)


def stages_off():
    cases = {"all stages": Stages()}
    cases |= {f"without `{each.name}`": Stages(**{each.name: False}) for each in fields(Stages)}
    cases["without `boxes` and `movers`"] = Stages(boxes=False, movers=False)
    scores = {case: Score() for case in cases}
    for seed in SEEDS:
        drive = Drive("street", seed, NOISY)
        for case, stages in cases.items():
            judge(drive, stages, scores[case])
    for case, score in scores.items():
        yield row(f"Noisy poses, {case}", score.values())


def jitter():
    from scipy.stats import spearmanr

    runs = []
    for jitter_m in JITTERS_M:
        pooled = Score()
        for seed in SEEDS:
            own, options = Score(), vt.SimOptions(cameras="stereo", pose_jitter_m=jitter_m)
            judge(Drive("street", seed, options), Stages(), pooled, own)
            runs.append(own.values())
        yield row(f"Jitter {100 * jitter_m:g} cm", pooled.values())
    errors = [100 - run["IoU"] for run in runs]
    ranks = {k: spearmanr(errors, [run[k] for run in runs]).statistic for k in TITLES.values()}
    yield row(f"Rank correlation with 100 - IoU, over those {len(runs)} drives", ranks)


def rows():
    yield from accuracy("street", "Streets", COLUMNS)
    yield from accuracy("low-block", "The low block", ("False-free", "Covered"))
    yield from accuracy("thin-poles", "Thin poles and a railing", ("False-free", "Covered"))
    yield from stages_off()
    yield from jitter()
