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
from voxtide.jobs.opening import Opened
from voxtide.jobs.progress import Progress, no_progress, tell_nobody
from voxtide.jobs.storing import describe, result_files, store_result
from voxtide.labels.classes import choose_scheme
from voxtide.learn.fit.scene import first_parallax, fitted, road_height_m
from voxtide.readers.pictures import no_poses
from voxtide.store.layout import PAGE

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
    source = Opened.alone(log, read, threads, progress, tell, pictures=True)
    return _fit(source, Path(out), options, overwrite)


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
    found = find_many(logs, read, out)
    job = Job("fit", partial(_work, options, overwrite), asdict(options))
    return run_many(
        found, out, job, spread, threads=threads, overwrite=overwrite, progress=progress, tell=tell
    )


def _work(options: FitOptions, overwrite: bool, task: Task) -> Done:
    summary = _fit(Opened.of(task, pictures=True), task.out, options, overwrite)
    return Done(summary.frame_count, result_files(task.out))


def _require_possible(options: FitOptions, read: ReadOptions) -> None:
    if read.poses not in ("auto", "given"):
        raise VoxtideError(
            f"--poses {read.poses} needs LiDAR, which fit never reads. Leave it out."
        )
    if options.steps:
        with needs_extra("learn", "Fitting, unless with --steps 0,"):
            import_module("voxtide.learn.fit.refining")


def _fit(source: Opened, out: Path, options: FitOptions, overwrite: bool) -> FitSummary:
    log, threads, tell = source.log, source.threads, source.tell
    for note in log.notes:
        tell(f"note: {note}")
    if log.pose_source == "missing" and len(log) > 1:
        raise no_poses(log)
    grid = _grid(log, options, threads)
    has_masks = any(camera.mask for frame in log for camera in frame.cameras)
    scheme = choose_scheme(log, boxes=False, classes=has_masks)
    meta = describe(log, grid, "fit", asdict(options), scheme.names)
    counts = np.zeros(len(State), np.int64)

    def counted() -> Iterator[Occupancy]:
        for labels in fitted(log, grid, scheme, options.steps, threads):
            counts[:] += np.bincount(labels.state.ravel(), minlength=len(State))
            yield labels

    store_result(source, meta, counted(), out, overwrite)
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
