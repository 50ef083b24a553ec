"""Tallies in; the dictionary that docs/score.md describes out."""

from collections.abc import Iterable, Sequence
from typing import Any

from voxtide.jobs.score import remarks
from voxtide.jobs.score.counting import Counted, Ranked, Tallies
from voxtide.jobs.score.plan import Plan
from voxtide.metrics.bootstrap import intervals

Scores = dict[str, float | None]
_SAFETY = "safety."
_RAY_TABLES = {f"ray_iou{end}": f"per_class{end}" for end in ("", "_1m", "_2m", "_4m")}


def scores_of(tallies: Sequence[Any]) -> Scores:
    """Return every overall score by the name that thresholds and intervals use."""
    voxels, rays, safety = (tally.result() for tally in tallies)
    official = {k: v for k, v in (voxels | rays).items() if not isinstance(v, dict | str)}
    calibration = {name: (safety["calibration"] or {}).get(name) for name in ("ece", "brier")}
    return official | {_SAFETY + k: v for k, v in (safety["overall"] | calibration).items()}


def describe(plan: Plan, counted: Counted, notes: Iterable[str]) -> dict[str, Any]:
    """Return the result, but for what the caller knows: the paths, the split and thresholds."""
    benchmark, total = plan.truth.benchmark, total_of(counted.scenes[0].values())
    scores = scores_of(total)
    return {name: value for name, value in scores.items() if not name.startswith(_SAFETY)} | {
        "per_class": _per_class(total),
        "benchmark": {
            "name": benchmark.name,
            "title": benchmark.title,
            "mask": total.voxels.mask,
            "official": benchmark.grid is not None and total.voxels.mask == benchmark.mask,
            "rule": remarks.rule(benchmark),
        },
        "frames": sum(map(len, plan.scenes.values())),
        "scenes": len(plan.scenes),
        "safety": total.safety.result(),
        "motion": counted.motions.result(0),
        "notes": [*notes, *remarks.notes(plan, total, scores)],
        "not_measured": {
            name: remarks.why_missing(name, plan, total)
            for name, value in scores.items()
            if value is None
        },
        "worst_frames": [_frame(plan, frame) for frame in counted.worst],
        "intervals": _intervals(*counted.scenes[:1]),
        "comparison": _comparison(plan, counted, scores) if len(plan.sides) > 1 else None,
    }


def total_of(parts: Iterable[Tallies]) -> Tallies:
    """Return the sum of the scenes' tallies."""
    parts = list(parts)
    total = parts[0].empty()
    for part in parts:
        total.merge(part)
    return total


def _per_class(total: Tallies) -> dict[str, Scores]:
    rays = total.rays.result()
    return {
        name: {"iou": iou}
        | {key: rays[table][name] for key, table in _RAY_TABLES.items()}
        | {"ave": rays["ave_per_class"].get(name)}
        for name, iou in total.voxels.result()["per_class"].items()
    }


def _frame(plan: Plan, frame: Ranked) -> dict[str, Any]:
    return {
        "scene": frame.scene,
        "name": frame.entry.name,
        "iou": frame.iou,
        "miou": frame.miou,
        "prediction": str(plan.sides[0].files[frame.entry].path),
        "truth": str(frame.entry.path),
    }


def _intervals(*sides: dict[str, Tallies]) -> dict[str, list[float]]:
    first, *other = (list(scenes.values()) for scenes in sides)
    return {name: span for name, span in intervals(first, scores_of, *other).items() if span}


def _comparison(plan: Plan, counted: Counted, scores: Scores) -> dict[str, Any]:
    total = total_of(counted.scenes[1].values())
    others = scores_of(total)
    return {
        "prediction": str(plan.sides[1].path),
        "scores": others,
        "safety": total.safety.result(),
        "motion": counted.motions.result(1),
        "difference": {
            name: None if value is None or (other := others[name]) is None else value - other
            for name, value in scores.items()
        },
        "intervals": _intervals(*counted.scenes),
    }
