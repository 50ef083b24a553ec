"""All safety scores of one simulated frame on Occ3D's grid, with flicker and a corridor.

Each time is the median of 20 runs on one thread, in milliseconds.
"""

from dataclasses import replace

import numpy as np

import voxtide as vt
from benchmarks.measure import timed
from voxtide.core.benchmarks import OCC3D
from voxtide.core.scoring import Sample
from voxtide.metrics.safety import Safety


def rows():
    log = vt.simulate("street", seed=0, frames=10)
    before, truth = log.truth(4), log.truth(9)
    guess = np.random.default_rng(0).random(truth.grid.shape, np.float32)
    cases = {
        "With classes": (before, truth),
        "With classes and probabilities": (replace(before, probability=guess), truth),
        "No classes, so the road is fitted": (before, replace(truth, semantics=None)),
    }
    for name, pair in cases.items():
        previous, safety = Sample(before, before, posed=True), Safety(OCC3D)
        sample = Sample(*pair, posed=True, speed_mps=10.0, previous=previous)
        times_s = [timed(safety.add, sample) for _ in range(20)]
        yield {"Input": name, "Frame": f"{1e3 * np.median(times_s):.1f}"}
