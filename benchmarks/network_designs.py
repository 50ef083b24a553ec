"""The network's designs, trained alike within each group and scored on streets of test seeds.

    python -m benchmarks.network_designs FOLDER [--only NAME...] [--set KEY=VALUE] [--small]

Each is trained in FOLDER/NAME from its group's preset, unless a model and its curves are there.
The camera group's IoU and mIoU count the voxels that a camera sees. "Late gain" is the mIoU that
validation gained over the last fifth of the steps: if it is large, the run was too short to rank.
A model that fills the grid finds every thin thing, so read thin recall beside IoU.
Latency and peak memory are of one frame with every output, on the 80 m grid, with random weights.
"""

import argparse
import csv
import gc
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import voxtide as vt
from benchmarks.measure import alone, status_mb, timed
from benchmarks.network.clips import Clip, Clips
from benchmarks.network.estimators import Average, Network
from benchmarks.network.judging import THRESHOLDS, Verdict, as_given, judged
from benchmarks.network_cameras import in_view
from benchmarks.table import figure, guarded, print_rows
from voxtide.learn.data.prepare import prepare
from voxtide.learn.training.settings import load_config, parse_overrides
from voxtide.metrics import RayIoU, Safety, VoxelIoU
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import input_types

DESIGNS = {
    "cameras-lift": {"model.lifting": "depth", "model.temporal": "gate"},
    "cameras-attention": {"model.lifting": "attention", "model.temporal": "gate"},
    "cameras-average": None,
    "memory-gate": {"model.temporal": "gate"},
    "memory-attention": {"model.temporal": "attention"},
    "memory-none": {"model.memory": False},
    "memory-average": None,
    "heads-channels": {"model.head": "channels"},
    "heads-conv3d": {"model.head": "conv3d"},
    "heads-coarse_to_fine": {"model.head": "coarse_to_fine"},
    "heads-average": None,
}
"""GROUP-DESIGN, and what it changes in the preset designs-GROUP. None is the average scene."""
FULL = {"street": 16, "filmed": 32, "level": 64}
SMALL = {"street": 1, "filmed": 2, "level": 4}
SMALL_RUN = {
    "model.widths": [16, 24, 32],
    "model.image_size": [64, 176],
    "data.clips": 4,
    "data.frames": 4,
    "data.val_clips": 1,
    "optimisation.steps": 30,
    "optimisation.batch": 2,
    "optimisation.warmup_steps": 5,
    "optimisation.compile": False,
}
tell = partial(print, file=sys.stderr, flush=True)


class Scores:
    """IoU, RayIoU and thin recall, as one tally."""

    def __init__(self, benchmark):
        self.parts = VoxelIoU(benchmark), RayIoU(benchmark, threads=1), Safety(benchmark)

    def add(self, sample):
        for part in self.parts:
            part.add(replace(sample, previous=None))  # flicker is not wanted

    def merge(self, other):
        for mine, theirs in zip(self.parts, other.parts, strict=True):
            mine.merge(theirs)

    def result(self):
        voxels, rays, safety = (part.result() for part in self.parts)
        return {
            "IoU": voxels["iou"],
            "mIoU": voxels["miou"],
            "RayIoU": rays["ray_iou"],
            "Thin recall": safety["overall"]["thin_recall"],
        }


class Trial:
    """The test clips that suit a model, and what is scored in them."""

    def __init__(self, folder, model, counts):
        self.kind, view = ("filmed", in_view) if model.cameras else ("street", as_given)
        wanted = {kind: counts[kind] for kind in (self.kind, "level")}
        self.clips, self.views = Clips(folder / "clips", model, wanted).prepare(), {"": view}
        self.class_names = model.class_names

    def scores(self, estimator):
        (verdict,) = judged([estimator], self.clips, self.kind, self.views, Scores)
        return verdict.tallies[""].result()

    def average(self):
        """Return the average scene, at the threshold that suits the test best."""
        share, classes = self.clips.average("level")
        scenes = [Average(self.clips.grid, share, classes, t, self.class_names) for t in THRESHOLDS]
        verdicts = judged(scenes, self.clips, self.kind, self.views, VoxelIoU)
        return scenes[np.argmax([verdict.score("", "iou") for verdict in verdicts])]

    def compile_scores(self):
        clip = Clip(self.clips.paths(self.kind)[0], self.clips.grid)
        truth = clip.truth(len(clip) - 1)
        guess = vt.Occupancy(clip.grid, truth.state, semantics=0 * truth.semantics)
        guess = replace(guess, probability=np.zeros(clip.grid.shape, np.float32))
        Verdict(self.class_names, self.views, Scores).add(guess, truth, clip.probes[:0])


def progress(run):
    """Return a run's steps, and the mIoU that it gained over their last fifth."""
    with (run / "curves.csv").open(newline="") as file:
        points = [(row["step"], row["miou"]) for row in csv.DictReader(file) if row["miou"]]
    steps, mious = np.array(points, float).T
    gain = mious[-1] - np.interp(0.8 * steps[-1], steps, mious)
    return f"{steps[-1]:,.0f}", f"{gain:+.1f}" if len(steps) > 1 else "-"


def _untrained(model, device):
    """Return a network on the full grid, and a frame for it."""
    import torch

    from benchmarks.network_speed import frame
    from voxtide.learn.network import OccupancyNetwork

    torch.manual_seed(0)
    network = OccupancyNetwork(replace(model, half_width_m=ModelConfig.half_width_m))
    given, rng, inputs = frame(network, 1), np.random.default_rng(0), {}
    for name, (kind, shape) in input_types(network.config, 6).items():
        codes = torch.from_numpy(rng.integers(3, size=(1, *shape)).astype(kind))
        inputs[name] = given.get(name, codes).to(device)
    return network, inputs


def _cost_on_cpu(model):
    from voxtide.learn.fast import FastNetwork

    before_mb = status_mb("VmRSS")
    network, inputs = _untrained(model, "cpu")
    fast = FastNetwork(network, "cpu")
    return 1e3 * min(timed(fast, inputs) for _ in range(3)), status_mb("VmHWM") - before_mb


def cost(model):
    """Return a frame's milliseconds, and the megabytes that the network needs at its peak."""
    import torch

    from benchmarks.network_speed import cuda_ms
    from voxtide.learn.fast import FastNetwork

    if not torch.cuda.is_available():
        return alone(_cost_on_cpu, model)
    torch.backends.cudnn.benchmark = True
    network, inputs = _untrained(model, "cuda")
    ms = cuda_ms(partial(FastNetwork(network), inputs))
    FastNetwork(network, graph=False)(inputs)  # libraries make their lasting workspaces
    gc.collect()
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    FastNetwork(network, graph=False)(inputs)
    return ms, (torch.cuda.max_memory_allocated() - before) / 2**20


def design_rows(name, config, given, trial_for):
    steps = gain = "-"
    ms = mb = None
    if DESIGNS[name] is None:
        trial = trial_for(config.model)
        estimator = trial.average()
    else:
        estimator = Network(given.folder / name / "model.safetensors")
        trial, (steps, gain) = trial_for(estimator.config), progress(given.folder / name)
        if not given.no_timing:
            ms, mb = cost(estimator.config)
    scores = {title: figure(score) for title, score in trial.scores(estimator).items()}
    costs = {"ms a frame": figure(ms, 2), "Peak MB": figure(mb, 0)}
    yield {"Design": name, **scores, **costs, "Steps": steps, "Late gain": gain}


def training_rows(run, config):
    """Train unless that is done. There is no row, unless `guarded` adds one for a failure."""
    if not all((run / name).is_file() for name in ("model.safetensors", "curves.csv")):
        from voxtide.learn import train

        train(config, run, tell=partial(tell, f"{run.name}:"))
    yield from ()


def configs_of(given):
    shared = {"data.cache": str(given.folder / "cache")} | (SMALL_RUN if given.small else {})
    shared |= parse_overrides(given.set)
    return {
        name: load_config(f"designs-{_group(name)}", overrides=shared | (changes or {}))
        for name, changes in DESIGNS.items()
        if not given.only or {name, _group(name)} & set(given.only)
    }


def _group(name):
    return name.partition("-")[0]


def rows(given):
    configs = configs_of(given)
    trial_for = partial(Trial, given.folder, counts=SMALL if given.small else FULL)
    if given.prepare:
        for config in {_group(name): config for name, config in configs.items()}.values():
            prepare(config.model, config.data, tell)
            trial_for(config.model).compile_scores()
        return
    for name, config in configs.items():
        if DESIGNS[name] is not None:
            yield from guarded(name, training_rows(given.folder / name, config))
    if not given.train_only:
        for name, config in configs.items():
            yield from guarded(name, design_rows(name, config, given, trial_for))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    names = [*dict.fromkeys(map(_group, DESIGNS)), *DESIGNS]
    parser.add_argument("folder", metavar="FOLDER", type=Path, help="for data and runs")
    parser.add_argument("--only", nargs="+", choices=names, metavar="NAME", help="\n".join(names))
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for all")
    parser.add_argument("--small", action="store_true", help="a little of each, for two cores")
    parser.add_argument("--prepare", action="store_true", help="only make examples and test clips")
    parser.add_argument("--train-only", action="store_true", help="score nothing")
    parser.add_argument("--no-timing", action="store_true", help="leave out latency and memory")
    print_rows(rows(parser.parse_args()))


if __name__ == "__main__":
    main()
