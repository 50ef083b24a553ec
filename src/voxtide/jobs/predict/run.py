"""One log's way through a model to its files."""

from dataclasses import dataclass
from itertools import starmap
from pathlib import Path
from typing import Literal

from voxtide.core.arrays import Array
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Frame
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy
from voxtide.jobs.check import admit
from voxtide.jobs.models import Model, open_engine
from voxtide.jobs.opening import Opened
from voxtide.jobs.predict.stream import predicted
from voxtide.jobs.predictor import log_grid
from voxtide.jobs.progress import reported
from voxtide.jobs.storing import describe, result_files, store_result
from voxtide.kernels.threads import thread_count
from voxtide.readers.pictures import require_lidar
from voxtide.runtime.description import voxel_inputs
from voxtide.runtime.engine import Engine, to_occupancy
from voxtide.store.layout import PAGE

Format = Literal["voxtide", "occ3d"]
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
class Recipe:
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


def run(recipe: Recipe, engine: Engine, source: Opened, out: Path) -> PredictSummary:
    """Write the output folder `out`, or the log's share of the challenge files in it."""
    log, config = source.log, engine.config
    if voxel_inputs(config):
        require_lidar(log, "This model")
    admit(log, recipe.check, source.tell)
    grid = log_grid(log, config)
    grid.require_memory(copies=_FRAMES_IN_FLIGHT)
    recipe.claim(out, engine)
    steps = predicted(log, grid, engine, source.threads, recipe.plan_from_log)
    if recipe.format == "occ3d":
        from voxtide.jobs.predict.challenge import write_key_frames

        steps = reported(steps, len(log), source.progress)
        files = write_key_frames(steps, config, out, source.name, recipe.overwrite, source.tell)
        return PredictSummary(len(files), grid, tuple(files))

    def occupancy(frame: Frame, layers: dict[str, Array], is_blind: bool) -> Occupancy:
        return to_occupancy(layers, grid, frame, is_blind, config.horizons_s)

    meta = describe(log, grid, "predict", recipe.options(engine), config.class_names)
    # A generator would hold each frame's layers while the next are made.
    store_result(source, meta, starmap(occupancy, steps), out, recipe.overwrite)
    return PredictSummary(len(log), grid, result_files(out), out / PAGE)
