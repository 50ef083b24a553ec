"""A clip from a log and its labels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Frame
from voxtide.core.grid import GridSpec
from voxtide.core.log import Log
from voxtide.core.occupancy import LAYERS, Occupancy
from voxtide.core.options import ReadOptions
from voxtide.formats import Entry
from voxtide.learn.data.cache import keyed
from voxtide.learn.data.examples import IGNORE, Example, class_table, example_of
from voxtide.learn.data.futures_labelled import with_futures
from voxtide.learn.data.scenes import Scene
from voxtide.learn.data.sensing import Sensing
from voxtide.readers import default_grid, open_log
from voxtide.readers.search import find_logs
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import model_grid


@dataclass(frozen=True)
class LabelledSource:
    """One scene's labelled frames. The inputs are made from the log as `predict` makes them."""

    scene: Scene
    config: ModelConfig
    mask_camera: bool
    sweeps: bool

    @cached_property
    def name(self) -> str:
        scene, files = self.scene, (entry.path.stat() for entry in self.scene.entries)
        stamps = [(status.st_size, status.st_mtime_ns) for status in files]
        where = scene.entries[0].path, scene.log_path if scene.read is None else scene.read
        causes = self.config, scene.class_names, self.mask_camera, self.sweeps
        return keyed(scene.name[:80] or "log", where, stamps, causes)

    def examples(self) -> Iterator[Example]:
        config, scene, log = self.config, self.scene, self._open()
        # Occ3D's heights are from the road, wherever the log has its ego frame.
        floor_m = (default_grid(log) if scene.read is None else scene.grid).lower_m[2]
        grid = model_grid(config)
        grid = replace(grid, lower_m=(*grid.lower_m[:2], floor_m))
        labelled = self._labelled(log, grid)
        if config.horizons_s:
            return with_futures(labelled, grid, config.horizons_s)
        return (example for example, _ in labelled)

    def _labelled(self, log: Log, grid: GridSpec) -> Iterator[tuple[Example, Occupancy]]:
        config, scene = self.config, self.scene
        window = window_of(scene, config)
        table = class_table(scene.class_names, config.class_names)
        sensing, has_pictures = Sensing(config, grid, log.class_names), False
        for frame, entry in self._frames(log):
            if entry is None:
                sensing.pass_by(frame)
                continue
            has_pictures |= bool(frame.cameras)
            labels = _cropped(self._labels(entry, frame), window, grid, frame)
            example = example_of(labels, table, sensing(frame))
            if self.mask_camera and labels.mask_camera is not None:
                example["target"][~labels.mask_camera] = IGNORE
                example["target_top"][~labels.mask_camera] = 0
            yield example, labels
        if config.cameras and not has_pictures:
            raise VoxtideError(
                f"{log.name} has no camera pictures. Leave it out, or set model.cameras=false."
            )

    def _open(self) -> Log:
        scene, path = self.scene, Path(self.scene.log_path)
        if not (scene.log_path and path.exists()):
            raise VoxtideError(
                f"The log of {scene.folder} is not at hand ({scene.log_path or 'it names none'}). "
                "Give it with --log."
            )
        if scene.read is not None:
            return open_log(path, scene.read)
        if not (sources := find_logs(path, ReadOptions())):
            raise VoxtideError(
                f"{path} holds no log for the labels of {scene.name}. Give nuScenes' folder with "
                "--log."
            )
        is_alone = len(sources) == 1 and not sources[0].scene
        return open_log(path, scene=None if is_alone else scene.name)

    def _frames(self, log: Log) -> Iterator[tuple[Frame, Entry | None]]:
        """Yield the labelled frames in the log's order, with those between if they are wanted."""
        is_tree = self.scene.read is None
        left = {e.name if is_tree else f"{int(e.path.stem):06d}": e for e in self.scene.entries}
        first = 0 if is_tree else min(map(int, left))
        for index, frame in enumerate(log[first:], first):
            entry = left.pop(frame.token, None) if is_tree else None
            entry = entry or left.pop(f"{index:06d}", None)
            if entry is not None or self.sweeps:
                yield frame, entry
            if not left:
                return
        raise VoxtideError(
            f"{log.name} has no frame for {next(iter(left.values())).path}. Give --log the log "
            "that these labels are of."
        )

    def _labels(self, entry: Entry, frame: Frame) -> Occupancy:
        labels = self.scene.reader(entry)
        if self.scene.read is not None and labels.timestamp_ns != frame.timestamp_ns:
            raise VoxtideError(
                f"{entry.path} is not of the same instant as that frame of {self.scene.log_path}. "
                "Give --log the log that these labels are of."
            )
        if self.mask_camera and labels.mask_camera is None:
            raise VoxtideError(f"{entry.path} has no camera mask. Set data.mask_camera=false.")
        return labels


def window_of(scene: Scene, config: ModelConfig) -> tuple[slice, ...]:
    """Return the model's grid within the labels' grid, or raise if it is no part of it."""
    wanted, found = model_grid(config), scene.grid
    starts = np.append(np.subtract(wanted.lower_m, found.lower_m)[:2] / found.voxel_size_m, 0)
    firsts = starts.round().astype(int)
    is_aligned = np.allclose([*starts, wanted.voxel_size_m], [*firsts, found.voxel_size_m], 0, 1e-4)
    if not (is_aligned and (firsts >= 0).all() and (firsts + wanted.shape <= found.shape).all()):
        size_m, reach_m = found.voxel_size_m, min(found.upper_m[:2])
        raise VoxtideError(
            f"The model's grid ({_described(wanted)}) is not that of {scene.folder} "
            f"({_described(found)}), nor a part of it. Label on the model's grid, or use --set "
            f"model.voxel_size_m={size_m:g} --set model.half_width_m={reach_m:g} --set "
            f"model.height_m={found.shape[2] * size_m:g} if the labels' is centred on the ego."
        )
    return tuple(map(slice, firsts, firsts + wanted.shape))


def _described(grid: GridSpec) -> str:
    return "{} x {} x {} voxels of {:g} m".format(*grid.shape, grid.voxel_size_m)


def _cropped(
    labels: Occupancy, window: tuple[slice, ...], grid: GridSpec, frame: Frame
) -> Occupancy:
    layers = {name: getattr(labels, name) for name in LAYERS}
    cut = {name: layer[window] for name, layer in layers.items() if layer is not None}
    return Occupancy(grid, labels.state[window], frame.world_from_ego, frame.timestamp_ns, **cut)
