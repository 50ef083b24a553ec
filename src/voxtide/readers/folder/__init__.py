"""The plain folder log: scans, poses, perhaps times, and perhaps a rig.toml."""

from functools import partial
from pathlib import Path

from voxtide.core.options import ReadOptions
from voxtide.readers import clouds
from voxtide.readers.folder import layout
from voxtide.readers.folder.log import FolderLog
from voxtide.readers.source import Source

__all__ = ["LOOKS_FOR", "FolderLog", "find"]

LOOKS_FOR = (
    "a plain folder: poses.txt or rig.toml, with scans beside it or in a subfolder; or one scan"
)


def find(path: Path, options: ReadOptions) -> list[Source]:
    """Return the log at `path`, if it has a rig, poses or scans."""
    if not path.is_dir():
        is_log = path.suffix.lower() in clouds.SUFFIXES or path.name.lower() == layout.RIG
        return [Source(str(path), partial(FolderLog, path, options))] if is_log else []
    is_described = layout.is_described(path)
    if not (is_described or layout.has_scans(path)) or layout.is_output(path):
        return []
    is_sure = layout.find_rig(path) or (is_described and layout.scan_groups(path))
    opener = partial(FolderLog, path, options)
    lenient = partial(opener, needs_scans=False)
    return [Source(str(path), opener, doubtful=not is_sure, open_for_pictures=lenient)]
