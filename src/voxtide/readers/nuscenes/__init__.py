"""nuScenes, and its Lyft Level 5 and TIER IV (T4) dialects. Each scene is a log."""

from functools import partial
from pathlib import Path

from voxtide.core.log import Log
from voxtide.core.options import ReadOptions
from voxtide.readers.files import subfolders
from voxtide.readers.source import Source

LOOKS_FOR = "a nuScenes, Lyft or T4 data set: a folder of tables with scene.json"


def find(path: Path, options: ReadOptions) -> list[Source]:
    """Return the scenes of the table folder at `path`, or of those that it holds."""
    folders = table_folders(path)
    if not folders:
        return []
    from voxtide.readers.nuscenes.tables import Tables  # other formats need none of this

    return [
        Source(str(folder), partial(_open, folder, scene.token), scene=scene.name)
        for folder in folders
        for scene in Tables(folder).scenes.values()
    ]


def table_folders(path: Path) -> list[Path]:
    """Return `path` if it holds the tables, or else its folders that do: one for each version."""
    return [path] if _holds_tables(path) else list(filter(_holds_tables, subfolders(path)))


def _holds_tables(folder: Path) -> bool:
    try:
        return (folder / "scene.json").is_file() and any(
            (folder / name).is_file() for name in ("sample.json", "sample_data.json")
        )
    except PermissionError:  # a neighbour such as lost+found
        return False


def _open(folder: Path, scene_token: str) -> Log:
    from voxtide.readers.nuscenes.log import NuScenesLog
    from voxtide.readers.nuscenes.tables import Tables

    return NuScenesLog(Tables(folder), scene_token)
