"""Find where the ego was at each frame of the truth."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from voxtide.core.errors import VoxtideError
from voxtide.formats import Entry, Labels
from voxtide.formats.annotations import ANNOTATIONS, Annotations
from voxtide.formats.registry import OWN
from voxtide.jobs.score.pairing import by_scene
from voxtide.jobs.score.poses_kitti import sequence_places
from voxtide.jobs.score.poses_nuscenes import table_places
from voxtide.jobs.score.poses_occ3d import annotated_places
from voxtide.jobs.score.poses_own import is_stated, stored_track
from voxtide.jobs.score.track import Place
from voxtide.readers.nuscenes import table_folders

ReadAnnotations = Callable[[Path], Annotations]
NUSCENES = ("occ3d", "openocc", "surroundocc", "openoccupancy")
"""The benchmarks that label nuScenes."""
_LEVELS = 4  # from gts/<scene>/<token>/labels.npz up to the folder that holds gts


@dataclass(frozen=True)
class Poses:
    """A place for every frame of the scenes to be scored, or for none."""

    source: Path | None = None
    places: dict[Entry, Place] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def find_poses(
    truth: Labels, wanted: Collection[Entry], given: Path | None, read: ReadAnnotations
) -> Poses:
    """Return the poses at `given`, or else the first beside the truth that cover `wanted`."""
    name, first = truth.benchmark.name, next(iter(wanted))
    if given and not given.exists():
        raise VoxtideError(f"{given} does not exist. Give --poses a file or folder of poses.")
    if given and name not in (*NUSCENES, "semantickitti"):
        raise VoxtideError(f"{truth.benchmark.title} labels take no --poses. Leave it out.")
    if name == OWN:
        return _own(truth, wanted)
    notes = []
    for source, places in _candidates(truth, wanted, given, read):
        if not (missing := [entry for entry in wanted if entry not in places]):
            return Poses(source, places)
        notes.append(f"{source} has no pose for frame {missing[0].name}.")
    if given:
        cause = notes[0] if notes else f"{given} holds no poses for {first.path}."
        raise VoxtideError(
            f"{cause} Give --poses the {ANNOTATIONS}, the nuScenes root or the SemanticKITTI "
            "sequences that the labels belong to."
        )
    return Poses(notes=tuple(notes))


def folders_above(entry: Entry) -> list[Path]:
    """Return the folders in which a data set keeps what describes this label file."""
    return list(entry.path.parents)[:_LEVELS]


def _own(truth: Labels, wanted: Collection[Entry]) -> Poses:
    scenes = by_scene(truth.entries)
    places: dict[Entry, Place] = {}
    for scene in dict.fromkeys(entry.scene for entry in wanted):
        track = stored_track(scenes[scene])
        if not is_stated(track):
            return Poses()
        places |= {entry: Place(track, step) for step, entry in enumerate(scenes[scene])}
    return Poses(None, places)


def _candidates(
    truth: Labels, wanted: Collection[Entry], given: Path | None, read: ReadAnnotations
) -> Iterator[tuple[Path, dict[Entry, Place]]]:
    """Yield each source with its places. The tables come first, as they know the LiDAR's mount."""
    benchmark, first = truth.benchmark, next(iter(wanted))

    def of_entries(places: dict[str, Place]) -> dict[Entry, Place]:
        return {entry: places[entry.name] for entry in truth.entries if entry.name in places}

    if benchmark.name == "semantickitti":
        yield given or first.path.parents[2], _kitti(truth, wanted, given)
    if benchmark.name not in NUSCENES:
        return
    folders = [given] if given else folders_above(first)
    for folder in _table_folders(folders):
        yield folder, of_entries(table_places(folder, {entry.name for entry in wanted}, benchmark))
    if benchmark.frame == "ego":
        for path in (folder / ANNOTATIONS if folder.is_dir() else folder for folder in folders):
            if path.is_file():
                places = annotated_places(read(path), {entry.scene for entry in wanted})
                keys = {entry: (entry.scene, entry.name) for entry in truth.entries}
                yield path, {entry: places[key] for entry, key in keys.items() if key in places}


def _table_folders(folders: list[Path]) -> list[Path]:
    found = []
    for folder in (each for above in folders for each in (above, above / "nuscenes")):
        with suppress(VoxtideError):  # a folder above the labels need not be readable
            found += table_folders(folder)
    return list(dict.fromkeys(found))


def _kitti(truth: Labels, wanted: Collection[Entry], given: Path | None) -> dict[Entry, Place]:
    scenes = by_scene(truth.entries)
    found: dict[Entry, Place] = {}
    for scene in dict.fromkeys(entry.scene for entry in wanted):
        sequence = scenes[scene][0].path.parent.parent
        if given:
            folder = given if given.is_dir() else given.parent
            choices = (folder / "sequences" / scene, folder / scene)
            sequence = next(filter(Path.is_dir, choices), folder)
        places = sequence_places(sequence) if sequence.resolve().name == scene else {}
        found |= {entry: places[entry.name] for entry in scenes[scene] if entry.name in places}
    return found
