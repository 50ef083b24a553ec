"""Find the logs at or under a path."""

from contextlib import suppress
from dataclasses import replace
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


def open_log(path: str | Path, options: ReadOptions | None = None, **changes: Any) -> Log:
    """Return the log at `path`, or the only one under it. Frames are read when asked for.

    Keywords are fields of `ReadOptions`, such as `scene="scene-0061"` or `deskew=False`.
    """
    path, options = Path(path).expanduser(), replace(options or ReadOptions(), **changes)
    sources = find_logs(path, options)
    if not sources:
        wanted = "".join(f"\n  {module.LOOKS_FOR}" for module in FORMATS)
        raise VoxtideError(f"{path} is not a log. Give a path that is or holds one of:{wanted}")
    chosen = [source for source in sources if options.scene in (None, source.name)]
    if len(chosen) != 1:
        choices = listed([source.choice for source in chosen or sources])
        cause = f"holds {len(chosen)} logs" if chosen else f"has no scene {options.scene!r}"
        raise VoxtideError(f"{path} {cause}. Give one of:{choices}")
    return with_poses(chosen[0].open(), options.poses)


def find_logs(path: Path, options: ReadOptions) -> list[Source]:
    """Return the log at `path`, or else those in the few levels of folders under it."""
    with reading(path):
        path.stat()
    here = _claim(path, options)
    found = list(here)
    level = [path] if path.is_dir() and all(source.doubtful for source in found) else []
    for _ in range(_DEPTH):
        children = [child for parent in level for child in subfolders(parent)]
        if len(children) > _MAX_FOLDERS:
            break
        level = []
        for child in children:
            with suppress(VoxtideError):  # an unreadable folder, such as lost+found
                sources = _claim(child, options)
                found += sources
                level += [] if sources else [child]
    return [source for source in found if not source.doubtful] or here or found


def _claim(path: Path, options: ReadOptions) -> list[Source]:
    return next(filter(None, (module.find(path, options) for module in FORMATS)), [])
