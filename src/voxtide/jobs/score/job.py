"""The whole of `voxtide score`."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from voxtide.core.errors import VoxtideError
from voxtide.jobs.progress import Progress, no_progress
from voxtide.jobs.score.counting import Ranked, Tallies, count
from voxtide.jobs.score.motion import flow_scores
from voxtide.jobs.score.plan import Plan, make_plan
from voxtide.jobs.score.requirements import parse_requirement
from voxtide.jobs.score.result import describe, scores_of, total_of
from voxtide.kernels.threads import thread_count
from voxtide.metrics.voxel_iou import Mask
from voxtide.store.files import make_way, write_whole

PathOrText = str | PathLike[str]


def score(
    prediction: PathOrText,
    truth: PathOrText,
    *,
    out: PathOrText | None = None,
    split: PathOrText | None = None,
    poses: PathOrText | None = None,
    compare: PathOrText | None = None,
    mask: Mask | None = None,
    require: str | Sequence[str] = (),
    workers: int | None = None,
    progress: Progress = no_progress,
) -> dict[str, Any]:
    """Score a prediction by the rule of the truth's benchmark, and return a result fit for JSON.

    `out` also writes it as a page. A threshold in `require` that fails is reported, not raised.
    """
    workers = thread_count(workers, "workers")
    page = None if out is None else _page_path(out)
    split = None if split is None else str(split)
    predictions = [_path(path) for path in (prediction, compare) if path is not None]
    plan, notes = make_plan(predictions, _path(truth), split, _path(poses) if poses else None)
    blank = Tallies.of(plan.truth.benchmark, mask)
    texts = [require] if isinstance(require, str) else require
    names = scores_of(blank) | flow_scores(None)
    requirements = [parse_requirement(text, names) for text in texts]

    counted = count(plan, blank, workers, progress)
    scores = scores_of(total_of(counted.scenes[0].values()))
    scores |= flow_scores(counted.motions.result(0))
    result = describe(plan, counted, notes) | {
        "prediction": str(prediction),
        "truth": str(truth),
        "split": split,
        "poses": str(plan.poses.source or truth) if plan.poses.places else None,
        "requirements": [requirement.judge(scores) for requirement in requirements],
    }
    if page:
        _write_page(page, result, plan, counted.worst)
    return result


def _path(path: PathOrText) -> Path:
    return Path(path).expanduser()


def _page_path(out: PathOrText) -> Path:
    if (path := _path(out)).suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise VoxtideError(
            f"{out} is not the name of a page. Give --out a file that ends in .html; for JSON, "
            "redirect the output of --json."
        )
    make_way(path)
    return path


def _write_page(path: Path, result: dict[str, Any], plan: Plan, worst: list[Ranked]) -> None:
    from voxtide.view.report import page

    samples = (plan.samples(frame.scene, frame.entry)[0] for frame in worst)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, page(result, samples).encode(errors="replace"))
