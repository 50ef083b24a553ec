"""Tell whether files have changed, without reading them."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from stat import S_ISDIR

from voxtide.readers import files
from voxtide.readers.folder import layout
from voxtide.readers.source import Source


@dataclass(frozen=True)
class Stamp:
    """A digest of the names, sizes and times of the files at or under some paths."""

    paths: list[str]
    digest: str

    @classmethod
    def of(cls, paths: Iterable[str | Path], skip: Path | None = None) -> "Stamp":
        """Return the stamp now. Hidden files and the folder `skip` do not count."""
        names, digest = sorted(set(map(str, paths))), hashlib.sha256()
        seen = {_inode(skip.stat())} if skip else set()
        for name in names:
            for line in _describe(name, seen):
                digest.update(ascii(line).encode())
        return cls(names, digest.hexdigest())

    def holds(self, skip: Path | None = None) -> bool:
        """Return whether the files are as they were."""
        return Stamp.of(self.paths, skip) == self


def log_files(source: Source) -> list[Path]:
    """Return the files and folders that a log may be read from, whether they exist or not."""
    path = Path(source.address)
    if source.scene:
        return [path, *_scene_files(path, source.scene)]
    if not path.is_dir():
        return [path.parent if path.name.lower() == layout.RIG else path]
    real = path.resolve()
    # A KITTI drive shares its day's calibration.
    if files.find(path, "velodyne_points") or files.find(path, "oxts"):
        beside = (files.files_of_type(day, [".txt"]) for day in (path.parent, real.parent))
        return [path, *(f for day in beside for f in day if f.name.lower().startswith("calib_"))]
    if files.find(path, "calib.txt"):
        poses = files.locate(real.parent.parent, "poses", f"{real.name.lower()}.txt")
        return [path, poses, layout.root_of(path)]
    return [layout.root_of(path)]


def _scene_files(folder: Path, name: str) -> Iterator[Path]:
    """Yield one scene's files, out of folders that hold those of a thousand."""
    from voxtide.readers.nuscenes.records import Lidarseg
    from voxtide.readers.nuscenes.tables import Tables

    tables = Tables(folder)
    token = next(scene.token for scene in tables.scenes.values() if scene.name == name)
    modalities = tables.captures(token, "lidar", "camera")
    rows = [each.row for channels in modalities for row in channels.values() for each in row]
    keys = [row.token for row in rows if row.is_key_frame and tables.has("lidarseg")]
    yield from (tables.file(row.filename) for row in rows)
    for labels in tables.select("lidarseg", Lidarseg, "sample_data_token", keys):
        yield tables.file(labels.filename)


def _describe(path: str, seen: set[tuple[int, int]]) -> Iterator[tuple[str, int, int]]:
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path for each of a million files is slow)
        if not S_ISDIR(status.st_mode):
            yield path, status.st_size, status.st_mtime_ns
        elif _inode(status) not in seen:  # links may form a loop
            seen.add(_inode(status))
            for entry in sorted(e.path for e in os.scandir(path) if not e.name.startswith(".")):
                yield from _describe(entry, seen)
    except OSError:
        return  # the stamp changes when the file appears


def _inode(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino
