"""The labelled scenes under some paths, and which of them are held out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from voxtide.core.benchmarks import OCC3D
from voxtide.core.errors import VoxtideError
from voxtide.core.grid import GridSpec
from voxtide.core.options import ReadOptions
from voxtide.formats import Entry, open_labels
from voxtide.formats.annotations import ANNOTATIONS, Annotations
from voxtide.formats.detect import Reader
from voxtide.formats.registry import OWN
from voxtide.learn.data.config import DataConfig
from voxtide.readers.nuscenes import table_folders
from voxtide.readers.search import find_logs

HELD_OUT = 5
"""One scene in this many, or this part of a lone scene."""


@dataclass(frozen=True)
class Scene:
    """One log's labels."""

    name: str
    entries: tuple[Entry, ...]
    reader: Reader
    grid: GridSpec
    class_names: tuple[str, ...]
    log_path: str
    read: ReadOptions | None
    """How the log was read for a label folder. None for Occ3D's tree, which does not say."""

    @property
    def folder(self) -> Path:
        return self.entries[0].path.parents[1]


def split_scenes(data: DataConfig) -> tuple[list[Scene], list[Scene]]:
    """Return the scenes to train on, and those to validate on: none, if there is only one."""
    scenes, val = (_scenes(paths, data.log) for paths in (data.labels, data.val_labels))
    if data.log and sum(scene.read is not None for scene in (*scenes, *val)) > 1:
        raise VoxtideError("--log is for one label folder. With several, each names its own log.")
    if not val and len(scenes) > 1:
        official = _official_val(scenes)
        val = [scene for scene in scenes if scene.name in official]
        val = val if 0 < len(val) < len(scenes) else scenes[::-HELD_OUT][::-1]
    held_out = {scene.folder for scene in val}
    if not (train := [scene for scene in scenes if scene.folder not in held_out]):
        raise VoxtideError("All the labels are in data.val_labels. Give others to train on.")
    return train, val


def _scenes(paths: Sequence[str], log: str) -> list[Scene]:
    found = {scene.folder: scene for path in paths for scene in _under(path, log)}
    return [found[folder] for folder in sorted(found)]


def _under(path: str, log: str) -> Iterator[Scene]:
    place = Path(path).expanduser().resolve()
    try:
        labels = open_labels(place)
    except VoxtideError as error:
        if not (place.exists() and find_logs(place, ReadOptions())):
            raise
        raise VoxtideError(
            f"{error} To train on a log with no labels, give --learn-from rays or images."
        ) from error
    if labels.format not in (OWN, OCC3D.name):
        raise VoxtideError(
            f"{path} is in the {labels.format} format. Train on Occ3D's tree, or on what "
            "`voxtide label LOG --out DIR` writes."
        )
    groups: dict[Path, list[Entry]] = defaultdict(list)
    for entry in labels.entries:
        groups[entry.path.parent if labels.format == OWN else entry.path.parents[1]].append(entry)
    for folder, entries in groups.items():
        found = entries[0].scene, tuple(entries), labels.reader
        if (meta := labels.metas.get(folder)) is None:
            assert OCC3D.grid is not None
            root = folder.parents[1]  # gts is often unpacked in nuScenes' folder
            log = log or str(root) * bool(table_folders(root))
            yield Scene(*found, OCC3D.grid, OCC3D.class_names, log, None)
            continue
        try:
            read = msgspec.convert(meta.read_options, ReadOptions)
        except msgspec.ValidationError as error:
            raise VoxtideError(f"{path}: read_options is wrong ({error}). Label again.") from error
        holder = str(folder.parents[1]) * (meta.command == "simulate")  # a log holds its truth
        class_names = meta.class_names or ("others",)
        yield Scene(*found, meta.grid, class_names, log or meta.log_path or holder, read)


def _official_val(scenes: Sequence[Scene]) -> set[str]:
    paths = {scene.folder.parents[1] / ANNOTATIONS for scene in scenes if scene.read is None}
    return {name for path in paths if path.is_file() for name in Annotations(path).splits["val"]}
