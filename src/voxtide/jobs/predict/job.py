"""Predict one log, or many."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import starmap
from os import PathLike
from pathlib import Path
from typing import Literal

from voxtide.core.arrays import Array
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Frame
from voxtide.core.grid import GridSpec
from voxtide.core.log import Log
from voxtide.core.occupancy import Occupancy
from voxtide.core.options import ReadOptions
from voxtide.jobs.check import WORKED_OUT, admit
from voxtide.jobs.many.find import Found, Paths, find_many
from voxtide.jobs.many.names import plain_name
from voxtide.jobs.many.spread import LOCAL, Spread
from voxtide.jobs.many.task import Batch, Done, Job, Task
from voxtide.jobs.map import store_frames
from voxtide.jobs.models import Model, is_path, model_file, open_engine
from voxtide.jobs.opening import opened
from voxtide.jobs.options import to_record
from voxtide.jobs.predict.stream import predicted
from voxtide.jobs.predictor import log_grid
from voxtide.jobs.progress import Progress, no_progress, reported, tell_nobody
from voxtide.kernels.threads import thread_count
from voxtide.readers import poses_text
from voxtide.readers.pictures import require_lidar
from voxtide.readers.returns import lidar_mount_m
from voxtide.runtime.description import voxel_inputs
from voxtide.runtime.engine import Engine, to_occupancy
from voxtide.store.layout import FRAMES, META, PAGE, POSES
from voxtide.store.meta import Meta
from voxtide.store.writer import write_output

Format = Literal["voxtide", "occ3d"]
_READ_DEFAULTS = ReadOptions()
_FRAMES_IN_FLIGHT = 12


@dataclass(frozen=True)
class PredictSummary:
    """What a run did."""

    frame_count: int
    """How many were written: for a challenge, only key frames."""
    grid: GridSpec
    files: tuple[Path, ...]
    page: Path | None = None


@dataclass(frozen=True)
class _Recipe:
    """What every log of a run shares."""

    model: Model
    format: Format
    device: str | None
    check: bool
    overwrite: bool
    plan_from_log: bool

    def engine(self, threads: int | None) -> Engine:
        if self.format not in ("voxtide", "occ3d"):
            raise VoxtideError(f"There is no format {self.format}. Choose voxtide or occ3d.")
        engine = open_engine(self.model, self.device, thread_count(threads))
        if self.plan_from_log and not engine.config.plan:
            raise VoxtideError(
                "The model takes no plan. Leave out --plan-from-log, or train with model.plan."
            )
        return engine

    def options(self, engine: Engine) -> dict[str, str | bool]:
        """Return what tells this run's frames from those of another."""
        planned = {"plan_from_log": True} if self.plan_from_log else {}
        return {"model": engine.digest(), **planned}

    def claim(self, root: Path, engine: Engine) -> Path:
        """Return where the records of several logs go."""
        if self.format == "voxtide":
            return root
        from voxtide.jobs.predict.challenge import RECORDS, claim

        claim(root, engine.config, engine.digest(), self.overwrite)
        return root / RECORDS


def predict_log(
    log: Log | str | PathLike[str],
    out: str | PathLike[str],
    model: Model = None,
    *,
    format: Format = "voxtide",
    device: str | None = None,
    plan_from_log: bool = False,
    read: ReadOptions = _READ_DEFAULTS,
    check: bool = True,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    tell: Callable[[str], None] = tell_nobody,
) -> PredictSummary:
    """Run a model on a log, or the path of one, into an output folder or Occ3D's challenge files.

    `model` and `device` are those of `Predictor`, and the other arguments those of `map_log`.
    With `plan_from_log`, a model that takes a plan is told where the ego really went.
    """
    recipe = _Recipe(model, format, device, check, overwrite, plan_from_log)
    engine = recipe.engine(threads)
    log, log_path = opened(log, read)
    run = _Run(recipe, engine, log, log_path, read, thread_count(threads), progress, tell)
    return run.store(Path(out), plain_name(log.name))


def predict_logs(
    logs: Paths | Found,
    out: str | PathLike[str],
    model: Model = None,
    *,
    format: Format = "voxtide",
    device: str | None = None,
    plan_from_log: bool = False,
    read: ReadOptions = _READ_DEFAULTS,
    spread: Spread = LOCAL,
    check: bool = True,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    tell: Callable[[str], None] = tell_nobody,
) -> Batch:
    """Predict every log at or under the paths, each into a folder in `out` or all as a challenge.

    `progress` counts logs. A bad log raises nothing: see the result's `failed`.
    """
    from voxtide.jobs.many.batch import run_many

    model = model_file(model) if is_path(model) else model
    out, recipe = Path(out), _Recipe(model, format, device, check, overwrite, plan_from_log)
    engine = recipe.engine(1)
    found = logs if isinstance(logs, Found) else find_many(logs, read, out)
    settings = recipe.options(engine) | {"format": format}
    batch = run_many(
        found,
        recipe.claim(out, engine),
        Job("predict", partial(_work, recipe, out.resolve()), settings),
        spread,
        threads=threads,
        overwrite=overwrite,
        progress=progress,
        tell=tell,
    )
    return replace(batch, out=out)


def _work(recipe: _Recipe, root: Path, task: Task) -> Done:
    engine, path = recipe.engine(task.threads), str(task.path.resolve())
    run = _Run(recipe, engine, task.open(), path, task.read, task.threads, task.progress, task.tell)
    summary = run.store(task.out if recipe.format == "voxtide" else root, task.name)
    return Done(summary.frame_count, summary.files)


@dataclass(frozen=True)
class _Run:
    recipe: _Recipe
    engine: Engine
    log: Log
    log_path: str
    read: ReadOptions
    threads: int
    progress: Progress
    tell: Callable[[str], None]

    def store(self, out: Path, scene: str) -> PredictSummary:
        log, config = self.log, self.engine.config
        if voxel_inputs(config):
            require_lidar(log, "This model")
        admit(log, self.recipe.check, self.tell)
        grid = log_grid(log, config)
        grid.require_memory(copies=_FRAMES_IN_FLIGHT)
        self.recipe.claim(out, self.engine)
        if self.recipe.format == "voxtide":
            return self._store_folder(out, grid)
        from voxtide.jobs.predict.challenge import write_key_frames

        frames = reported(self._predicted(grid), len(log), self.progress)
        files = write_key_frames(frames, config, out, scene, self.recipe.overwrite, self.tell)
        return PredictSummary(len(files), grid, tuple(files))

    def _predicted(self, grid: GridSpec) -> Iterator[tuple[Frame, dict[str, Array], bool]]:
        return predicted(self.log, grid, self.engine, self.threads, self.recipe.plan_from_log)

    def _store_folder(self, out: Path, grid: GridSpec) -> PredictSummary:
        log = self.log
        meta = Meta(
            grid,
            self.engine.config.class_names,
            command="predict",
            options=self.recipe.options(self.engine),
            log_name=log.name,
            log_path=self.log_path,
            credit=log.credit,
            frame_count=len(log),
            files=(PAGE, POSES) if log.pose_source in WORKED_OUT else (PAGE,),
            read_options=to_record(self.read),
            lidar_mount_m=lidar_mount_m(log[0]),
        )

        def occupancy(frame: Frame, layers: dict[str, Array], is_blind: bool) -> Occupancy:
            return to_occupancy(layers, grid, frame, is_blind, self.engine.config.horizons_s)

        with write_output(out, meta, overwrite=self.recipe.overwrite) as writer:
            # A generator would hold each frame's layers while the next are made.
            store_frames(starmap(occupancy, self._predicted(grid)), writer, self.progress)
            if POSES in meta.files:
                writer.attach(POSES, poses_text(log).encode())
        files = tuple(out / name for name in (META, FRAMES, *meta.files))
        return PredictSummary(len(log), grid, files, out / PAGE)
