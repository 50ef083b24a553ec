"""The frames that a model is diagnosed on, each with its truth."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from voxtide.core.classes import OCC3D_CLASSES
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Frame
from voxtide.core.grid import GridSpec
from voxtide.core.log import Log
from voxtide.core.occupancy import Occupancy, State
from voxtide.jobs.score.track import Place, Track
from voxtide.learn.data.simulated import TEST_SEEDS
from voxtide.readers.returns import points_ego
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import model_grid
from voxtide.sim.log import simulate
from voxtide.sim.options import CameraRig, SimOptions
from voxtide.store.reader import open_output

STRETCH = 20
"""Frames in a row, at most."""
_SCENES = ("standing-ego", "street")
_SAME_M = 1e-3
_MOST_STRAYS = 0.15  # of the voxels with a return, which a log's own labels nearly all hold


@dataclass(frozen=True)
class Stretch:
    """Consecutive frames, which a model takes as one stream."""

    log: Log
    indices: range
    truth: Callable[[int], Occupancy]
    speeds_mps: Sequence[float]

    def __iter__(self) -> Iterator[tuple[Frame, Occupancy, float]]:
        for index, speed_mps in zip(self.indices, self.speeds_mps, strict=True):
            yield self.log[index], self.truth(index), speed_mps


@dataclass(frozen=True)
class Drives:
    name: str
    grid: GridSpec
    class_names: tuple[str, ...]
    stretches: Sequence[Stretch]


def simulated_drives(config: ModelConfig, frames: int) -> Drives:
    """Return standing and moving stretches in turn, from seeds that no model is trained on."""
    cameras: CameraRig = "ring" if config.cameras else "none"
    options = SimOptions(lidar="32", cameras=cameras, image_size=config.image_size, boxes=False)
    grid, stretches = model_grid(config), []
    count = max(-(-frames // STRETCH), len(_SCENES))
    for number in range(count):
        scene, length = _SCENES[number % len(_SCENES)], frames // count
        log = simulate(scene, seed=TEST_SEEDS + number, frames=length, options=options)
        speeds_mps = _speeds_mps(log, [round(log.time_s(index) * 1e9) for index in range(length)])
        stretches.append(Stretch(log, range(length), partial(log.truth, grid=grid), speeds_mps))
    return Drives("simulated drives", grid, OCC3D_CLASSES, stretches)


def labelled_drives(log: Log, folder: Path, config: ModelConfig, frames: int) -> Drives:
    """Return a short log whole, or else its slowest and fastest stretches in turn."""
    labels = open_output(folder)
    grid = labels.meta.grid
    _require_grid(grid, config, folder)
    if labels.numbers != list(range(len(labels))) or not 2 <= len(labels) <= len(log):
        raise VoxtideError(
            f"{folder} has {len(labels):,} frames and {log.name} has {len(log):,}. Give a log of "
            "at least two frames, and the labels that `voxtide label` made of it."
        )
    speeds_mps = _speeds_mps(log, labels.timestamps_ns())
    runs = _chosen(speeds_mps, frames)
    for run in runs:
        _require_own(log[run.start], labels[run.start], log.name, folder)
    stretches = [Stretch(log, run, labels.read, speeds_mps[run.start : run.stop]) for run in runs]
    return Drives(log.name, grid, labels.meta.class_names, stretches)


def _chosen(speeds_mps: Sequence[float], frames: int) -> list[range]:
    every, length = range(len(speeds_mps)), min(STRETCH, frames // 2)
    if len(every) <= frames:
        return [every]
    runs = [every[start : start + length] for start in every[: len(every) - length + 1 : length]]
    runs.sort(key=lambda run: sum(speeds_mps[run.start : run.stop]))
    return [runs.pop(-(turn % 2)) for turn in range(frames // length)]


def _speeds_mps(log: Log, times_ns: Sequence[int]) -> list[float]:
    steps = range(len(times_ns))
    track = Track(np.array([log.ego_pose(step) for step in steps]), np.array(times_ns, np.int64))
    return [Place(track, step).speed_mps() or 0.0 for step in steps]


def _require_grid(grid: GridSpec, config: ModelConfig, folder: Path) -> None:
    own = model_grid(config, road_z_of(grid))
    if grid.shape != own.shape or not np.allclose(grid.corners_m, own.corners_m, atol=_SAME_M):
        raise VoxtideError(
            f"The labels in {folder} are not on the model's grid. Leave out --labels, or make them "
            f"with --voxel-size {config.voxel_size_m:g} --half-width {config.half_width_m:g} "
            f"--height {config.height_m:g}."
        )


def road_z_of(grid: GridSpec) -> float:
    """Return the height of the road that a grid around the ego was made for."""
    return grid.lower_m[2] - GridSpec.around_ego().lower_m[2]


def _require_own(frame: Frame, truth: Occupancy, name: str, folder: Path) -> None:
    """Poses may differ, as when other odometry is tried. Many logs start at time 0."""
    cells, _ = truth.grid.locate(points_ego(frame))
    states = truth.state[tuple(np.unique(cells, axis=0).T)]
    strays = np.count_nonzero(states != State.OCCUPIED.value)
    if frame.timestamp_ns != truth.timestamp_ns or strays > _MOST_STRAYS * len(states):
        raise VoxtideError(
            f"The labels in {folder} miss the times or returns of {name}, so they are not its own. "
            "Leave out --labels, or give those that `voxtide label` made of it."
        )
