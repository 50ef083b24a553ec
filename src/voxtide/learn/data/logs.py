"""Clips from plain logs, which have no labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from voxtide.core.errors import VoxtideError
from voxtide.core.options import ReadOptions
from voxtide.core.poses import make_pose
from voxtide.learn.data.cache import keyed
from voxtide.learn.data.examples import Example
from voxtide.learn.data.rays import FLOOR_M
from voxtide.learn.data.sensing import Sensing
from voxtide.readers import default_grid, open_log
from voxtide.readers.nuscenes import table_folders
from voxtide.readers.search import find_logs, no_such_log
from voxtide.runtime.config import ModelConfig


@dataclass(frozen=True)
class LogSource:
    """One log's frames. If the model takes pictures, only those that have some."""

    path: Path
    scene: str
    config: ModelConfig
    cache: Path

    @cached_property
    def name(self) -> str:
        roots = table_folders(self.path) if self.scene else [self.path]
        stamps = [stamp for root in roots for stamp in self._stamps(root)]
        return keyed((self.scene or self.path.name)[:80], self.path, stamps, self.config)

    def examples(self) -> Iterator[Example]:
        config, log = self.config, open_log(self.path, scene=self.scene or None)
        grid = default_grid(log, config.voxel_size_m, config.half_width_m, config.height_m)
        ego_from_grid = make_pose((0, 0, grid.lower_m[2] - FLOOR_M))
        sensing, has_pictures = Sensing(config, grid, log.class_names), False
        for frame in log:
            if config.cameras and not frame.cameras:
                sensing.pass_by(frame)
                continue
            has_pictures = True
            yield sensing(frame) | {
                "world_from_grid": frame.world_from_ego @ ego_from_grid,
                "timestamp_ns": np.array(frame.timestamp_ns),
            }
        if config.cameras and not has_pictures:
            raise VoxtideError(
                f"{log.name} has no camera pictures. Leave it out, or use --learn-from rays."
            )

    def _stamps(self, path: Path) -> Iterator[tuple[str, int, int]]:
        """Yield each file's name, size and time. Runs and caches within the log do not count."""
        if path.is_file():
            yield path.name, path.stat().st_size, path.stat().st_mtime_ns
        elif path.is_dir() and path != self.cache:
            is_run = path != self.path and (path / "config.toml").is_file()
            for child in () if is_run else sorted(path.iterdir()):
                is_loop = child.is_symlink() and path.is_relative_to(child.resolve())
                yield from () if is_loop else self._stamps(child)


def log_sources(paths: Sequence[str], config: ModelConfig, cache: str) -> list[LogSource]:
    """Return the logs at or under some paths, each once."""
    found: set[tuple[Path, str]] = set()
    for path in (Path(text).expanduser().resolve() for text in paths):
        if not (sources := find_logs(path, ReadOptions())):
            raise no_such_log(path, [], None)
        found |= {(Path(source.address), source.scene) for source in sources}
    return [LogSource(*each, config, Path(cache).resolve()) for each in sorted(found)]
