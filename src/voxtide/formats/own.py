"""Our own output folders, as a set of labels."""

from pathlib import Path
from zipfile import is_zipfile

from voxtide.core.occupancy import Occupancy
from voxtide.formats.entry import Entry
from voxtide.store.frames import load_occupancy
from voxtide.store.layout import FRAMES, META
from voxtide.store.meta import Meta
from voxtide.store.npz import read_npz
from voxtide.store.reader import Output, open_output

SCENE, NAMES, ORDERED = "scene", "frame_names", "ordered"
"""The options under which a converted folder remembers what its source called the frames."""
_TRUTH = "truth"


def find_outputs(path: Path) -> dict[str, Output]:
    """Return the output folders that `path` means, by scene. A simulated log means its truth."""
    if path.is_file():
        is_ours = is_zipfile(path) and read_npz(path, ["state"])
        in_folder = path.parent.name == FRAMES and (path.parent.parent / META).is_file()
        return (
            {_scene(path.parent.parent) if in_folder else "": open_output(path)} if is_ours else {}
        )
    if folder := _output_at(path.parent if path.name == FRAMES else path):
        folders = [folder]
    else:
        folders = [folder for child in sorted(path.glob("[!.]*/")) if (folder := _output_at(child))]
    return {_scene(folder): open_output(folder) for folder in folders}


def entries_of(scene: str, output: Output) -> list[Entry]:
    """Return an output's frames, under their source's names if it was converted."""
    options = output.meta.options if output.meta.command == "convert" else {}
    names = dict(enumerate(given)) if isinstance(given := options.get(NAMES), list | tuple) else {}
    return [
        Entry(str(options.get(SCENE, scene)), str(names.get(number, path.stem)), path)
        for number, path in zip(output.numbers, output.paths, strict=True)
    ]


def read(metas: dict[Path, Meta], entry: Entry) -> Occupancy:
    """Read one frame, given the description of each folder of frames."""
    return load_occupancy(entry.path, metas[entry.path.parent].grid)


def _output_at(folder: Path) -> Path | None:
    for candidate in (folder, folder / _TRUTH):
        if (candidate / META).is_file() and (candidate / FRAMES).is_dir():
            return candidate
    return None


def _scene(folder: Path) -> str:
    return folder.parent.name if folder.name == _TRUTH else folder.name
