"""The frames under a path, from the names of its files alone."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from voxtide.core.errors import VoxtideError
from voxtide.formats.entry import Entry, open_zip

_NOT_LABELS = re.compile(r"\..*|__MACOSX|imgs|image_\d+|velodyne|sweeps|lidarseg|CAM_.*|RADAR_.*")
_PICKLES = (".gz", ".pkl", ".pickle", ".pt", ".pth")
_SCENE = re.compile(r"scene[-_].*|\d+")
_KINDS = {
    "labels": r".*/(?P<scene>[^/]*)/(?P<name>[^/]+)/labels\.npz",
    "occ3d-waymo": r".*/(?P<scene>[^/]*)/(?P<name>[^/]+)_04\.np[yz]",
    "surroundocc": r".*/(?P<scene>)(?P<name>[^/]+)\.pcd\.bin\.np[yz]",
    "openoccupancy": r".*/(?P<scene>[^/]*)/occupancy/(?P<name>[^/]+)\.np[yz]",
    "semantickitti": r".*/(?P<scene>[^/]*)/voxels/(?P<name>[^/]+)\.label",
    "semantickitti-prediction": r".*/(?P<scene>[^/]*)/predictions/(?P<name>[^/]+)\.label",
    "arrays": r".*/(?P<scene>[^/]*)/(?P<name>[^/]+)\.np[yz]",
    "input": r".*/(?P<scene>[^/]*)/voxels/(?P<name>[^/]+)\.bin",
    "loose": r".*/(?!labels/)(?P<scene>[^/]*)/(?P<name>[^/]+)\.label",
}
"""In order of precedence, for one file and among the files of a folder."""
_PATTERNS = {kind: re.compile(pattern, re.IGNORECASE) for kind, pattern in _KINDS.items()}
_SUFFIXES = (".npz", ".npy", ".label", ".bin")


def list_entries(path: Path) -> dict[str, list[Entry]]:
    """Return the frames of each kind of file that `path` holds, the likeliest kind first."""
    archive = path if path.suffix.lower() == ".zip" and path.is_file() else None
    found: dict[str, list[tuple[str, str, str]]] = {kind: [] for kind in _KINDS}
    pickles = []
    for file in _members(archive) if archive else _files(path):
        if file.endswith(_PICKLES):
            pickles.append(file)
        elif file.lower().endswith(_SUFFIXES):
            tail = "/".join(["", "", "", *file.replace(os.sep, "/").split("/")[-3:]])
            for kind, pattern in _PATTERNS.items():
                if match := pattern.fullmatch(tail):
                    found[kind].append((match["scene"], match["name"], file))
                    break
    if pickles and not any(found.values()):
        raise VoxtideError(
            f"{pickles[0]} is a pickle, which can run code and so is never opened. Save each frame "
            "as <token>.npz, with its ids as `pred` and, for OpenOcc, its `flow`."
        )
    return {kind: _entries(kind, rows, archive) for kind, rows in found.items() if rows}


def _entries(kind: str, rows: list[tuple[str, str, str]], archive: Path | None) -> list[Entry]:
    scenes = {scene for scene, _, _ in rows}
    is_flat = kind in ("arrays", "loose") and len(scenes) == 1 and not _SCENE.fullmatch(rows[0][0])
    rows.sort(key=lambda row: (row[0], len(row[1]), row[1]))  # so 2 comes before 10
    return [
        Entry("" if is_flat else scene, name, Path(file), archive) for scene, name, file in rows
    ]


def _members(archive: Path) -> Iterator[str]:
    for member in open_zip(archive).namelist():
        if not any(map(_NOT_LABELS.fullmatch, member.split("/"))):
            yield f"{archive}/{member}"


def _files(path: Path) -> Iterator[str]:
    """Follow links, as data folders are often made of them, but never into a folder twice."""
    if path.is_file():
        is_mask = path.suffix in (".invalid", ".occluded")
        yield from map(str, [path.with_suffix(".bin")] if is_mask else [path])
        return
    folders, linked = [str(path)], {os.path.realpath(path)}
    while folders:
        with os.scandir(folders.pop()) as children:
            for child in children:
                if not child.is_dir():
                    if not child.name.startswith("."):
                        yield child.path
                elif not _NOT_LABELS.fullmatch(child.name):
                    if child.is_symlink():
                        if (real := os.path.realpath(child.path)) in linked:
                            continue
                        linked.add(real)
                    folders.append(child.path)
