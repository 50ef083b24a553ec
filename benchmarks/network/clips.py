"""Trials as files of inputs and truth, made in parallel and before any model is needed."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

import voxtide as vt
from benchmarks.network import trials
from voxtide.core.benchmarks import own_benchmark
from voxtide.core.classes import OCC3D_CLASSES
from voxtide.kernels.threads import thread_count
from voxtide.learn.data.examples import IGNORE, class_table, example_of
from voxtide.learn.data.simulated import TEST_SEEDS, simulated_clip
from voxtide.metrics import Sample
from voxtide.metrics.steady_iou import SteadyIoU
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import model_grid
from voxtide.runtime.inputs import Feeder

AVERAGES = {"training": "the training clips", "level": "level streets of training seeds"}
"""Training clips are turned and tilted, which blurs their average. The second is harder to beat."""
_LAYERS = ("state", "semantics", "interior", "mask_camera", "world_from_grid")


class Clip:
    """One trial, read from its file."""

    def __init__(self, path, grid):
        with np.load(path) as file:
            self._arrays = dict(file)
        self.grid, self.probes = grid, self._arrays["probes"]

    def __len__(self):
        return len(self._arrays["dt_s"])

    def inputs(self, index, names):
        return {name: self._arrays[name][index] for name in names}

    def truth(self, index):
        """Return a frame's truth in Occ3D's classes, or None if it is not scored."""
        layers = {name: self._arrays.get(f"{index}.{name}") for name in _LAYERS}
        return None if layers["state"] is None else vt.Occupancy(self.grid, **layers)


class Clips:
    """The clips that suit one model's grid and pictures. `counts` says how many of each trial."""

    def __init__(self, root, config, counts):
        self.grid, self._counts = model_grid(config), counts
        self.config = ModelConfig(
            voxel_size_m=config.voxel_size_m,
            half_width_m=config.half_width_m,
            height_m=config.height_m,
            live_map=True,
            live_flow=config.live_flow,
            cameras="filmed" in counts,
            image_size=config.image_size,
        )
        sizes = config.voxel_size_m, *self.grid.shape, *config.image_size * self.config.cameras
        sizes += ("tracked",) * config.live_flow
        self._folder = Path(root) / "_".join(map(str, sizes))

    def paths(self, kind):
        first = 0 if kind in AVERAGES else TEST_SEEDS
        return [self._folder / f"{kind}-{first + n}.npz" for n in range(self._counts[kind])]

    def prepare(self):
        """Make the files that are missing."""
        self._folder.mkdir(parents=True, exist_ok=True)
        missing = [path for kind in self._counts for path in self.paths(kind) if not path.exists()]
        if missing:
            with ProcessPoolExecutor(
                thread_count(None), multiprocessing.get_context("spawn")
            ) as pool:
                compiled = pool.submit(_compile_scores)
                list(pool.map(_write, missing, [self.config] * len(missing)))
                compiled.result()
        return self

    def average(self, kind):
        """Return each voxel's share of occupied frames, and its commonest class then."""
        counts = np.zeros((1 + len(OCC3D_CLASSES), np.prod(self.grid.shape)), np.uint16)
        for path in self.paths(kind):
            with np.load(path) as file:
                target = file["target"].ravel()
            cells = np.flatnonzero(target != IGNORE)
            counts[target[cells], cells] += 1
        share = counts[1:].sum(0) / np.maximum(counts.sum(0), 1)
        return share.reshape(self.grid.shape), counts[1:].argmax(0).reshape(self.grid.shape)


def _compile_scores():
    nothing = vt.Occupancy(vt.GridSpec((0, 0, 0), 1, (4, 4, 4)), np.zeros((4, 4, 4), np.uint8))
    nothing = replace(nothing, semantics=nothing.state)
    SteadyIoU(own_benchmark(["others"])).add(Sample(nothing, nothing))


def _write(path, config):
    kind, seed = path.stem.split("-")
    make = _target if kind in AVERAGES else _trial
    partial = path.with_suffix(".part.npz")
    np.savez_compressed(partial, **make(kind, int(seed), config))
    partial.replace(path)


def _target(kind, seed, config):
    if kind == "training":  # its pictures are not needed
        return {
            "target": next(simulated_clip(replace(config, image_size=(16, 32)), seed, 1))["target"]
        }
    truth = vt.simulate(seed=seed, frames=1).truth(0, model_grid(config))
    return {"target": example_of(truth, class_table(OCC3D_CLASSES, OCC3D_CLASSES), {})["target"]}


def _trial(kind, seed, config):
    grid = model_grid(config)
    trial = getattr(trials, kind)(seed, grid, config.image_size)
    inputs = list(map(Feeder(config, grid, threads=1), trial.frames))
    arrays = {name: np.stack([each[name] for each in inputs]) for name in inputs[0]}
    for index, truth in trial.truths.items():
        layers = {f"{index}.{name}": getattr(truth, name) for name in _LAYERS}
        arrays |= {name: layer for name, layer in layers.items() if layer is not None}
    return arrays | {"probes": trial.probes}
