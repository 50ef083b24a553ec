"""Fit one log, or many."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from importlib import import_module
from os import PathLike
from pathlib import Path

import numpy as np

from voxtide.core.errors import VoxtideError
from voxtide.core.extras import needs_extra
from voxtide.core.grid import GridSpec
from voxtide.core.log import Log
from voxtide.core.occupancy import Occupancy, State
from voxtide.core.options import ReadOptions
from voxtide.jobs.fit.options import FitOptions
from voxtide.jobs.many.find import Found, Paths, find_many
from voxtide.jobs.many.spread import LOCAL, Spread
from voxtide.jobs.many.task import Batch, Done, Job, Task
from voxtide.jobs.map import store_frames
from voxtide.jobs.options import to_record
from voxtide.jobs.progress import Progress, no_progress, tell_nobody
from voxtide.kernels.threads import thread_count
from voxtide.labels.classes import choose_scheme
from voxtide.learn.fit.scene import first_parallax, fitted, road_height_m
from voxtide.readers.pictures import PicturesOnly, no_poses
from voxtide.readers.search import open_pictures
from voxtide.store.layout import FRAMES, META, PAGE
from voxtide.store.meta import Meta
from voxtide.store.writer import write_output

_DEFAULTS = FitOptions()
_READ_DEFAULTS = ReadOptions()
_GRIDS_A_THREAD = 12  # occupancies' worth of memory


@dataclass(frozen=True)
class FitSummary:
    """What a run did."""

    frame_count: int
    grid: GridSpec
    free: int
    """With `occupied`, the voxels in that state in the mean frame."""
    occupied: int
    page: Path


def fit_log(
    log: Log | str | PathLike[str],
    out: str | PathLike[str],
    options: FitOptions = _DEFAULTS,
    *,
    read: ReadOptions = _READ_DEFAULTS,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    tell: Callable[[str], None] = tell_nobody,
) -> FitSummary:
    """Label a log, or the path of one, into the output folder `out` from its pictures and poses.

    Its scans, depth images and boxes are not used. The other arguments are those of `map_log`.
    """
    _require_possible(options, read)
    pictures, log_path = (
        (PicturesOnly(log), "")
        if isinstance(log, Log)
        else (open_pictures(Path(log), read), str(Path(log).expanduser().resolve()))
    )
    return _fit(
        pictures,
        log_path,
        Path(out),
        options,
        read,
        thread_count(threads),
        overwrite,
        progress,
        tell,
    )


def fit_logs(
    logs: Paths | Found,
    out: str | PathLike[str],
    options: FitOptions = _DEFAULTS,
    *,
    read: ReadOptions = _READ_DEFAULTS,
    spread: Spread = LOCAL,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    tell: Callable[[str], None] = tell_nobody,
) -> Batch:
    """Fit every log at or under the paths into a folder of its own in `out`, as `map_logs` does."""
    from voxtide.jobs.many.batch import run_many

    _require_possible(options, read)
    found = logs if isinstance(logs, Found) else find_many(logs, read, out)
    job = Job("fit", partial(_fit_task, options, overwrite), asdict(options))
    return run_many(
        found, out, job, spread, threads=threads, overwrite=overwrite, progress=progress, tell=tell
    )


def _fit_task(options: FitOptions, overwrite: bool, task: Task) -> Done:
    log, path = task.source.pictures(), str(task.path.resolve())
    summary = _fit(
        log, path, task.out, options, task.read, task.threads, overwrite, task.progress, task.tell
    )
    return Done(summary.frame_count, [task.out / name for name in (META, FRAMES, PAGE)])


def _require_possible(options: FitOptions, read: ReadOptions) -> None:
    if read.poses not in ("auto", "given"):
        raise VoxtideError(
            f"--poses {read.poses} needs LiDAR, which fit never reads. Leave it out."
        )
    if options.steps:
        with needs_extra("learn", "Fitting, unless with --steps 0,"):
            import_module("voxtide.learn.fit.refining")


def _fit(
    log: Log,
    log_path: str,
    out: Path,
    options: FitOptions,
    read: ReadOptions,
    threads: int,
    overwrite: bool,
    progress: Progress,
    tell: Callable[[str], None],
) -> FitSummary:
    for note in log.notes:
        tell(f"note: {note}")
    if log.pose_source == "missing" and len(log) > 1:
        raise no_poses(log)
    grid = _grid(log, options, threads)
    has_masks = any(camera.mask for frame in log for camera in frame.cameras)
    scheme = choose_scheme(log, boxes=False, classes=has_masks)
    meta = Meta(
        grid,
        scheme.names,
        command="fit",
        options=asdict(options),
        log_name=log.name,
        log_path=log_path,
        credit=log.credit,
        frame_count=len(log),
        files=(PAGE,),
        read_options=to_record(read),
    )
    counts = np.zeros(len(State), np.int64)

    def counted() -> Iterator[Occupancy]:
        for labels in fitted(log, grid, scheme, options.steps, threads):
            counts[:] += np.bincount(labels.state.ravel(), minlength=len(State))
            yield labels

    with write_output(out, meta, overwrite=overwrite) as writer:
        store_frames(counted(), writer, progress)
    _, free, occupied = (counts // len(log)).tolist()
    if not occupied:
        tell(
            f"warning: no surface was found in the pictures of {log.name}. They may have no "
            "texture, or the cameras' calibration or the poses may be wrong."
        )
    return FitSummary(len(log), grid, free, occupied, out / PAGE)


def _grid(log: Log, options: FitOptions, threads: int) -> GridSpec:
    """Return `default_grid`, but with the road's height from the pictures if it is not known."""
    size_m, sides_m = options.voxel_size_m, (options.half_width_m, options.height_m)
    GridSpec.around_ego(size_m, 0, *sides_m).require_memory(_GRIDS_A_THREAD * threads)
    start, ground_z_m = first_parallax(log, size_m), log.ground_z_m
    if ground_z_m is None:
        ground_z_m = road_height_m(log[start:], size_m, threads)
    if ground_z_m is None:
        ground_z_m = 1.0 - options.height_m / 2
    return GridSpec.around_ego(size_m, round(ground_z_m, 2), *sides_m)
