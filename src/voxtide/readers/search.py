"""Find the logs at or under a path."""

from contextlib import suppress
from pathlib import Path

from voxtide.core.errors import VoxtideError
from voxtide.core.log import Log
from voxtide.readers import folder, kitti_odometry, kitti_raw
from voxtide.readers.files import listed, reading, subfolders
from voxtide.readers.source import ReadOptions, Source

FORMATS = (kitti_raw, kitti_odometry, folder)  # the most particular first
_DEPTH = 3  # enough for <root>/dataset/sequences/00
_MAX_FOLDERS = 5000


def open_log(path: str | Path, *, deskew: bool = True) -> Log:
    """Return the log at `path`, or the only one under it. Frames are read when asked for.

    `deskew=False` leaves the ego's motion in scans that were recorded with it.
    """
    path = Path(path).expanduser()
    sources = find_logs(path, ReadOptions(deskew=deskew))
    if not sources:
        wanted = "".join(f"\n  {module.LOOKS_FOR}" for module in FORMATS)
        raise VoxtideError(f"{path} is not a log. Give a folder that is or holds one of:{wanted}")
    if len(sources) > 1:
        choices = listed([source.address for source in sources])
        raise VoxtideError(f"{path} holds {len(sources)} logs. Give one of:{choices}")
    return sources[0].open()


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
