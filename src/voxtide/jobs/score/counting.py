"""Count every frame of a plan, on several threads."""

import heapq
import math
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from threading import Event
from typing import NamedTuple

from voxtide.core.benchmarks import Benchmark
from voxtide.core.errors import VoxtideError
from voxtide.core.scoring import Sample
from voxtide.formats import Entry
from voxtide.jobs.progress import Progress
from voxtide.jobs.score.motion import Motions
from voxtide.jobs.score.plan import Plan
from voxtide.mapping.in_flight import is_large
from voxtide.metrics.ray_iou import RayIoU
from voxtide.metrics.safety import Safety, as_previous
from voxtide.metrics.voxel_iou import Mask, VoxelIoU

_WORST = 6
_RUN_FRAMES = 21  # fixed, so that floats add in one order; two runs hold a nuScenes scene


class Tallies(NamedTuple):
    """Every score of one prediction."""

    voxels: VoxelIoU
    rays: RayIoU
    safety: Safety

    @classmethod
    def of(cls, benchmark: Benchmark, mask: Mask | None) -> "Tallies":
        return cls(VoxelIoU(benchmark, mask), RayIoU(benchmark, threads=1), Safety(benchmark))

    def empty(self) -> "Tallies":
        return Tallies(self.voxels.empty(), self.rays.empty(), self.safety.empty())

    def merge(self, other: "Tallies") -> None:
        self.voxels.merge(other.voxels)
        self.rays.merge(other.rays)
        self.safety.merge(other.safety)


class Ranked(NamedTuple):
    """One frame's own scores."""

    scene: str
    entry: Entry
    iou: float | None
    miou: float | None


@dataclass
class Counted:
    """All that is kept of the frames."""

    scenes: list[dict[str, Tallies]]
    """For each side of the plan, by scene."""
    worst: list[Ranked]
    motions: Motions


def count(plan: Plan, blank: Tallies, workers: int, progress: Progress) -> Counted:
    """Return the same tallies for any number of workers. The first bad frame's error is raised."""
    runs = [(s, k) for s, frames in plan.scenes.items() for k in range(0, len(frames), _RUN_FRAMES)]
    empty = [{scene: blank.empty() for scene in plan.scenes} for _ in plan.sides]
    whole = Counted(empty, [], Motions(plan))
    done, total, stop = 0, sum(map(len, plan.scenes.values())), Event()
    progress(done, total)
    if any(is_large(meta.grid) for meta in plan.truth.metas.values()):
        workers = 1
    pool = ThreadPoolExecutor(workers, thread_name_prefix="voxtide")
    try:
        parts = pool.map(lambda run: _count_run(plan, run[0], run[1], blank, stop), runs)
        for (scene, _), (tallies, ranked, motions) in zip(runs, parts, strict=True):
            for scenes, part in zip(whole.scenes, tallies, strict=True):
                scenes[scene].merge(part)
            whole.motions.merge(motions)
            whole.worst = _worst([*whole.worst, *ranked])
            progress(done := done + len(ranked), total)
    finally:
        stop.set()
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for a compilation
    return whole


def _count_run(
    plan: Plan, scene: str, start: int, blank: Tallies, stop: Event
) -> tuple[list[Tallies], list[Ranked], Motions]:
    motions = Motions(plan)
    frames, tallies, ranked = plan.scenes[scene], [blank.empty() for _ in plan.sides], []
    before: Sequence[Sample | None] = [None] * len(plan.sides)
    if start and plan.poses.places:
        before = list(map(as_previous, plan.samples(scene, frames[start - 1])))
    for entry in frames[start : start + _RUN_FRAMES]:
        if stop.is_set():
            break
        samples, alone = plan.samples(scene, entry), []
        for k, (side, sample, previous) in enumerate(zip(plan.sides, samples, before, strict=True)):
            try:
                alone.append(_add(tallies[k], replace(sample, previous=previous)))
                motions.add(scene, entry, k, sample)
            except VoxtideError as error:
                raise VoxtideError(
                    f"{side.files[entry].path} against {entry.path}: {error}"
                ) from error
        scores = alone[0].result()
        ranked.append(Ranked(scene, entry, scores["iou"], scores["miou"]))
        before = list(map(as_previous, samples))
        del samples, sample  # before the next are read
    return tallies, ranked, motions


def _add(tallies: Tallies, sample: Sample) -> VoxelIoU:
    """Count a frame, and return its overlap alone."""
    alone = tallies.voxels.empty()
    for tally in (alone, tallies.rays, tallies.safety):
        tally.add(sample)
    tallies.voxels.merge(alone)
    return alone


def _worst(frames: Iterable[Ranked]) -> list[Ranked]:
    def key(frame: Ranked) -> list[float]:
        return [math.inf if value is None else value for value in (frame.iou, frame.miou)]

    return heapq.nsmallest(_WORST, frames, key)
