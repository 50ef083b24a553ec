"""Run estimators over clips, and count."""

import argparse
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial, reduce
from tempfile import TemporaryDirectory

import numpy as np

import voxtide as vt
from benchmarks.network.clips import AVERAGES, Clip, Clips
from benchmarks.network.estimators import Average
from benchmarks.network.probes import sightings
from benchmarks.table import print_rows
from voxtide.core.benchmarks import own_benchmark
from voxtide.core.classes import OCC3D_CLASSES
from voxtide.kernels.threads import thread_count
from voxtide.learn.data.examples import class_table
from voxtide.metrics import Sample, VoxelIoU
from voxtide.metrics.steady_iou import SteadyIoU
from voxtide.runtime.config import ModelConfig

THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.7)
_MOST_THREADS = 8


class Verdict:
    """An estimator's counts. A view turns a prediction and its truth into what is scored."""

    def __init__(self, class_names, views, tally):
        self._table = class_table(OCC3D_CLASSES, class_names or OCC3D_CLASSES) - np.uint8(1)
        self._views, self._previous = views, {}
        self.tallies = {name: tally(own_benchmark(class_names)) for name in views}
        self.sightings = defaultdict(list)

    def add(self, prediction, truth, probes):
        for kind, *outcome in sightings(prediction, probes, self._table):
            self.sightings[kind].append(outcome)
        if truth is not None:
            truth = replace(truth, semantics=self._table.take(truth.semantics))
            for name, view in self._views.items():
                sample = Sample(*view(prediction, truth), posed=True)
                self.tallies[name].add(replace(sample, previous=self._previous.get(name)))
                self._previous[name] = sample

    def forget(self):
        """End a clip."""
        self._previous = {}

    def merge(self, other):
        for name, tally in self.tallies.items():
            tally.merge(other.tallies[name])
        for kind, outcomes in other.sightings.items():
            self.sightings[kind] += outcomes
        return self

    def score(self, view, measure):
        return self.tallies[view].result()[measure]

    def found(self, *kinds, named=False):
        """Return the share of some kinds' sightings that were found, and their number."""
        outcomes = [outcome[named] for kind in kinds for outcome in self.sightings[kind]]
        return f"{np.mean(outcomes):.1%} of {len(outcomes)}" if outcomes else "-"


def judged(estimators, clips, kind, views=None, tally=SteadyIoU):
    """Return a `Verdict` for each estimator, on all the clips of one kind."""

    def one(path):
        clip = Clip(path, clips.grid)
        verdicts = [Verdict(each.class_names, views or {}, tally) for each in estimators]
        for estimator, verdict in zip(estimators, verdicts, strict=True):
            for index, prediction in enumerate(estimator.run(clip)):
                verdict.add(
                    prediction, clip.truth(index), clip.probes[clip.probes["frame"] == index]
                )
            verdict.forget()
        return verdicts

    with ThreadPoolExecutor(min(thread_count(None), _MOST_THREADS)) as pool:
        by_clip = list(pool.map(one, clips.paths(kind)))
    return [reduce(Verdict.merge, verdicts) for verdicts in zip(*by_clip, strict=True)]


def averages(clips, kind, views, class_names):
    """Yield each average scene's name and verdict, at the threshold that suits the test best."""
    for source, title in AVERAGES.items():
        scene = partial(Average, clips.grid, *clips.average(source), class_names=class_names)
        candidates = list(map(scene, THRESHOLDS))
        verdicts = judged(candidates, clips, kind, views, VoxelIoU)
        best = np.argmax([verdict.score(next(iter(views)), "iou") for verdict in verdicts])
        yield f"average of {title}, {candidates[best].name}", verdicts[best]


def as_given(prediction, truth):
    return prediction, truth


def two_states(prediction, truth):
    """Take unobserved for free, so that an obstacle that comes and goes always flickers."""
    return replace(prediction, state=np.maximum(prediction.state, vt.State.FREE.value)), truth


def main(doc, rows, full, small):
    """Prepare the clips or print the rows, as the command line says.

    `rows` takes the models, a function from a config to its clips, and whether to run small.
    """
    parser = argparse.ArgumentParser(description=doc, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "models", nargs="*", metavar="MODEL", help=".safetensors or training folder"
    )
    parser.add_argument("--prepare", metavar="FOLDER", help="only make the clips, in this folder")
    parser.add_argument("--data", metavar="FOLDER", help="take the clips from here, or add them")
    parser.add_argument("--small", action="store_true", help="a few clips, for two cores")
    sizes = parser.add_argument_group("the coming models' sizes, for --prepare")
    sizes.add_argument("--voxel-size", type=float, default=ModelConfig.voxel_size_m)
    sizes.add_argument("--half-width", type=float, default=ModelConfig.half_width_m)
    sizes.add_argument("--height", type=float, default=ModelConfig.height_m)
    sizes.add_argument("--image-size", type=int, nargs=2, default=ModelConfig.image_size)
    given = parser.parse_args()
    counts = small if given.small else full
    if given.prepare:
        config = ModelConfig(
            voxel_size_m=given.voxel_size,
            half_width_m=given.half_width,
            height_m=given.height,
            image_size=tuple(given.image_size),
        )
        Clips(given.prepare, config, counts).prepare()
        return
    if not given.models:
        parser.error("give a model, or --prepare")
    with TemporaryDirectory() as scratch:
        root = given.data or scratch
        print_rows(
            rows(given.models, lambda config: Clips(root, config, counts).prepare(), given.small)
        )
