"""Scores on held-out clips, as `voxtide score` counts them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from accelerate import Accelerator

from voxtide.core.arrays import U8
from voxtide.core.benchmarks import own_benchmark
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy, State
from voxtide.core.scoring import Sample
from voxtide.learn.data.dataset import Batch, OccupancyDataset, batches
from voxtide.learn.data.examples import IGNORE
from voxtide.learn.data.sampler import Pick
from voxtide.learn.network import OccupancyNetwork
from voxtide.learn.outputs import Decoded
from voxtide.learn.supervision.field import Field
from voxtide.learn.supervision.held_out import SCORES, held_out_errors
from voxtide.learn.training.config import TrainConfig
from voxtide.learn.training.step import autocast
from voxtide.metrics.ray_iou import RayIoU
from voxtide.metrics.tally import Tally
from voxtide.metrics.voxel_iou import VoxelIoU

_PICTURES = 3
_RAY_FRAMES = 200


class Validation(NamedTuple):
    scores: dict[str, Any]
    samples: Sequence[tuple[Occupancy, Occupancy | None]]
    """The last frames of a few clips to draw, each with its truth if there is one."""


def validate(
    network: OccupancyNetwork,
    dataset: OccupancyDataset,
    config: TrainConfig,
    accelerator: Accelerator,
    *,
    rays: bool,
) -> Validation:
    """Run each clip from its start. Every process takes a share, and gets the pooled scores."""
    if config.data.logs:
        return _without_labels(network, dataset, config, accelerator)
    benchmark = own_benchmark(network.config.class_names)
    decided, argmax, ray_iou = VoxelIoU(benchmark), VoxelIoU(benchmark), RayIoU(benchmark)
    samples: list[Sample] = []
    ray_stride = -(-len(dataset) // _RAY_FRAMES)
    frames = _predictions(network, dataset, config, accelerator)
    for index, (pick, target, state, semantics, plain) in enumerate(frames):
        if len(benchmark.class_names) == 1:  # the labels may have more
            target = np.where(target == IGNORE, target, target > 0)
        decided.add_labels((semantics + 1) * (state == State.OCCUPIED.value), target, 0)
        argmax.add_labels(plain, target, 0)
        is_cast = rays and index % ray_stride == 0
        is_drawn = pick.frame == dataset.lengths[pick.clip] - 1 and len(samples) < _PICTURES
        if is_cast or is_drawn:
            prediction = Occupancy(network.grid, state, semantics=semantics)
            sample = Sample(prediction, _truth(network.grid, target))
            samples += [sample] * is_drawn
            if is_cast:
                ray_iou.add(sample)
    voxels, raw, cast = (_pooled(tally, accelerator) for tally in (decided, argmax, ray_iou))
    scores = {name: voxels[name] for name in ("iou", "miou", "precision", "recall")}
    scores |= {"argmax_iou": raw["iou"], "argmax_miou": raw["miou"], "ray_iou": cast["ray_iou"]}
    scores |= {"ray_iou_geometry": cast["ray_iou_geometry"], "per_class": voxels["per_class"]}
    return Validation(scores, [(sample.prediction, sample.truth) for sample in samples])


@torch.no_grad()
def _without_labels(
    network: OccupancyNetwork,
    dataset: OccupancyDataset,
    config: TrainConfig,
    accelerator: Accelerator,
) -> Validation:
    """Judge each frame's prediction by the next frame's rays and pictures."""
    clips = range(accelerator.process_index, len(dataset.clips), accelerator.num_processes)
    picks = [[Pick(clip, frame)] for clip in clips for frame in range(dataset.lengths[clip])]
    sums = torch.zeros(len(SCORES), 2, device=accelerator.device)
    pictures: list[tuple[Occupancy, None]] = []
    before: tuple[Field, Batch] | None = None
    for (pick,), (batch, decoded) in zip(
        picks, _decoded(network, dataset, picks, config, accelerator.device), strict=True
    ):
        if before is not None and pick.frame:
            sums += held_out_errors(*before, batch, network.grid)
        before = Field.of_decoded(decoded), batch
        if pick.frame == dataset.lengths[pick.clip] - 1 and len(pictures) < _PICTURES:
            state, semantics = (layer[0].contiguous().cpu().numpy() for layer in decoded[:2])
            pictures.append((Occupancy(network.grid, state, semantics=semantics), None))
    pooled = zip(SCORES, accelerator.reduce(sums, "sum").tolist(), strict=True)
    scores = {name: 100 * total / count if count else None for name, (total, count) in pooled}
    return Validation(scores, pictures)


@torch.no_grad()
def _decoded(
    network: OccupancyNetwork,
    dataset: OccupancyDataset,
    picks: list[list[Pick]],
    config: TrainConfig,
    device: torch.device,
) -> Iterator[tuple[Batch, Decoded]]:
    network.eval()
    state = network.initial_state(len(picks[0]) if picks else 0)
    for batch in batches(dataset, picks, config.data.loaders, device):
        with autocast(config.optimisation, device):
            outputs, state = network(batch, state)
        yield batch, network.decode(outputs, batch)
    network.train()


@torch.no_grad()
def _predictions(
    network: OccupancyNetwork,
    dataset: OccupancyDataset,
    config: TrainConfig,
    accelerator: Accelerator,
) -> Iterator[tuple[Pick, U8, U8, U8, U8]]:
    """Yield each frame's target, state, semantics and argmax."""
    clips = range(accelerator.process_index, len(dataset.clips), accelerator.num_processes)
    size, device = min(config.optimisation.batch, len(clips)), accelerator.device
    streams = [
        [
            Pick(clip, frame)
            for clip in clips[stream::size]
            for frame in range(dataset.lengths[clip])
        ]
        for stream in range(size)
    ]
    steps = range(max(map(len, streams), default=0))
    picks = [[stream[min(step, len(stream) - 1)] for stream in streams] for step in steps]
    for step, (batch, decoded) in enumerate(_decoded(network, dataset, picks, config, device)):
        layers = torch.stack([batch["target"], decoded.state, decoded.semantics, decoded.argmax], 1)
        for stream, arrays in zip(streams, layers.contiguous().cpu().numpy(), strict=True):
            if step < len(stream):  # else it only fills the batch
                yield stream[step], arrays[0], arrays[1], arrays[2], arrays[3]


def _truth(grid: GridSpec, target: U8) -> Occupancy:
    states = np.full(256, State.OCCUPIED.value, np.uint8)
    states[[0, IGNORE]] = State.FREE, State.UNOBSERVED
    state = states.take(target)
    return Occupancy(grid, state, semantics=(target - 1) * (state == State.OCCUPIED.value))


def _pooled(tally: Tally, accelerator: Accelerator) -> dict[str, Any]:
    if accelerator.num_processes > 1:
        for counts in tally.counts.values():
            total = accelerator.reduce(torch.tensor(counts, device=accelerator.device), "sum")
            counts[...] = total.cpu().numpy()
    return tally.result()
