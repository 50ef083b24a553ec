"""Run a model in several ways over the same frames."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from voxtide.core.ahead import ahead
from voxtide.core.errors import VoxtideError
from voxtide.core.log import Log
from voxtide.core.options import ReadOptions
from voxtide.jobs.diagnose.drives import Drives, labelled_drives, road_z_of, simulated_drives
from voxtide.jobs.diagnose.finding import finding
from voxtide.jobs.diagnose.trial import Estimator, SharedClasses, Trial
from voxtide.jobs.models import Model, open_engine
from voxtide.jobs.options import LabelOptions
from voxtide.jobs.predictor import Predictor
from voxtide.jobs.progress import Progress, no_progress, reported, tell_nobody
from voxtide.metrics.safety import MOTIONS
from voxtide.readers import open_log
from voxtide.runtime.config import ModelConfig

POSE_ERRORS_M = (0.0, 0.05, 0.15, 0.4)
_FEWEST_FRAMES, _MOST_FRAMES = 4, 100_000
_READ_DEFAULTS = ReadOptions()


def diagnose(
    log: Log | str | PathLike[str] | None = None,
    labels: str | PathLike[str] | None = None,
    *,
    model: Model = None,
    frames: int = 40,
    device: str | None = None,
    read: ReadOptions = _READ_DEFAULTS,
    progress: Progress = no_progress,
    tell: Callable[[str], None] = tell_nobody,
) -> dict[str, Any]:
    """Compare a model with and without its memory, standing and moving, and under pose error.

    With no `log` it takes simulated drives, and with no `labels` it makes them. It runs on at most
    `frames` frames. The result is what `voxtide diagnose --json` prints.
    """
    if log is None and labels is not None:
        raise VoxtideError(f"The labels in {labels} have no log. Give the log that they are of.")
    if not _FEWEST_FRAMES <= frames <= _MOST_FRAMES:
        raise VoxtideError(f"frames is {frames}. Give {_FEWEST_FRAMES} to {_MOST_FRAMES:,}.")
    config = open_engine(model, device).config
    if not (log is None or isinstance(log, Log)):
        log = open_log(Path(log), read)
    has_memory = config.memory or config.live_map
    with _drives(log, labels, config, frames, progress, tell) as drives:
        road_z_m = road_z_of(drives.grid)
        classes = SharedClasses(config.class_names, drives.class_names)
        rows = compare(
            lambda: Predictor(model, road_z_m=road_z_m, device=device),
            drives,
            classes,
            POSE_ERRORS_M * has_memory,
            progress,
        )
    return {
        "log": drives.name,
        "classes": list(classes.names),
        "rows": rows,
        "finding": finding(rows, has_memory),
    }


def compare(
    make: Callable[[], Estimator],
    drives: Drives,
    classes: SharedClasses,
    pose_errors_m: tuple[float, ...] = POSE_ERRORS_M,
    progress: Progress = no_progress,
) -> list[dict[str, Any]]:
    """Return the table's rows. All trials take each frame in turn, so that it is read once."""
    trials = [Trial(classes, memory=False)]
    trials += [Trial(classes, True, error_m) for error_m in pose_errors_m]
    estimators = [make() for _ in trials]
    steps = (
        (*step, index == 0) for stretch in drives.stretches for index, step in enumerate(stretch)
    )
    total = sum(len(stretch.indices) for stretch in drives.stretches)
    for step in reported(ahead(steps, 2), total, progress):
        for trial, estimator in zip(trials, estimators, strict=True):
            trial.add(estimator, *step)
    rows = [row for trial in trials for row in trial.rows()]
    return sorted(rows, key=lambda row: MOTIONS.index(row["motion"]))


@contextmanager
def _drives(
    log: Log | None,
    labels: str | PathLike[str] | None,
    config: ModelConfig,
    frames: int,
    progress: Progress,
    tell: Callable[[str], None],
) -> Iterator[Drives]:
    if log is None:
        yield simulated_drives(config, frames)
    elif labels is not None:
        yield labelled_drives(log, Path(labels), config, frames)
    else:
        from voxtide.jobs.label import label_log

        tell(
            "note: Labelling the log first. To do that once, run `voxtide label` and give --labels."
        )
        options = LabelOptions(
            voxel_size_m=config.voxel_size_m,
            half_width_m=config.half_width_m,
            height_m=config.height_m,
        )
        with TemporaryDirectory(prefix="voxtide-") as scratch:
            folder = Path(scratch) / "labels"
            try:
                label_log(log, folder, options, progress=progress, tell=tell)
            except BaseException as error:
                error.__notes__ = []  # they say which frames are kept, and none are
                raise
            yield labelled_drives(log, folder, config, frames)
