"""Find the logs at or under a path."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from voxtide.core.errors import VoxtideError
from voxtide.core.log import Log
from voxtide.core.options import ReadOptions
from voxtide.readers import argoverse2, bag, folder, kitti_odometry, kitti_raw, nuscenes
from voxtide.readers.files import listed, reading, subfolders
from voxtide.readers.pose_choice import with_poses
from voxtide.readers.source import Source

FORMATS = (kitti_raw, kitti_odometry, nuscenes, argoverse2, bag, folder)  # most particular first
_DEPTH = 3  # enough for <root>/dataset/sequences/00
_MAX_FOLDERS = 5000
_SYSTEM_FOLDERS = ("lost+found", "System Volume Information", "$RECYCLE.BIN")


@dataclass(frozen=True)
class Search:
    """All that a look through a data set met."""

    sources: list[Source]
    unreadable: dict[Path, str]
    """The folders that could not be looked into, and why."""
    strays: list[Source]
    """What may be logs, but is more likely loose files."""


def open_log(path: str | Path, options: ReadOptions | None = None, **changes: Any) -> Log:
    """Return the log at `path`, or the only one under it. Frames are read when asked for.

    Keywords are fields of `ReadOptions`, such as `scene="scene-0061"` or `deskew=False`.
    """
    options = replace(options or ReadOptions(), **changes)
    return with_poses(_only_source(Path(path).expanduser(), options).open(), options.poses)


def open_pictures(path: str | Path, options: ReadOptions) -> Log:
    """Return a log's pictures at its own poses, for which no scan is ever read."""
    return _only_source(Path(path).expanduser(), options).pictures()


def _only_source(path: Path, options: ReadOptions) -> Source:
    found = search(path, options)
    if not (sources := found.sources) and found.unreadable:
        raise VoxtideError(next(iter(found.unreadable.values())))
    chosen = [source for source in sources if options.scene in (None, source.name)]
    if not chosen:
        raise no_such_log(path, sources, options.scene)
    if len(chosen) > 1:
        choices = listed([source.typed for source in chosen])
        raise VoxtideError(f"{path} holds {len(chosen)} logs. Give one of:{choices}")
    return chosen[0]


def no_such_log(path: Path, sources: list[Source], scene: str | None) -> VoxtideError:
    """Return the error for a path that holds no log, or none of that name."""
    if sources:
        choices = listed([source.typed for source in sources])
        return VoxtideError(f"{path} has no scene {scene!r}. Give one of:{choices}")
    wanted = "".join(f"\n  {module.LOOKS_FOR}" for module in FORMATS)
    return VoxtideError(f"{path} is not a log. Give a path that is or holds one of:{wanted}")


def find_logs(path: Path, options: ReadOptions) -> list[Source]:
    """Return the log at `path`, or else those in the few levels of folders under it."""
    return search(path, options).sources


def search(path: Path, options: ReadOptions, skip: Path | None = None) -> Search:
    """Return `find_logs` with what it passed over. The resolved folder `skip` is not entered."""
    with reading(path):
        path.stat()
    here = _claim(path, options)
    found, unreadable = list(here), {}
    level = [path] if path.is_dir() and _may_hold_more(path, here) else []
    for _ in range(_DEPTH):
        taken = {source.address for source in found}
        below = {parent: subfolders(parent) for parent in level}
        if sum(map(len, below.values())) > _MAX_FOLDERS:
            unreadable[path] = (
                f"{path} has over {_MAX_FOLDERS:,} folders at one depth, which are not searched. "
                "Give the logs' own paths."
            )
            break
        level = []
        for child in (child for children in below.values() for child in children):
            if child.name in _SYSTEM_FOLDERS or str(child) in taken or child.resolve() == skip:
                continue
            try:
                sources = _claim(child, options)
            except VoxtideError as error:
                unreadable[child] = str(error)
                continue
            found += sources
            level += [child] if not sources or _are_loose_bags(child, sources) else []
    if not (sure := [source for source in found if not source.doubtful]):
        return Search(here or found, unreadable, [])
    # A folder of scans in a row of logs is one of them, though it has no poses.
    rows = Counter(Path(source.address).parent for source in sure)
    kept = [s for s in found if not s.doubtful or rows[Path(s.address).parent] > 1]
    strays = [s for s in found if s.doubtful and s not in kept and s not in here]
    return Search(kept, unreadable, strays)


def _may_hold_more(path: Path, sources: list[Source]) -> bool:
    return all(source.doubtful for source in sources) or _are_loose_bags(path, sources)


def _are_loose_bags(path: Path, sources: list[Source]) -> bool:
    """Unlike a log's own folder, one with bags in it may have other logs below."""
    return all(Path(source.address) != path and not source.scene for source in sources)


def _claim(path: Path, options: ReadOptions) -> list[Source]:
    return next(filter(None, (module.find(path, options) for module in FORMATS)), [])
