"""Everything that is settled before a voxel is read: which frames, in what order, and where."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.benchmarks import own_benchmark
from voxtide.core.occupancy import Occupancy, State
from voxtide.core.scoring import Sample
from voxtide.formats import Entry, Labels, open_labels
from voxtide.formats.annotations import Annotations
from voxtide.formats.registry import OWN
from voxtide.formats.remap import stand_ins
from voxtide.jobs.score.agreement import pose_difference_m, require_same_voxels
from voxtide.jobs.score.origins import nominal_mount_m, ray_origins_m, recorded_mount_m
from voxtide.jobs.score.pairing import match, require_whole
from voxtide.jobs.score.poses import Poses, find_poses
from voxtide.jobs.score.splits import split_folder, split_scenes
from voxtide.store.frames import load_occupancy

_LEAST_UNNAMED_CLASSES = 32
_SHAPE, _MOTION = ("semantics", "top_m", "interior", "ignored"), ("flow_mps", "instance")
_TRUE = (*_SHAPE, "mask_lidar", "mask_camera")
_PREDICTED = (*_SHAPE, *_MOTION, "probability", "forecast")


class Side(NamedTuple):
    """One prediction, and its file for each frame of the truth."""

    path: Path
    labels: Labels
    files: dict[Entry, Entry]


@dataclass(frozen=True)
class Plan:
    """The frames to score. Each is known by the truth's entry."""

    truth: Labels
    sides: list[Side]
    """The prediction, and then the one it is compared with."""
    scenes: dict[str, list[Entry]]
    """Each scene's frames, in time order if there are poses."""
    poses: Poses

    def samples(self, scene: str, entry: Entry) -> list[Sample]:
        """Read one frame: a sample for each side."""
        said = [_read(side.labels, side.files[entry], _PREDICTED) for side in self.sides]
        moves = any(each.flow_mps is not None or each.forecast is not None for each in said)
        truth, place = self.true_frame(entry, motion=moves), self.poses.places.get(entry)
        mount_m = self.known_mount_m(entry)
        mount_m = nominal_mount_m(self.truth, entry) if mount_m is None else mount_m
        origins_m = ray_origins_m(truth, self.truth.format, place, mount_m)
        frame = Sample(truth, truth, origins_m, scene=scene, name=entry.name)
        if place:
            frame = replace(frame, posed=True, speed_mps=place.speed_mps(), path_xy=place.path_xy())
        return [replace(frame, prediction=prediction) for prediction in said]

    def true_frame(self, entry: Entry, *, motion: bool = True) -> Occupancy:
        """Read one frame of the truth, with its pose and time if they are known."""
        truth = _read(self.truth, entry, _TRUE + _MOTION * motion)
        if not (place := self.poses.places.get(entry)):
            return truth
        return replace(
            truth, world_from_grid=place.world_from_grid, timestamp_ns=place.timestamp_ns
        )

    def known_mount_m(self, entry: Entry) -> F64 | None:
        """Return the LiDAR's place in our own format's grid, if either folder records it."""
        if self.truth.format != OWN:
            return None
        _, labels, files = self.sides[0]
        mount_m = recorded_mount_m(self.truth, entry) or recorded_mount_m(labels, files[entry])
        return np.array(mount_m) if mount_m else None


def make_plan(
    predictions: Sequence[Path], truth_path: Path, split: str | None, poses_path: Path | None
) -> tuple[Plan, list[str]]:
    """Return the plan and its notes, or raise if any frame is missing or cannot be compared."""
    folder = split_folder(truth_path, split, predictions[0])
    truth = _with_classes(open_labels(folder or truth_path), predictions[0])
    sides = [_side(path, truth, truth_path, folder) for path in predictions]
    annotations = cache(Annotations)  # Occ3D's holds both poses and splits, and is large
    poses = find_poses(truth, sides[0].files, poses_path, annotations)
    scenes = _scenes(truth, poses)
    if split is None:
        scenes = {s: all_ for s, all_ in scenes.items() if any(e in sides[0].files for e in all_)}
    elif folder is None:
        chosen = split_scenes(split, truth, scenes, poses_path, annotations)
        scenes = {scene: scenes[scene] for scene in chosen}
    frames = [entry for entries in scenes.values() for entry in entries]
    for side in sides:
        require_whole(frames, side.files, side.path)
    plan = Plan(truth, sides, scenes, poses)
    return plan, [*poses.notes, *(note for side in sides for note in _check(plan, side))]


def _read(labels: Labels, entry: Entry, layers: Collection[str]) -> Occupancy:
    """Read a frame, and of our own format only these optional layers."""
    if labels.format == OWN:
        grid = labels.metas[entry.path.parent].grid
        labels = replace(labels, reader=lambda own: load_occupancy(own.path, grid, layers=layers))
    return labels.read(entry)


def _side(path: Path, truth: Labels, truth_path: Path, folder: Path | None) -> Side:
    inner = path / folder.name if folder and (path / folder.name).is_dir() else path
    labels = open_labels(inner, like=truth.benchmark)
    is_file = any(each.is_file() and each.suffix.lower() != ".zip" for each in (path, truth_path))
    return Side(path, labels, match(labels, truth, any_is_file=is_file))


def _with_classes(truth: Labels, prediction: Path) -> Labels:
    """Give class ids that no meta.json names the prediction's names, or else their numbers."""
    if truth.benchmark.class_names or (first := truth.read(truth.entries[0])).semantics is None:
        return truth
    highest = int(first.semantics[first.state == State.OCCUPIED].max(initial=0))
    numbers = [f"class {n}" for n in range(max(highest + 1, _LEAST_UNNAMED_CLASSES))]
    names = open_labels(prediction).source.class_names or numbers
    return replace(truth, benchmark=own_benchmark(names))


def _scenes(truth: Labels, poses: Poses) -> dict[str, list[Entry]]:
    scenes: dict[str, list[Entry]] = {}
    for entry in truth.entries:
        place, scene = poses.places.get(entry), entry.scene
        if truth.benchmark.name == "surroundocc":  # one flat folder; a name starts with its log's
            scene = place.track.scene if place else entry.name.rpartition("__LIDAR")[0]
        scenes.setdefault(scene, []).append(entry)
    for entries in scenes.values():
        if all(entry in poses.places for entry in entries):
            entries.sort(key=lambda entry: poses.places[entry].step)
    return scenes


def _check(plan: Plan, side: Side) -> Iterator[str]:
    apart_m = 0.0
    for entries in plan.scenes.values():
        predicted = [side.files[entry] for entry in entries]
        require_same_voxels(side.labels, predicted[0], plan.truth, entries[0])
        if side.labels.format == OWN and (plan.poses.places or plan.truth.format == OWN):
            apart_m = max(apart_m, pose_difference_m(predicted, entries, plan.poses.places))
    names, benchmark = side.labels.source.class_names, plan.truth.benchmark
    if names and benchmark.class_names and (changes := stand_ins(names, benchmark)):
        listed = ", ".join(f"{name} as {other or 'nothing'}" for name, other in changes.items())
        yield f"The truth lacks some classes of {side.path}, which count so: {listed}."
    if apart_m:
        yield (
            f"The poses of {side.path} differ from the truth's by up to {apart_m:.2f} m, as drift "
            "or noise would. Each frame is compared around its own ego."
        )
    if unused := len(side.files) - sum(map(len, plan.scenes.values())):
        yield f"{side.path} has {unused:,} more frames, in scenes that are not scored."
