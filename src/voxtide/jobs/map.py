"""`voxtide map`: a log in, an ego-centred occupancy for each frame out."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from voxtide.core.ahead import ahead
from voxtide.core.grid import GridSpec
from voxtide.core.log import Log
from voxtide.core.occupancy import Occupancy
from voxtide.core.options import ReadOptions
from voxtide.jobs.check import admit
from voxtide.jobs.many.find import Found, Paths, find_many
from voxtide.jobs.many.spread import LOCAL, Spread
from voxtide.jobs.many.task import Batch, Done, Job, Task
from voxtide.jobs.opening import Opened
from voxtide.jobs.options import MapOptions
from voxtide.jobs.progress import Progress, no_progress, tell_nobody
from voxtide.jobs.storing import MADE_AHEAD, describe, result_files, store_result
from voxtide.mapping.ego_map import corner_range_m
from voxtide.mapping.mapper import Counts, Mapper
from voxtide.readers import default_grid
from voxtide.readers.pictures import require_lidar
from voxtide.store.layout import PAGE, POSES
from voxtide.store.meta import Meta

_READ_AHEAD = 4
_DEFAULTS = MapOptions()
_READ_DEFAULTS = ReadOptions()


@dataclass(frozen=True)
class MapSummary:
    """What a run did."""

    frame_count: int
    grid: GridSpec
    counts: Counts
    page: Path
    poses: Path | None = None
    """Where the poses were saved, if they are not the log's own."""


def map_log(
    log: Log | str | PathLike[str],
    out: str | PathLike[str],
    options: MapOptions = _DEFAULTS,
    *,
    read: ReadOptions = _READ_DEFAULTS,
    check: bool = True,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    tell: Callable[[str], None] = tell_nobody,
) -> MapSummary:
    """Map a log, or the path of one, into the output folder `out`.

    `read` says how to open a path. `check` first refuses a log whose map would be wrong. `tell` is
    given each note and warning about the log.
    """
    source = Opened.alone(log, read, threads, progress, tell)
    return _map(source, Path(out), options, check, overwrite)


def map_logs(
    logs: Paths | Found,
    out: str | PathLike[str],
    options: MapOptions = _DEFAULTS,
    *,
    read: ReadOptions = _READ_DEFAULTS,
    spread: Spread = LOCAL,
    check: bool = True,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    tell: Callable[[str], None] = tell_nobody,
) -> Batch:
    """Map every log at or under the paths into a folder of its own in `out`, even if it is one.

    Finished logs are skipped, and a bad one is among the result's `failed`. `progress` counts logs.
    """
    from voxtide.jobs.many.batch import run_many

    found = find_many(logs, read, out)
    job = Job("map", partial(_work, options, check, overwrite), _settings(options))
    return run_many(
        found, out, job, spread, threads=threads, overwrite=overwrite, progress=progress, tell=tell
    )


def _work(options: MapOptions, check: bool, overwrite: bool, task: Task) -> Done:
    summary = _map(Opened.of(task), task.out, options, check, overwrite)
    return Done(summary.frame_count, result_files(task.out))


def _map(
    source: Opened, out: Path, options: MapOptions, check: bool, overwrite: bool
) -> MapSummary:
    log = source.log
    require_lidar(log, "Mapping")
    admit(log, check, source.tell)
    mapper, meta = prepare(log, options, source.threads)
    store_result(source, meta, map_frames(log, mapper, meta.grid), out, overwrite)
    poses = out / POSES if POSES in meta.files else None
    return MapSummary(len(log), meta.grid, mapper.counts, out / PAGE, poses)


def prepare(log: Log, options: MapOptions, threads: int | None) -> tuple[Mapper, Meta]:
    """Return a run's mapper and description, or refuse the run before it touches anything."""
    grid = default_grid(log, options.voxel_size_m, options.half_width_m, options.height_m)
    grid.require_memory(copies=(MADE_AHEAD + 1) * (3 if options.flow else 1))
    range_m = corner_range_m(grid, log[0]) if options.max_range_m is None else options.max_range_m
    mapper = Mapper(
        voxel_size_m=options.voxel_size_m,
        max_range_m=range_m,
        sensor_model=options.sensor_model,
        free_ttl_s=options.free_ttl_s,
        occupied_ttl_s=options.occupied_ttl_s,
        keep_all=options.keep_all,
        flow=options.flow,
        threads=threads,
    )
    settings = _settings(replace(options, max_range_m=range_m))
    finite = {name: None if v == np.inf else v for name, v in settings.items()}  # JSON has no inf
    return mapper, describe(log, grid, "map", finite)


def _settings(options: MapOptions) -> dict[str, Any]:
    """Return the options as a result records them. One without flow does not mention it."""
    return {name: v for name, v in asdict(options).items() if name != "flow" or v}


def map_frames(log: Log, mapper: Mapper, grid: GridSpec) -> Iterator[Occupancy]:
    """Yield the map around the ego after each frame."""
    for frame in ahead(log, _READ_AHEAD):
        mapper.update(frame)
        yield replace(mapper.occupancy(grid, frame.world_from_ego), timestamp_ns=frame.timestamp_ns)
