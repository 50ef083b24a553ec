"""Label one log, or many."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from os import PathLike
from pathlib import Path

from voxtide.core.log import Log
from voxtide.core.options import ReadOptions
from voxtide.formats.registry import OWN
from voxtide.jobs.label.recipe import Recipe
from voxtide.jobs.label.run import LabelSummary as LabelSummary
from voxtide.jobs.label.run import Run
from voxtide.jobs.label.tree import check_root, index_scenes, reports_folder
from voxtide.jobs.many.find import Found, Paths, find_many
from voxtide.jobs.many.spread import LOCAL, Spread
from voxtide.jobs.many.task import Batch, Done, Job, Task
from voxtide.jobs.opening import Opened
from voxtide.jobs.options import LabelOptions
from voxtide.jobs.progress import Progress, no_progress, tell_nobody
from voxtide.labels.stages import Stages
from voxtide.store.layout import META

_DEFAULTS, _ALL_STAGES, _READ_DEFAULTS = LabelOptions(), Stages(), ReadOptions()


def label_log(
    log: Log | str | PathLike[str],
    out: str | PathLike[str],
    options: LabelOptions = _DEFAULTS,
    *,
    stages: Stages = _ALL_STAGES,
    read: ReadOptions = _READ_DEFAULTS,
    check: bool = True,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    tell: Callable[[str], None] = tell_nobody,
) -> LabelSummary:
    """Label a log, or the path of one, into the output folder or the benchmark's tree `out`.

    The other arguments are those of `map_log`.
    """
    out, recipe = Path(out), Recipe.of(options, stages, check, overwrite)
    if options.format != OWN:
        check_root(out, options.format, overwrite)
    summary = Run(recipe, Opened.alone(log, read, threads, progress, tell)).store(out)
    index_scenes(out, options.format)
    return summary


def label_logs(
    logs: Paths | Found,
    out: str | PathLike[str],
    options: LabelOptions = _DEFAULTS,
    *,
    stages: Stages = _ALL_STAGES,
    read: ReadOptions = _READ_DEFAULTS,
    spread: Spread = LOCAL,
    check: bool = True,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    tell: Callable[[str], None] = tell_nobody,
) -> Batch:
    """Label every log at or under some paths, each into a folder in `out` or all into one tree.

    `progress` counts logs. A bad log raises nothing: see the result's `failed`.
    """
    from voxtide.jobs.many.batch import run_many

    out, recipe = Path(out), Recipe.of(options, stages, check, overwrite)
    if is_tree := options.format != OWN:
        check_root(out, options.format, overwrite)
    found = find_many(logs, read, out)
    settings = asdict(options) | asdict(stages) | {"classes": recipe.classes}
    job = Job("label", partial(_work, recipe, out.resolve()), settings)
    # A scene's own folder, which its worker locks, is that of its reports.
    folders = reports_folder(out, options.format) if is_tree else out
    try:
        batch = run_many(
            found,
            folders,
            job,
            spread,
            threads=threads,
            overwrite=overwrite or is_tree,
            progress=progress,
            tell=tell,
        )
    finally:
        index_scenes(out, options.format)  # once, since after each log its cost would be quadratic
    return replace(batch, out=out)


def _work(recipe: Recipe, root: Path, task: Task) -> Done:
    run = Run(recipe, Opened.of(task))
    summary = run.store(task.out if recipe.options.format == OWN else root)
    files = [summary.folder / name for name in (META, *run.meta.files)]
    return Done(summary.frame_count, [*summary.frames, *files], summary.measures)
