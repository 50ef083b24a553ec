"""The scenes that `--split` names."""

from collections.abc import Collection
from pathlib import Path

from voxtide.core.errors import VoxtideError
from voxtide.formats import Labels
from voxtide.formats.annotations import ANNOTATIONS
from voxtide.jobs.score.pairing import plain
from voxtide.jobs.score.poses import ReadAnnotations, folders_above
from voxtide.readers.files import read_text
from voxtide.readers.table import split_cells

_SHORT = {"training": "train", "validation": "val", "valid": "val"}
_WAYMO = {"train": "training", "val": "validation"}
_SEMANTICKITTI = {"train": [*range(8), 9, 10], "val": [8]}


def split_folder(truth: Path, split: str | None, prediction: Path) -> Path | None:
    """Return the split's folder, where each has one and numbers its scenes anew, as Waymo's do.

    With no split named, it is the one whose name the prediction's folder has or holds.
    """
    folders = {short: truth / name for short, name in _WAYMO.items() if (truth / name).is_dir()}
    if split is not None:
        return truth if _WAYMO.get(_short(split)) == truth.name else folders.get(_short(split))
    names = (prediction.name, prediction.parent.name)
    named = [f for f in folders.values() if f.name in names or (prediction / f.name).is_dir()]
    return named[0] if len(named) == 1 else None


def split_scenes(
    split: str, truth: Labels, scenes: Collection[str], poses: Path | None, read: ReadAnnotations
) -> list[str]:
    """Return those of the truth's `scenes` that are in the split, which must lack none."""
    known = {plain(scene): scene for scene in scenes}
    names = _named(split, truth, poses, read) or _listed(Path(split), known)
    for name in names:
        if plain(name) not in known:
            raise VoxtideError(
                f"The split {split} has the scene {name!r}, which the truth lacks. Its scenes are "
                f"named like {next(iter(scenes))!r}. Give the whole truth, or another split."
            )
    chosen = set(map(plain, names))
    return [scene for key, scene in known.items() if key in chosen]


def _short(split: str) -> str:
    return _SHORT.get(split.lower(), split.lower())


def _named(split: str, truth: Labels, poses: Path | None, read: ReadAnnotations) -> list[str]:
    if _short(split) not in ("train", "val"):
        return []
    if truth.benchmark.name == "semantickitti":
        return [f"{number:02d}" for number in _SEMANTICKITTI[_short(split)]]
    for folder in [*([poses] if poses else []), *folders_above(truth.entries[0])]:
        if (path := folder / ANNOTATIONS if folder.is_dir() else folder).is_file():
            return read(path).splits[_short(split)]
    return []


def _listed(path: Path, known: Collection[str]) -> list[str]:
    """Return a file's names. Where all scenes are numbered, words above the first are a heading."""
    if not path.is_file():
        raise VoxtideError(
            f"There is no split {path} here. Give a text file with a scene's name on each line, "
            f"or train or val for SemanticKITTI, Waymo's root and labels beside an {ANNOTATIONS}."
        )
    names: list[str] = []
    may_be_title = _are_numbered(list(known))
    for line in read_text(path).splitlines():
        whole = line.strip().strip('"')
        cells = [whole] if plain(whole) in known else split_cells(line)
        if (
            names
            or not may_be_title
            or _are_numbered(cells)
            or any(plain(c) in known for c in cells)
        ):
            names += cells
    if not names:
        raise VoxtideError(f"{path} names no scene of the truth. Write one name on each line.")
    return names


def _are_numbered(cells: list[str]) -> bool:
    return bool(cells) and all(any(map(str.isdigit, cell)) for cell in cells)
