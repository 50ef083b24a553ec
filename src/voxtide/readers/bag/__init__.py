"""ROS 1 bags, ROS 2 bags and MCAP files, read with no ROS installed."""

import re
from functools import partial
from pathlib import Path

from voxtide.core.errors import VoxtideError
from voxtide.core.extras import needs_extra
from voxtide.core.log import Log
from voxtide.core.options import ReadOptions
from voxtide.readers import files
from voxtide.readers.source import Source

LOOKS_FOR = "a ROS bag: a .bag, .mcap or .db3 file, or a ROS 2 bag's folder"
_ROS2 = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
_BAGS = (".bag", ".bag.active", *_ROS2)
_ARCHIVES = (".tar", ".tgz", ".gz", ".xz", ".bz2", ".zst", ".zip", ".7z", ".rar")


def find(path: Path, options: ReadOptions) -> list[Source]:
    """Return the bag that `path` is, or the bags that lie loose in it."""
    if path.is_dir():
        found = [path] if _is_ros2_folder(path) else _loose_bags(path)
    else:
        found = [path] if path.name.lower().endswith(_BAGS + _ARCHIVES) else []
    opener = partial(_open, options)
    return [
        Source(str(bag), partial(opener, bag, True), open_for_pictures=partial(opener, bag, False))
        for bag in found
    ]


def _is_ros2_folder(folder: Path) -> bool:
    """A recorder that was killed leaves no metadata.yaml, but its files' names tell."""
    parts = files.files_of_type(folder, _ROS2)
    if metadata := files.find(folder, "metadata.yaml"):
        return bool(parts) or "rosbag2_bagfile_information" in files.read_text(metadata)
    numbered = re.compile(rf"{re.escape(folder.resolve().name)}_\d+\.")
    return bool(parts) and all(numbered.match(part.name) for part in parts)


def _loose_bags(folder: Path) -> list[Path]:
    loose = files.files_of_type(folder, _BAGS)
    if not loose or files.find(folder, "poses.txt"):  # a plain log, beside the bag it came from
        return []
    return loose + [child for child in files.subfolders(folder) if _is_ros2_folder(child)]


def _open(options: ReadOptions, path: Path, needs_scans: bool) -> Log:
    if path.is_file() and path.name.lower().endswith(_ARCHIVES):
        raise VoxtideError(f"{path} is an archive. Unpack it, and give the path of what it holds.")
    with needs_extra("formats", "Reading a bag"):
        from voxtide.readers.bag.log import BagLog
        from voxtide.readers.bag.recording import Recording

    parts = files.files_of_type(path, _ROS2) if path.is_dir() else [path]
    return BagLog(Recording(path, parts), options, needs_scans)
