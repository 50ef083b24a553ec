"""The measures, which use no truth, against faults that the simulator's truth confirms."""

import numpy as np

import voxtide as vt
from voxtide.labels.cameras import Views
from voxtide.labels.classes import choose_scheme
from voxtide.labels.pipeline import label_frames
from voxtide.labels.quality import measure
from voxtide.labels.stages import Stages
from voxtide.view.quality import QualityReport

GRID = vt.GridSpec.around_ego(half_width_m=20)


def judge(scene, stages, jitter_m=0.0):
    """Return the report's measures, with the share of observed voxels that are wrong."""
    options = vt.SimOptions(lidar="32", azimuth_steps=600, pose_jitter_m=jitter_m)
    log = vt.simulate(scene, frames=12, options=options)
    scheme, report, wrong = choose_scheme(log), QualityReport("", "", ()), []
    for index, labelled in enumerate(label_frames(log, GRID, scheme, stages=stages)):
        report.add(index, labelled, measure(labelled, scheme, Views()))
        state, truth = labelled.occupancy.state, log.truth(index, GRID)
        wrong.append((state != truth.state)[(state != vt.State.UNOBSERVED) & ~truth.interior])
    return report.summary()["measures"] | {"true_error": np.concatenate(wrong).mean()}


def test_every_measure_rises_with_the_true_error():
    runs = [judge("street", Stages(), jitter_m) for jitter_m in (0, 0.1, 0.2)]
    assert len(runs[0]) == 5
    for name in runs[0]:
        assert runs[0][name] < runs[1][name] < runs[2][name], name


def test_trails_jump_when_movers_are_taken_for_static():
    followed, smeared = (judge("street", Stages(boxes=on, movers=on)) for on in (True, False))
    assert smeared["true_error"] > followed["true_error"]
    assert smeared["trails_percent"] > 3 * followed["trails_percent"]
