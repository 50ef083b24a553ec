"""Predict one log, or many."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

from voxtide.core.log import Log
from voxtide.core.options import ReadOptions
from voxtide.jobs.many.find import Found, Paths, find_many
from voxtide.jobs.many.spread import LOCAL, Spread
from voxtide.jobs.many.task import Batch, Done, Job, Task
from voxtide.jobs.models import Model, is_path, model_file
from voxtide.jobs.opening import Opened
from voxtide.jobs.predict.run import Format, PredictSummary, Recipe, run
from voxtide.jobs.progress import Progress, no_progress, tell_nobody

_READ_DEFAULTS = ReadOptions()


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
    recipe = Recipe(model, format, device, check, overwrite, plan_from_log)
    engine = recipe.engine(threads)
    return run(recipe, engine, Opened.alone(log, read, threads, progress, tell), Path(out))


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
    out, recipe = Path(out), Recipe(model, format, device, check, overwrite, plan_from_log)
    engine = recipe.engine(1)
    found = find_many(logs, read, out)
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


def _work(recipe: Recipe, root: Path, task: Task) -> Done:
    out = task.out if recipe.format == "voxtide" else root
    summary = run(recipe, recipe.engine(task.threads), Opened.of(task), out)
    return Done(summary.frame_count, summary.files)
