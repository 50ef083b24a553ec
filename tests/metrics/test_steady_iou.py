import numpy as np

import voxtide as vt
from voxtide.core.benchmarks import own_benchmark
from voxtide.metrics import Safety, Sample
from voxtide.metrics.steady_iou import SteadyIoU


def row(*states):
    return vt.Occupancy(vt.GridSpec((0, 0, 0), 1, (5, 1, 1)), np.reshape(states, (5, 1, 1)))


def test_one_change_in_four_decided_voxels_is_a_quarter_as_in_the_safety_scores():
    truth = row(2, 2, 1, 1, 2)
    before = Sample(row(2, 2, 1, 1, 2), truth, posed=True)
    now = Sample(row(2, 1, 1, 1, 0), truth, posed=True, previous=before)
    steady, safety = SteadyIoU(own_benchmark()), Safety(own_benchmark())
    steady.add(now)
    safety.add(now)
    assert steady.result()["flicker"] == safety.result()["overall"]["flicker"] == 25
    assert steady.result()["iou"] == 100 / 3
