"""Which files of a plain folder are its scans, poses and times."""

import re
from collections.abc import Callable, Collection
from fnmatch import fnmatchcase
from pathlib import Path, PureWindowsPath
from typing import TypeVar

from voxtide.core.errors import VoxtideError
from voxtide.readers import clouds, files

RIG = "rig.toml"
POSE_SUFFIXES = (".txt", ".csv", ".tum", ".tsv", ".kitti", ".pose", ".npy")
_TIME_SUFFIXES = (".txt", ".csv", ".tsv")
_POSES = re.compile(r"(?<![a-z])(poses?|traj|trajectory|odom|odometry|ground_?truth)(?![a-z])")
_TIMES = re.compile(r"times|timestamps|stamps")
_NOT_SCANS = re.compile(
    r"(?<![a-z])((global)?maps?|merged|labels?|lidarseg|classes|semantics?|masks?|depths?|poses?"
    r"|times|timestamps|calib|voxels|mesh|truth|trajectory)(?![a-z])"
)
T = TypeVar("T")


def find_rig(folder: Path) -> Path | None:
    """Return the folder's rig file."""
    return files.find(folder, RIG)


def is_described(folder: Path) -> bool:
    """Return whether a folder has a rig, poses or times."""
    return bool(find_rig(folder) or _pose_places(folder) or _time_files(folder))


def has_scans(folder: Path) -> bool:
    """Return whether a folder itself has files that may be scans."""
    return bool(files.files_of_type(folder, clouds.SUFFIXES))


def is_output(folder: Path) -> bool:
    """Return whether a folder is a saved map or its frames, whose .npz files are no scans."""
    above = folder.parent if folder.name == "frames" else folder
    return bool(files.find(above, "meta.json") and (above / "frames" / "000000.npz").exists())


def root_of(folder: Path) -> Path:
    """Return the folder above, if this is only the subfolder that holds its log's scans."""
    above = folder.resolve().parent
    if find_rig(folder) or _pose_places(folder) or not is_described(above):
        return folder
    groups = scan_groups(above)
    return above if len(groups) == 1 and groups[0][0].parent == folder.resolve() else folder


def scan_groups(folder: Path, look_below: bool = True) -> list[list[Path]]:
    """Return each run of files of one type in one place that may be the log's scans."""
    groups = []
    for place in [folder, *(files.subfolders(folder) if look_below else [])]:
        by_type: dict[str, list[Path]] = {}
        for path in files.files_of_type(place, clouds.SUFFIXES):
            by_type.setdefault(path.suffix.lower(), []).append(path)
        groups += [_prefer(_prefer(g, _may_be_scan), _is_numbered) for g in by_type.values()]
    groups = _prefer(groups, lambda g: _is_numbered(g[0]))
    groups = _prefer(groups, lambda g: _may_be_scan(g[0]))
    return _prefer(groups, lambda g: g[0].parent == folder or _may_be_scan(g[0].parent))


def find_scans(folder: Path, look_below: bool = True) -> list[Path]:
    """Return the scans in a folder or in one subfolder, in natural order."""
    groups = scan_groups(folder, look_below)
    if not groups:
        raise VoxtideError(
            f"{folder} has no scans ({', '.join(clouds.SUFFIXES)}). Put them there"
            f"{' or in one subfolder' * look_below}."
        )
    if len(groups) > 1:
        groups = _prefer(groups, lambda group: _holds_points(group[0]))
    if len(groups) > 1:
        choices = [f"{g[0].parent / '*'}{g[0].suffix} ({len(g)} files)" for g in groups]
        raise VoxtideError(
            f"{folder} has scans in several places. Keep one, or give each LiDAR a [[lidar]] "
            f'with scans = "folder/*.pcd" in {RIG}:{files.listed(choices)}'
        )
    return groups[0]


def find_poses(folder: Path, scans: list[Path]) -> Path | None:
    """Return the file of poses, or the folder with a file for each scan."""
    places = _prefer(_pose_places(folder), lambda path: path.name.lower() == "poses.txt")
    if place := _only(_prefer(places, lambda path: path.stem.lower() == "poses"), "poses"):
        return place
    beside = files.files_of_type(scans[0].parent, (".txt", ".pose"))
    return scans[0].parent if any(path.stem == scans[0].stem for path in beside) else None


def find_times(folder: Path) -> Path | None:
    """Return a folder's file of times."""
    return _only(_prefer(_time_files(folder), lambda p: p.name.lower() == "times.txt"), "times")


def inside(rig: Path, name: str) -> Path:
    """Return a path that a rig names. A log from elsewhere must not read the user's own files."""
    relative = PureWindowsPath(name)  # takes both kinds of slash
    if relative.anchor or ".." in relative.parts:
        raise VoxtideError(
            f"{rig}: {name!r} is outside the log's folder. Move it there, or link to it from there."
        )
    files.require_name(name, rig)
    path = rig.parent
    for part in relative.parts:
        with files.reading(path):
            path = path / part if (path / part).exists() else files.locate(path, part.lower())
    if not (path.exists() or "*" in path.name):
        raise VoxtideError(f"{rig}: {name!r} is not in {rig.parent}. Correct the path.")
    return path


def files_at(place: Path, suffixes: Collection[str]) -> list[Path]:
    """Return the files in a folder, or those that a pattern such as `left/*.png` matches."""
    folder, pattern = (place, "*") if place.is_dir() else (place.parent, place.name.lower())
    found = [
        p for p in files.files_of_type(folder, suffixes) if fnmatchcase(p.name.lower(), pattern)
    ]
    if not found:
        raise VoxtideError(f"{place} has no {', '.join(suffixes)} files. Check the path in {RIG}.")
    return found


def _pose_places(folder: Path) -> list[Path]:
    named = [p for p in files.files_of_type(folder, POSE_SUFFIXES) if names_poses(p)]
    below = [p for p in files.subfolders(folder) if p.name.lower() in ("poses", "pose")]
    return named + [place for place in below if files.files_of_type(place, POSE_SUFFIXES)]


def names_poses(path: Path) -> bool:
    """Return whether a file's name says that it holds poses."""
    return path.suffix.lower() == ".tum" or bool(_POSES.search(path.stem.lower()))


def _time_files(folder: Path) -> list[Path]:
    found = files.files_of_type(folder, _TIME_SUFFIXES)
    return [path for path in found if _TIMES.fullmatch(path.stem.lower())]


def _only(paths: list[Path], key: str) -> Path | None:
    if len(paths) > 1:
        raise VoxtideError(
            f"{paths[0].parent} has several files of {key}. Call the right one {key}.txt, or "
            f'write {key} = "its name" in {RIG}:{files.listed([path.name for path in paths])}'
        )
    return paths[0] if paths else None


def _prefer(choices: list[T], is_better: Callable[[T], bool]) -> list[T]:
    return list(filter(is_better, choices)) or choices


def _may_be_scan(path: Path) -> bool:
    return not _NOT_SCANS.search(path.name.lower())


def _is_numbered(path: Path) -> bool:
    return any(map(str.isdigit, path.stem))


def _holds_points(path: Path) -> bool:
    try:
        clouds.read_cloud(path)
    except VoxtideError:
        return path.suffix.lower() not in (".npy", ".npz", ".bin")  # which labels use too
    return True
