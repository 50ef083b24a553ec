"""`voxtide map`: a log in, an ego-centred occupancy for each frame out."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from voxtide.core.ahead import ahead
from voxtide.core.errors import VoxtideError
from voxtide.core.grid import GridSpec
from voxtide.core.log import Log
from voxtide.core.occupancy import Occupancy
from voxtide.core.options import ReadOptions
from voxtide.jobs.check import WORKED_OUT, admit
from voxtide.jobs.many.find import Found, Paths, find_many
from voxtide.jobs.many.spread import LOCAL, Spread
from voxtide.jobs.many.task import Batch, Done, Job, Task
from voxtide.jobs.opening import opened
from voxtide.jobs.options import MapOptions, to_record
from voxtide.jobs.pages import stored_page
from voxtide.jobs.progress import Progress, no_progress, tell_nobody
from voxtide.mapping.ego_map import corner_range_m
from voxtide.mapping.in_flight import frames_ahead
from voxtide.mapping.mapper import Counts, Mapper
from voxtide.readers import default_grid, poses_text
from voxtide.readers.pictures import require_lidar
from voxtide.readers.returns import lidar_mount_m
from voxtide.store.claim import Superseded
from voxtide.store.layout import FRAMES, META, PAGE, POSES
from voxtide.store.meta import Meta
from voxtide.store.reader import open_output
from voxtide.store.writer import OutputWriter, write_output
from voxtide.view import Page

_READ_AHEAD = 4
_MAP_AHEAD = 2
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
    log, log_path = opened(log, read)
    return _map_opened(
        log, log_path, Path(out), options, read, check, threads, overwrite, progress, tell
    )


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

    found = logs if isinstance(logs, Found) else find_many(logs, read, out)
    job = Job("map", partial(_map_task, options, check, overwrite), _settings(options))
    return run_many(
        found, out, job, spread, threads=threads, overwrite=overwrite, progress=progress, tell=tell
    )


def _map_task(options: MapOptions, check: bool, overwrite: bool, task: Task) -> Done:
    log_path = str(task.path.resolve())
    summary = _map_opened(
        task.open(),
        log_path,
        task.out,
        options,
        task.read,
        check,
        task.threads,
        overwrite,
        task.progress,
        task.tell,
    )
    return Done(summary.frame_count, [task.out / name for name in (META, FRAMES, PAGE, POSES)])


def _map_opened(
    log: Log,
    log_path: str,
    out: Path,
    options: MapOptions,
    read: ReadOptions,
    check: bool,
    threads: int | None,
    overwrite: bool,
    progress: Progress,
    tell: Callable[[str], None],
) -> MapSummary:
    require_lidar(log, "Mapping")
    admit(log, check, tell)
    mapper, meta = prepare(log, options, threads)
    meta = replace(meta, log_path=log_path, read_options=to_record(read))
    with write_output(out, meta, overwrite=overwrite) as writer:
        store_frames(map_frames(log, mapper, meta.grid), writer, progress)
        if saves_poses := POSES in meta.files:
            writer.attach(POSES, poses_text(log).encode())
    poses = out / POSES if saves_poses else None
    return MapSummary(len(log), meta.grid, mapper.counts, out / PAGE, poses)


def prepare(log: Log, options: MapOptions, threads: int | None) -> tuple[Mapper, Meta]:
    """Return a run's mapper and description, or refuse the run before it touches anything."""
    grid = default_grid(log, options.voxel_size_m, options.half_width_m, options.height_m)
    grid.require_memory(copies=(_MAP_AHEAD + 1) * (3 if options.flow else 1))
    first = log[0]
    range_m = corner_range_m(grid, first) if options.max_range_m is None else options.max_range_m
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
    return mapper, Meta(
        grid,
        command="map",
        options={k: None if v == np.inf else v for k, v in settings.items()},  # JSON has no inf
        log_name=log.name,
        credit=log.credit,
        frame_count=len(log),
        files=(PAGE, POSES) if log.pose_source in WORKED_OUT else (PAGE,),
        lidar_mount_m=lidar_mount_m(first),
    )


def _settings(options: MapOptions) -> dict[str, Any]:
    """Return the options as a result records them. One without flow does not mention it."""
    return {name: v for name, v in asdict(options).items() if name != "flow" or v}


def map_frames(log: Log, mapper: Mapper, grid: GridSpec) -> Iterator[Occupancy]:
    """Yield the map around the ego after each frame."""
    for frame in ahead(log, _READ_AHEAD):
        mapper.update(frame)
        yield replace(mapper.occupancy(grid, frame.world_from_ego), timestamp_ns=frame.timestamp_ns)


def store_frames(frames: Iterable[Occupancy], writer: OutputWriter, progress: Progress) -> None:
    """Write frames while the next are made, then a page that shows those that got done."""
    meta = writer.meta
    page = Page(
        meta.log_name,
        meta.frame_count,
        credit=meta.credit,
        class_names=meta.class_names,
        light=True,
    )
    progress(0, meta.frame_count)

    def store(index: int, occupancy: Occupancy) -> int:
        writer.append(occupancy)
        page.add(index, occupancy)
        return index + 1

    try:
        # A loop over the frames themselves would hold each while the next is made.
        for done in map(store, count(), frames_ahead(frames, _MAP_AHEAD, meta.grid)):
            if done < meta.frame_count:
                progress(done, meta.frame_count)
    except Superseded:
        raise
    except BaseException as error:
        if writer.has_new_frames and writer.frames_done:
            error.add_note(
                f"{writer.frames_done} of {meta.frame_count} frames are in {writer.folder}."
            )
            with suppress(OSError, MemoryError, VoxtideError):  # the first error is the one to tell
                if not isinstance(error, KeyboardInterrupt):  # time to spread it over what is there
                    page = stored_page(open_output(writer.folder), meta.log_name, light=True)
                writer.attach(PAGE, page.html().encode())
        raise
    html = page.html().encode()
    progress(meta.frame_count, meta.frame_count)  # late, since it may raise Superseded
    writer.attach(PAGE, html)
